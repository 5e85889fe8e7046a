#include "schema/names.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "schema/json.h"

namespace wick::schema {
namespace {

using Strings = std::vector<std::string>;

constexpr const char* kLeaf = R"({"type": null, "context": null, "children_spec": []})";

// `context` is JSON, and may be followed by further members.
std::string node(const std::string& type, const std::string& context, const Strings& children) {
  std::string text = R"({"type": ")" + type + R"(", "context": )" + context + R"(, "children_spec": [)";
  for (const std::string& child : children) text += (&child == children.data() ? "" : ", ") + child;
  return text + "]}";
}

std::string list(const Strings& children) { return node("builtins.list", R"("null")", children); }
std::string spec(const std::string& root) { return "[1, " + root + "]"; }
Strings outputs(const std::string& root, size_t count) {
  return names_of({nullptr, spec(root).c_str()}, 0, count).outputs;
}

std::string arguments() {
  const std::string positional = node("builtins.tuple", R"("null", "fields": ["x", "state"])", {kLeaf, list({kLeaf})});
  return spec(list({positional, node("builtins.dict", R"("[\"gain\"]")", {kLeaf})}));
}

TEST(Json, ReadsEscapesAndRefusesMalformedText) {
  const Json json = Json::parse(R"( {"a": [-1.5, null], "b": "\"\\\n\u00e9\u20ac\ud83d\ude00"} )");
  EXPECT_EQ(json["a"].items.at(0).text, "-1.5");
  EXPECT_EQ(json["b"].text, "\"\\\né€😀");
  EXPECT_EQ(json["c"]["d"].kind, Json::kAbsent);
  for (const char* text : {"", "[1,]", "[1] 2", "{1: 2}", "\"a", R"("\x")", R"("\u12g4")", R"("\ud83d")", "\"\\"}) {
    EXPECT_EQ(Json::parse(text).kind, Json::kAbsent) << text;
  }
  EXPECT_EQ(Json::parse(std::string(100000, '[') + std::string(100000, ']')).kind, Json::kAbsent);
}

TEST(Names, AreThePathsToTheValues) {
  EXPECT_EQ(names_of({arguments().c_str(), nullptr}, 3, 1).inputs, (Strings{"x", "state.0", "gain"}));
  const std::string dict = node("builtins.dict", R"("[[\"a\", \"b\"], 7]")", {kLeaf, kLeaf});
  EXPECT_EQ(outputs(list({list({kLeaf, kLeaf}), dict}), 4), (Strings{"0", "1", "2", "1.7"}));
  EXPECT_EQ(outputs(node("my.Pair", R"("[[\"a\", \"b\"], []]")", {kLeaf, kLeaf}), 2), (Strings{"a", "b"}));
  EXPECT_EQ(outputs(node("collections.defaultdict", R"({"dict_context": ["k"]})", {kLeaf}), 1), Strings{"k"});
}

TEST(Names, OfWrittenInputsComeFirst) {
  const std::string results = spec(node("builtins.dict", R"("[\"x\"]", "written": [0, 1])", {kLeaf}));
  EXPECT_EQ(names_of({arguments().c_str(), results.c_str()}, 3, 3).outputs, (Strings{"0", "state.0", "x"}));
  EXPECT_EQ(outputs(node("builtins.dict", R"("[\"y\"]")", {kLeaf}), 2), (Strings{"0", "y"}));
}

TEST(Names, ArePositionsIfTheNestingIsOfNoUse) {
  const auto pair = [](const std::string& more) { return node("builtins.tuple", "null, " + more, {kLeaf, kLeaf}); };
  EXPECT_EQ(outputs(pair(R"("fields": ["a", "b"], "wick": 1)"), 2), (Strings{"a", "b"}));
  EXPECT_EQ(outputs(pair(R"("fields": ["a", "b"], "wick": 2)"), 2), (Strings{"0", "1"}));
  EXPECT_EQ(outputs(pair(R"("fields": ["a", "a"])"), 2), (Strings{"0", "1"}));
  EXPECT_EQ(outputs(pair(R"("fields": ["a", "b"])"), 1), Strings{"0"});
  EXPECT_EQ(outputs(pair(R"("fields": ["a\u0000", ")" + std::string(300, 'b') + "\"]"), 2), (Strings{"0", "1"}));
}

TEST(Names, AreDistinctWhateverTheDamage) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text = arguments();
    for (int n = round % 3; n >= 0; --n) text[random() % text.size()] = "\"\\[]{},:x0u "[random() % 12];
    const Names names = names_of({text.c_str(), text.c_str()}, 3, 4);
    ASSERT_EQ(std::set(names.inputs.begin(), names.inputs.end()).size(), 3U) << text;
    ASSERT_EQ(std::set(names.outputs.begin(), names.outputs.end()).size(), 4U) << text;
  }
}

}  // namespace
}  // namespace wick::schema
