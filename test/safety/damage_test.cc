// A short, seeded pass of truncations and byte changes over every fuzz target, and the inputs that once broke one.
#include "test/safety/damage.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <random>

#include "tools/runner/files.h"

namespace wick::fuzz {
namespace {

constexpr int kDamagedInputs = 4000;

class EachTarget : public testing::TestWithParam<const Target*> {};

INSTANTIATE_TEST_SUITE_P(Fuzz, EachTarget, testing::ValuesIn([] {
                           std::vector<const Target*> targets;
                           for (const Target& target : all_targets()) targets.push_back(&target);
                           return targets;
                         }()),
                         [](const auto& info) { return std::string(info.param->name); });

// From memory of just that size, so that AddressSanitizer sees a read past the end.
bool run(const Target& target, const std::string& input) {
  const std::vector<char> exact(input.begin(), input.end());
  return target.run({exact.data(), exact.size()});
}

TEST_P(EachTarget, GivesAResultOrAnError) {
  const Target& target = *GetParam();
  const std::vector<std::string> seeds = target.seeds();
  ASSERT_FALSE(seeds.empty());
  std::mt19937 random(9);
  int accepted = 0;
  for (int i = 0; i < kDamagedInputs; ++i) {
    std::string input = seeds[random() % seeds.size()];
    if (i % 8 == 0) {
      input.resize(random() % input.size());
    } else {
      damage(target, input, random());
    }
    accepted += run(target, input) ? 1 : 0;
  }
  // A target that refuses everything, or nothing, is not reaching what it should.
  EXPECT_GT(accepted, kDamagedInputs / 100);
  EXPECT_LT(accepted, kDamagedInputs);
}

// Each is in a folder with the name of its target.
TEST(Regressions, GiveAResultOrAnError) {
  int count = 0;
  for (const Target& target : all_targets()) {
    std::error_code absent;
    const std::string folder = "test/safety/regressions/" + std::string(target.name);
    for (const auto& file : std::filesystem::directory_iterator(folder, absent)) {
      std::printf("%s\n", file.path().c_str());
      run(target, tools::read_file(file.path()));
      ++count;
    }
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace wick::fuzz
