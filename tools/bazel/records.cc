#include "tools/bazel/records.h"

#include <set>
#include <sstream>

namespace wick::tools {

// Finds lines of the form: WICK_[DENSE_|RANDOM_|TUNED_|FORMULA_]OP[_AS](id, "name"
std::string scan_source(const std::string& path, const std::string& source, Records& records) {
  static const std::set<std::string> kMacros = {"WICK_OP",          "WICK_OP_AS",    "WICK_RANDOM_OP", "WICK_DENSE_OP",
                                                "WICK_DENSE_OP_AS", "WICK_TUNED_OP", "WICK_FORMULA_OP"};
  std::istringstream text(source);
  for (std::string line; std::getline(text, line);) {
    const size_t open = line.find('(');
    if (open == std::string::npos || !kMacros.contains(line.substr(0, open))) continue;
    for (std::string more; line.find(';') == std::string::npos && std::getline(text, more);) line += more;
    std::istringstream fields(line.substr(open + 1));
    std::string id;
    std::string gap;
    std::string name;
    std::getline(std::getline(std::getline(fields >> std::ws, id, ','), gap, '"'), name, '"');
    for (const auto& [other_name, other_id] : records) {
      if (other_id == id && other_name != name) return name + " and " += other_name + " both use the id " += id;
    }
    if (!records.emplace(name, id).second) return name + " is declared twice; again in " += path;
  }
  return "";
}

std::string table_source(const std::string& function, const Records& records) {
  std::ostringstream out;
  out << "// Written by wick_registry.\n#include \"runtime/operator.h\"\n\n";
  for (const auto& [name, id] : records) out << "WICK_OP_RECORD(" << id << ");  // " << name << '\n';
  out << "\nnamespace wick {\n\nRegistry " << function << "() {\n  static constexpr const Operator* kTable[] = {\n";
  for (const auto& [name, id] : records) out << "      &wickop_" << id << ",\n";
  out << "      nullptr,\n  };\n  return {kTable, size_t{" << records.size() << "}};\n}\n\n}  // namespace wick\n";
  return out.str();
}

}  // namespace wick::tools
