// Every portable operator has PyTorch's signature, a test, and its line in the manual.
#include <gtest/gtest.h>

#include <set>
#include <sstream>
#include <utility>

#include "test/conformance/cases.h"
#include "test/conformance/operator_table.h"
#include "tools/runner/files.h"

namespace wick::conformance {
namespace {

constexpr const char* kAdvice = "; run test/conformance/refresh";

// From the start of each line that is not a comment, up to `separator`, to the rest of the line.
std::map<std::string, std::string> read_table(const std::string& path, char separator) {
  std::map<std::string, std::string> table;
  std::istringstream text(tools::read_file(path));
  for (std::string line; std::getline(text, line);) {
    const size_t split = line.find(separator);
    if (split != std::string::npos && line[0] != '#') table[line.substr(0, split)] = line.substr(split + 1);
  }
  return table;
}

// Both sides are brought to one spelling, such as "Tensor int[]? Tensor!", where ! means written to.
std::string declared_signature(const Operator& op) {
  static const std::map<int, std::string> kNames = {
      {Parameter::kInt, "int"},
      {Parameter::kBool, "bool"},
      {Parameter::kDouble, "float"},
      {Parameter::kScalar, "Scalar"},
      {Parameter::kDtype, "ScalarType"},
      {Parameter::kString, "str"},
      {Parameter::kTensor, "Tensor"},
      {Parameter::kOutTensor, "Tensor!"},
      {Parameter::kIntList, "int[]"},
      {Parameter::kDoubleList, "float[]"},
      {Parameter::kBoolList, "bool[]"},
      {Parameter::kTensorList, "Tensor[]"},
      {Parameter::kOptionalTensorList, "Tensor?[]"},
      {Parameter::kOutTensorList, "Tensor![]"},
      {Parameter::kResult, "result"},
  };
  std::string signature;
  for (const Parameter& p : op.parameters) signature.append(kNames.at(p.type)).append(p.optional ? "? " : " ");
  return signature;
}

// Drops list sizes and alias names, and names the types that a file stores as others by those.
std::string stored_type(const std::string& type) {
  static const std::map<std::string, std::string> kStoredAs = {
      {"SymInt", "int"},    {"SymBool", "bool"},     {"SymFloat", "float"}, {"Layout", "int"},
      {"Generator", "int"}, {"MemoryFormat", "int"}, {"Device", "str"}};
  std::string stored = type.substr(0, type.find_first_of("([?"));
  const std::string suffix = type.substr(stored.size());
  if (kStoredAs.contains(stored)) stored = kStoredAs.at(stored);
  for (const char letter : suffix) {
    if (std::string_view("!?[]").find(letter) != std::string_view::npos) stored.push_back(letter);
  }
  return stored;
}

// `schema` is such as "Tensor self, int[2] dim=[0, 1], *, Tensor(a!) out) -> Tensor(a!)".
std::string schema_signature(const std::string& schema) {
  const size_t arrow = schema.rfind(") -> ");
  std::string signature;
  std::string parameter;
  int depth = 0;
  for (const char letter : schema.substr(0, arrow) + ",") {
    depth += static_cast<int>(letter == '[') - static_cast<int>(letter == ']');
    if (letter != ',' || depth > 0) {
      parameter.push_back(letter);
      continue;
    }
    std::string type;
    std::istringstream(std::exchange(parameter, "")) >> type;
    if (!type.empty() && type != "*") signature.append(stored_type(type)).append(" ");
  }
  const std::string returned = schema.substr(arrow + 5);
  if (returned == "Tensor") return signature + "Tensor! ";
  const bool returns_number = returned != "()" && returned.find("Tensor") == std::string::npos;
  return returns_number ? signature + "result " : signature;
}

TEST(Registry, SignaturesArePyTorchs) {
  const std::map<std::string, std::string> schemas = read_table("test/conformance/schemas.txt", '(');
  ASSERT_FALSE(portable_operators().empty());
  for (const Operator* op : portable_operators()) {
    const auto schema = schemas.find(std::string(op->name));
    if (schema == schemas.end()) {
      ADD_FAILURE() << op->name << " is not in schemas.txt" << kAdvice;
      continue;
    }
    const std::string declared = declared_signature(*op);
    const std::string wanted = schema_signature(schema->second);
    // One function serves the overloads of Python's // and % on ints and on any numbers.
    const bool wider = wanted == "int int result " && declared == "Scalar Scalar result ";
    EXPECT_TRUE(declared == wanted || wider) << op->name << " takes " << declared << "but its schema has " << wanted;
  }
}

TEST(Registry, EveryOperatorHasACaseOrANamedUnitTest) {
  std::set<std::string> in_cases;
  for (const auto& [name, c] : all_cases()) in_cases.insert(c.operators.begin(), c.operators.end());
  std::map<std::string, std::string> unit_tests = read_table("test/conformance/unit_tested.txt", ' ');
  for (const Operator* op : portable_operators()) {
    const std::string name(op->name);
    if (in_cases.contains(name)) continue;
    if (unit_tests.erase(name) == 0) ADD_FAILURE() << name << " has no case and is not in unit_tested.txt" << kAdvice;
  }
  for (const auto& [name, test] : unit_tests) ADD_FAILURE() << name << " need not be in unit_tested.txt";
}

TEST(Registry, TheManualIsCurrent) {
  EXPECT_TRUE(tools::read_file("docs/operators.md").ends_with(operator_table())) << "it is not" << kAdvice;
}

}  // namespace
}  // namespace wick::conformance
