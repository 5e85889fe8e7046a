#include "tasks/chat/stop_strings.h"

#include <gtest/gtest.h>

#include <random>

namespace wick::tasks {
namespace {

TEST(StopStrings, HoldsBackOnlyWhatMayStartOne) {
  StopStrings stops({"END"});
  EXPECT_EQ(stops.push("THE EN"), "THE ");
  EXPECT_EQ(stops.push("TRY E"), "ENTRY ");
  EXPECT_EQ(stops.finish(), "E");
}

TEST(StopStrings, EndsWhereASearchOfTheTextSoFarWould) {
  std::mt19937 random(19);
  const auto letters = [&](size_t most) {
    std::string text(1 + random() % most, 'a');
    for (char& letter : text) letter += random() % 3;
    return text;
  };
  for (int round = 0; round < 2000; ++round) {
    const std::string first = letters(5), second = letters(5);
    StopStrings stops({first, second});
    std::string text, passed;
    for (int piece = 0; piece < 8 && !stops.has_stopped(); ++piece) {
      const std::string more = letters(3);
      text += more;
      passed += stops.push(more);
    }
    ASSERT_EQ(passed + stops.finish(), text.substr(0, std::min(text.find(first), text.find(second))));
  }
}

}  // namespace
}  // namespace wick::tasks
