// Runs a test once at each SIMD level that this processor supports:
//
//   WICK_SIMD_SUITE(Scale);
//   TEST_P(Scale, DoublesEachElement) { ... }
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "kernels/simd/dispatch.h"

namespace wick {

class EveryLevelTest : public testing::TestWithParam<SimdLevel> {
 public:
  static std::vector<SimdLevel> levels() {
    std::vector<SimdLevel> all;
    for (int i = 0; i <= static_cast<int>(supported_simd_level()); ++i) all.push_back(static_cast<SimdLevel>(i));
    return all;
  }

 protected:
  EveryLevelTest() { set_simd_level(GetParam()); }
  ~EveryLevelTest() override { set_simd_level(before_); }

 private:
  SimdLevel before_ = simd_level();
};

}  // namespace wick

#define WICK_SIMD_SUITE(Suite)                                                           \
  class Suite : public ::wick::EveryLevelTest {};                                        \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(::wick::EveryLevelTest::levels()), \
                           [](const auto& test) { return ::wick::name_of(test.param); })
