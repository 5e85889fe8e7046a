// The optimizer agrees with the reference on the first few thousand seeds. `.ci/full differential` checks 50,000.
#include <gtest/gtest.h>

#include <iostream>

#include "test/differential/campaign.h"

namespace wick::differential {
namespace {

void expect_agreement(const Campaign& campaign) {
  const Tally tally = run(campaign, std::cout);
  EXPECT_EQ(tally.failed, 0);
  EXPECT_LE(tally.invalid, campaign.count / 100);
}

TEST(Differential, AgreesOnOneThread) { expect_agreement({.count = 1500, .threads = 1, .most_minimised = 3}); }

TEST(Differential, AgreesOnTwoThreads) {
  expect_agreement({.first_seed = 1500, .count = 500, .threads = 2, .most_minimised = 3});
}

}  // namespace
}  // namespace wick::differential
