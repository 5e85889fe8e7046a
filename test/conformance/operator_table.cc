#include "test/conformance/operator_table.h"

#include <map>

namespace wick::conformance {

std::string operator_table() {
  // From namespace to operator to its overloads.
  std::map<std::string, std::map<std::string, std::string>> groups;
  for (const Operator* op : portable_operators()) {
    const std::string name(op->name);
    const size_t colons = name.find("::");
    const size_t dot = name.find('.');
    std::string& overloads = groups[name.substr(0, colons)][name.substr(0, dot).substr(colons + 2)];
    if (!overloads.empty()) overloads += ", ";
    overloads.append("`").append(dot == std::string::npos ? "default" : name.substr(dot + 1)).append("`");
  }

  std::string text = "## The operators\n\n" + std::to_string(portable_operators().size()) +
                     " overloads. `test/conformance/refresh` writes this section from the registry.\n";
  for (const auto& [group, operators] : groups) {
    text.append("\n### ").append(group).append("\n\n| Operator | Overloads |\n|---|---|\n");
    for (const auto& [name, overloads] : operators) {
      text.append("| `").append(name).append("` | ").append(overloads).append(" |\n");
    }
  }
  return text;
}

}  // namespace wick::conformance
