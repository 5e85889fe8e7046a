// Small cases that can be followed by eye, and the limits. test_tokenizers.py compares with the tokenizers package.
#include "tasks/tokenizer/tokenizer.h"

#include <random>

#include "tasks/base/unicode.h"
#include "tasks/test/support.h"

namespace wick::tasks {
namespace {

using Tokens = std::vector<Token>;

std::unique_ptr<const Tokenizer> seed(const std::string& name) {
  return Tokenizer::parse(test_file("seeds/tokenizer/" + name + ".json"));
}

// A tokenizer of the letter a, with other `members`.
std::unique_ptr<const Tokenizer> with(const std::string& members) {
  return Tokenizer::parse(R"({"model": {"vocab": {"a": 0}, "merges": []}, )" + members + "}");
}

TEST(Tokenizer, MergesBytePairs) {
  const auto tokenizer = seed("byte_level");
  const Tokens tokens = tokenizer->encode("abcab ae\u0301 <m> z<think>", true);
  EXPECT_EQ(tokens, (Tokens{6, 5, 8, 13, 14, 17, 1, 16}));
  EXPECT_EQ(tokenizer->decode(tokens, false), "abcab aé<unk><think>");
}

TEST(Tokenizer, TakesTheLongestWordPieces) {
  const auto tokenizer = seed("word_piece");
  const Tokens tokens = tokenizer->framed(tokenizer->encode("UNable Café!你x unaaaaaaaa", true));
  EXPECT_EQ(tokens, (Tokens{1, 3, 4, 7, 8, 9, 0, 0, 2}));
  EXPECT_EQ(tokenizer->decode(tokens, false), "unable cafe! 你");
}

TEST(Tokenizer, TakesTheLikeliestUnigrams) {
  const auto tokenizer = seed("unigram");
  const Tokens tokens = tokenizer->framed(tokenizer->encode("Ab   aé zz ", true));
  EXPECT_EQ(tokens, (Tokens{2, 6, 5, 7, 8, 2, 0, 1}));
  EXPECT_EQ(tokenizer->decode(tokens, false), "ab aé ");
}

TEST(Tokenizer, ASpecialTokensSpellingIsPlainTextUnlessAllowed) {
  EXPECT_EQ(seed("byte_level")->encode("<s>", true), (Tokens{0}));
  EXPECT_EQ(seed("byte_level")->encode("<s>", false), (Tokens{9, 10, 11}));
  EXPECT_EQ(seed("unigram")->encode("</s>", false), (Tokens{2, 0}));  // Although the vocabulary has it as a piece.
}

TEST(Tokenizer, TakesALongWord) {
  EXPECT_EQ(seed("byte_level")->encode(repeated("abc", 100'000), true), Tokens(100'000, 6));
}

TEST(Tokenizer, NamesWhatIsWrongWithAFile) {
  const auto parsing = [](const std::string& json) { return [=] { Tokenizer::parse(json); }; };
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "line 1, column 10", parsing(R"({"model":)")));
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "no tokenizer.json", parsing(R"({"eos_token": "a"})")));
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "whole number", parsing(R"({"model": {"vocab": {"a": 4e9}}})")));
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "merge 0", parsing(R"({"model": {"vocab": {"a": 0}, "merges": ["a a"]}})")));
  EXPECT_TRUE(fails(WICK_LIMIT_EXCEEDED, "nested", parsing(repeated("[", 100'000))));
  EXPECT_TRUE(fails(WICK_UNSUPPORTED, "normalizer Rot13", [] { with(R"("normalizer": {"type": "Rot13"})"); }));
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "charsmap",
                    [] { with(R"("normalizer": {"type": "Precompiled", "precompiled_charsmap": "////AAAA"})"); }));
}

TEST(Tokenizer, BoundsTheWorkOfAHostileFile) {
  const auto replacing = [](const std::string& regex, const std::string& content) {
    return R"({"type": "Replace", "pattern": {"Regex": ")" + regex + R"("}, "content": ")" + content + "\"}";
  };
  const auto encoding = [](const std::string& step, size_t count) {
    const std::string steps = repeated(step + ",", count - 1) + step;
    return [=] {
      with(R"("normalizer": {"type": "Sequence", "normalizers": [)" + steps + "]}")->encode(repeated("a", 5000), true);
    };
  };
  EXPECT_TRUE(fails(WICK_LIMIT_EXCEEDED, "too long", encoding(replacing("(a+)+\\\\d", ""), 1)));
  EXPECT_TRUE(fails(WICK_LIMIT_EXCEEDED, "too long", encoding(replacing("a(?=a*$)", ""), 1)));
  EXPECT_TRUE(fails(WICK_LIMIT_EXCEEDED, "grow", encoding(replacing("a", "aaaa"), 30)));
  EXPECT_TRUE(fails(WICK_LIMIT_EXCEEDED, "32 normalizers", encoding(replacing("b", ""), 33)));
  EXPECT_TRUE(fails(WICK_INVALID_FILE, "is invalid", encoding(replacing("(", ""), 1)));
}

TEST(CharacterStream, ReplacesEachBrokenCharacterOnce) {
  CharacterStream stream;
  EXPECT_EQ(stream.push("a\xF0\x9F"), "a");
  EXPECT_EQ(stream.push("\x99\x82\xE2\x82z\x80\xED\xA0\xC3"), "🙂\uFFFDz\uFFFD\uFFFD\uFFFD");
  EXPECT_EQ(stream.finish(), "\uFFFD");
}

TEST(CharacterStream, GivesWholeCharactersHoweverTheBytesAreDivided) {
  std::mt19937 random(19);
  const std::string parts[] = {"a", "é", "€", "🙂", "\x80", "\xE2\x82", "\xF0", "\xFF"};
  for (int round = 0; round < 1000; ++round) {
    std::string bytes, text;
    while (bytes.size() < 20) bytes += parts[random() % (round % 2 == 0 ? 4 : 8)];
    CharacterStream whole, divided;
    for (size_t at = 0, size = 0; at < bytes.size(); at += size) {
      size = 1 + random() % 4;
      const std::string piece = divided.push(bytes.substr(at, size));
      ASSERT_EQ(valid_length(piece), piece.size());
      text += piece;
    }
    ASSERT_EQ(text, round % 2 == 0 ? bytes : whole.push(bytes));
  }
}

}  // namespace
}  // namespace wick::tasks
