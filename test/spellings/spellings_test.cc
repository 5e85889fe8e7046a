// Runs real exports of common layers. Each must give PyTorch's results, by the instructions that expected.txt lists.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <string>

#include "test/conformance/cases.h"
#include "test/conformance/check_call.h"
#include "test/support/skipping.h"
#include "wick/module.h"

namespace wick::conformance {
namespace {

const std::map<std::string, Case>& spellings() {
  static const std::map<std::string, Case> cases = read_cases("test/spellings/spellings.tar");
  return cases;
}

// By the name of the case, which is the line's first word.
std::map<std::string, std::string> expected_lines() {
  std::map<std::string, std::string> lines;
  std::ifstream file("test/spellings/expected.txt");
  for (std::string line; std::getline(file, line);) {
    if (!line.empty() && line[0] != '#') lines[line.substr(0, line.find(' '))] = line;
  }
  return lines;
}

// "aten::add.out" is "add". Other namespaces stay.
std::string short_name(std::string name) {
  if (name.starts_with("aten::")) name.erase(0, name.find("::") + 2);
  return name.substr(0, name.find('.'));
}

void append_instruction(void* line, const wick_event* event) {
  *static_cast<std::string*>(line) += " " + short_name(event->name);
}

class SpellingTest : public testing::Test {
 public:
  explicit SpellingTest(std::string name) : name_(std::move(name)) {}

  void TestBody() override {
    const test::Skipping skipping("xnnpack");  // What it would take depends on the processor.
    const Case& spelling = spellings().at(name_);
    const std::string& program = spelling.files.at("model.pte");
    Module module(Source::buffer(program.data(), program.size()), {.threads = 1});
    const Result<wick_method*> method = module.method();
    ASSERT_TRUE(method) << method.error().message;
    std::string line;
    ASSERT_EQ(wick_method_observe(*method, append_instruction, &line, nullptr), WICK_OK);
    for (const Call& call : spelling.calls) {
      line = name_;
      check_call(module, spelling, call);
    }
    const std::string expected = expected_lines()[name_];
    EXPECT_TRUE(line == expected) << "expected: " << expected << "\nfound: " << line;
  }

 private:
  std::string name_;
};

const bool kRegistered = [] {
  for (const auto& named : spellings()) {
    testing::RegisterTest("Spelling", named.first.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [&named] { return new SpellingTest(named.first); });
  }
  return true;
}();

TEST(ExpectedLines, EachHasACase) {
  for (const auto& named : expected_lines()) EXPECT_TRUE(spellings().contains(named.first)) << named.first;
}

}  // namespace
}  // namespace wick::conformance
