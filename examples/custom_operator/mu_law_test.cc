#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <vector>

#include "wick/module.h"

namespace {

TEST(MuLaw, RunsBesideWicksOwnOperators) {
  for (const bool reference : {false, true}) {
    wick::Module module("examples/custom_operator/model.pte", {.reference = reference});
    // 1 + 255 |x| is 256 after the clamp, then 16, 1 and 4.
    const std::vector<float> wave = {-2, -15.F / 255, 0, 3.F / 255};
    const auto outputs = module.run({wick::Input(wave.data(), {4})});
    ASSERT_TRUE(outputs) << outputs.error().message;
    EXPECT_THAT((*outputs)[0].to_vector<float>(),
                testing::Pointwise(testing::FloatNear(1e-6F), {-1.F, -0.5F, 0.F, 0.25F}));
  }
}

}  // namespace
