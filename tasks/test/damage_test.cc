// A short, seeded pass of cuts, copies and byte changes over each kind of file.
#include <random>

#include "tasks/test/support.h"
#include "tasks/test/targets.h"

namespace wick::tasks {
namespace {

std::string damaged(std::string input, std::mt19937& random) {
  const size_t at = random() % (random() % 2 == 0 ? input.size() : 96), from = random() % input.size();
  switch (random() % 5) {
    case 0:
      return input.substr(0, at);
    case 1:
      return input.erase(at, random() % 8);
    case 2:
      return input.insert(at, input.substr(from, random() % 24));
    default:
      input[at] = random() % 2 == 0 ? input[from] : static_cast<char>(random());
      return input;
  }
}

void damage(std::string_view target, std::initializer_list<const char*> paths) {
  constexpr int kRounds = 500;
  std::mt19937 random(19);
  for (const char* const path : paths) {
    const std::string seed = test_file(path);
    ASSERT_TRUE(try_input(target, seed)) << path;
    int accepted = 0;
    for (int round = 0; round < kRounds; ++round) accepted += try_input(target, damaged(seed, random)) ? 1 : 0;
    EXPECT_GT(accepted, 0) << path;
    EXPECT_LT(accepted, kRounds) << path;
  }
}

TEST(Damage, Tokenizers) {
  damage("tokenizer",
         {"seeds/tokenizer/byte_level.json", "seeds/tokenizer/unigram.json", "seeds/tokenizer/word_piece.json"});
}

TEST(Damage, Templates) { damage("template", {"seeds/template/filters.jinja", "seeds/template/turns.jinja"}); }

TEST(Damage, Audio) {
  damage("audio", {"samples/tone.aiff", "samples/tone.flac", "samples/tone.mp3", "samples/tone.ogg",
                   "samples/tone.opus", "samples/tone.wav"});
}

}  // namespace
}  // namespace wick::tasks
