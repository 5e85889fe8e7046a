// Calls that copy nothing. test/differential also runs its random graphs this way.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include "test/api/support.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Runs each test with the optimizer and without it.
class InPlace : public testing::TestWithParam<bool> {
 protected:
  Module module_of(const MethodSketch& method) {
    program_ = write_program({method});
    return Module(source_of(program_), {.threads = 1, .reference = GetParam()});
  }

 private:
  std::string program_;
};

INSTANTIATE_TEST_SUITE_P(Reference, InPlace, testing::Bool());

TEST_P(InPlace, AnOutputIsComputedInItsBuffer) {
  Module module = module_of(negation());
  auto* place = static_cast<float*>(*module.input_place(0));
  std::vector<float> results(10, 7);
  for (const float first : {1.F, 11.F}) {
    std::iota(place, place + 6, first);
    const auto outputs = module.run_in_place({Input(place, {2, 3})}, {{results.data(), 40}});
    ASSERT_EQ(outcome(outputs), "WICK_OK");
    EXPECT_EQ(outputs->front().raw().data, results.data());
    EXPECT_THAT(results, ElementsAre(-first, -first - 1, -first - 2, -first - 3, -first - 4, -first - 5, 7, 7, 7, 7));
  }
  // The buffer was only lent.
  const float zeros[6] = {};
  EXPECT_THAT(module.run({Input(zeros, {2, 3})})->front().to_vector<float>(), testing::Each(0));
  EXPECT_EQ(results[0], -11);
}

TEST_P(InPlace, OutputsThatAreInputsOrEachOtherAreCopied) {
  MethodSketch method = negation();
  method.outputs = {method.outputs[0], method.outputs[0], method.inputs[0]};
  Module module = module_of(method);
  const float x[] = {1, 2, 3, 4, 5, 6};
  float results[3][6];
  ASSERT_TRUE(module.run_in_place({Input(x, {2, 3})}, {{results[0], 24}, {results[1], 24}, {results[2], 24}}));
  EXPECT_THAT(results[0], ElementsAre(-1, -2, -3, -4, -5, -6));
  EXPECT_THAT(results[1], ElementsAre(-1, -2, -3, -4, -5, -6));
  EXPECT_THAT(results[2], ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_P(InPlace, StateOutlastsTheBuffersAndAFailure) {
  Module module = module_of(running_total());
  const float x[] = {1, 2};
  const auto add = [&](int64_t position) {
    std::vector<float> total(8);
    const bool ran =
        static_cast<bool>(module.run_in_place({Input(x, {2}), Input(&position, {1})}, {{total.data(), 32}, {}}));
    return ran ? total[1] : -1;
  };
  EXPECT_EQ(add(0), 2);
  EXPECT_EQ(add(1), 4);
  EXPECT_EQ(add(5), -1);
  ASSERT_TRUE(module.reset());
  EXPECT_EQ(add(1), 2);
  EXPECT_EQ(add(1), 4);
}

TEST_P(InPlace, NamesWhatIsWrongWithABuffer) {
  MethodSketch method = negation();
  method.outputs.push_back(method.inputs[0]);
  Module module = module_of(method);
  float memory[16] = {};
  const auto run = [&](const std::vector<wick_buffer>& buffers) {
    return outcome(module.run_in_place({Input(memory, {2, 3})}, buffers));
  };
  EXPECT_EQ(run({{memory, 24}}), "WICK_INVALID_INPUT: forward has 2 outputs, but got 1 buffers");
  EXPECT_EQ(run({{}, {memory, 20}}),
            "WICK_INVALID_INPUT: forward: output 1: it may have 24 bytes, but its buffer only 20");
  EXPECT_THAT(run({{reinterpret_cast<char*>(memory) + 1, 24}, {}}), HasSubstr("not aligned to 4 bytes"));
  EXPECT_THAT(run({{memory, 24}, {memory + 5, 24}}), HasSubstr("overlaps that of output 0"));
  EXPECT_THAT(run({{*module.input_place(0), 24}, {}}), HasSubstr("the method's own memory"));
  EXPECT_EQ(outcome(module.input_place(1)), "WICK_INVALID_INPUT: forward has no tensor as its input 1");
}

}  // namespace
}  // namespace wick::test
