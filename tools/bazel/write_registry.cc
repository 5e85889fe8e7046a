// Writes the source of a sorted operator table, for the rule wick_registry.
// Usage: write_registry OUTPUT FUNCTION {source=FILE | operator=NAME | model=FILE}...
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "schema/bundle.h"
#include "schema/file.h"
#include "tools/bazel/records.h"

namespace {

using wick::tools::Records;

bool complain(const std::string& message) {
  std::cerr << "wick_registry: " << message << '\n';
  return false;
}

std::string read_file(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

bool scan_model(const std::string& path, std::set<std::string>& wanted) {
  namespace schema = wick::schema;
  struct alignas(schema::kFileAlignment) Block {
    char bytes[schema::kFileAlignment];
  };
  const std::string bytes = read_file(path);
  std::vector<Block> aligned(bytes.size() / sizeof(Block) + 1);
  std::memcpy(aligned.data(), bytes.data(), bytes.size());
  std::span<const std::byte> program = std::as_bytes(std::span(aligned)).first(bytes.size());
  schema::File<schema::Program> file;
  if (schema::unbundle(program) != schema::Fault::kNone || schema::open(program, file) != schema::Fault::kNone) {
    return complain(path + " is not a valid .pte file");
  }
  for (uint32_t m = 0; m < schema::size_of(file.root->methods()); ++m) {
    const auto* operators = file.root->methods()->Get(m)->operators();
    for (uint32_t i = 0; i < schema::size_of(operators); ++i) {
      std::string name(schema::text_of(operators->Get(i)->name()));
      const std::string_view overload = schema::text_of(operators->Get(i)->overload());
      wanted.insert(overload.empty() ? name : name.append(".").append(overload));
    }
  }
  return true;
}

bool keep_only(const std::set<std::string>& wanted, Records& records) {
  std::string missing;
  for (const std::string& name : wanted) {
    if (!records.contains(name)) missing += " " + name;
  }
  std::erase_if(records, [&](const auto& record) { return !wanted.contains(record.first); });
  return missing.empty() || complain("no library declares these operators:" + missing);
}

bool write_table(const std::string& path, const std::string& function, const Records& records) {
  std::ofstream out(path);
  return (out << wick::tools::table_source(function, records)).flush() || complain("cannot write " + path);
}

}  // namespace

int main(int argc, char** argv) {
  Records records;
  std::set<std::string> wanted;
  bool selective = false;
  bool ok =
      argc >= 3 || complain("usage: write_registry OUTPUT FUNCTION {source=FILE | operator=NAME | model=FILE}...");
  for (int i = 3; ok && i < argc; ++i) {
    const std::string argument = argv[i];
    const std::string value = argument.substr(argument.find('=') + 1);
    if (argument.starts_with("source=")) {
      const std::string fault = wick::tools::scan_source(value, read_file(value), records);
      ok = fault.empty() || complain(fault);
    } else if (argument.starts_with("model=")) {
      selective = true;
      ok = scan_model(value, wanted);
    } else {
      selective = true;
      wanted.insert(value);
    }
  }
  return ok && (!selective || keep_only(wanted, records)) && write_table(argv[1], argv[2], records) ? 0 : 1;
}
