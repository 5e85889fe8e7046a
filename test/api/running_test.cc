// Calls: how inputs are checked and read, and how a call is watched, limited and ended.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>

#include "test/api/support.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

constexpr float kNumbers[] = {1, 2, 3, 4, 5, 6, 7, 8};

// Runs each test with the optimizer and without it.
class Running : public testing::TestWithParam<bool> {
 protected:
  Module module_of(const MethodSketch& method, uint64_t instruction_limit = 0) {
    program_ = write_program({method});
    return Module(source_of(program_), {.threads = 1, .reference = GetParam(), .instruction_limit = instruction_limit});
  }

  void observe(const Module& module, std::function<void(const wick_event&)> observer) {
    observer_ = std::move(observer);
    const auto forward = [](void* self, const wick_event* event) { static_cast<Running*>(self)->observer_(*event); };
    ASSERT_EQ(wick_method_observe(*module.method(), forward, this, nullptr), WICK_OK);
  }

 private:
  std::string program_;
  std::function<void(const wick_event&)> observer_;
};

INSTANTIATE_TEST_SUITE_P(Reference, Running, testing::Bool());

std::vector<float> first_of(const Result<std::vector<Output>>& outputs) {
  EXPECT_EQ(outcome(outputs), "WICK_OK");
  return outputs ? outputs->front().to_vector<float>() : std::vector<float>();
}

TEST_P(Running, SaysWhatWasExpectedAndWhatCame) {
  Module module = module_of(negation());
  const auto refusal = [&](const Input& input) { return outcome(module.run({input})); };
  const std::string start = "WICK_INVALID_INPUT: forward: input 0: ";
  EXPECT_EQ(outcome(module.run({})), "WICK_INVALID_INPUT: forward takes 1 inputs, but got 0");
  EXPECT_EQ(refusal({WICK_INT32, kNumbers, {2, 3}}), start + "expected float32 [2, 3], got int32 [2, 3]");
  EXPECT_EQ(refusal({kNumbers, {6}}), start + "expected float32 [2, 3], got float32 [6]");
  EXPECT_EQ(refusal({kNumbers, {3, 2}}), start + "expected float32 [2, 3], got float32 [3, 2]");
  EXPECT_EQ(refusal(std::nullopt), start + "expected Tensor, got None");
  EXPECT_EQ(refusal({19, kNumbers, {2, 3}}), start + "19 is not a dtype");
  EXPECT_EQ(refusal({kNumbers, {2, -3}}), start + "size -3 is negative or too large");
  EXPECT_THAT(refusal({kNumbers, {INT64_MAX / 2, 4}}), HasSubstr("too large"));
  EXPECT_EQ(refusal({kNumbers, std::vector<int64_t>(17, 1)}), start + "rank 17 is not between 0 and 16");
  EXPECT_EQ(refusal({WICK_FLOAT32, nullptr, {2, 3}}), start + "`data` is NULL");

  wick_value output{sizeof(output)};
  EXPECT_EQ(wick_method_output(*module.method(), 0, &output, nullptr), WICK_INVALID_INPUT);
  EXPECT_THAT(first_of(module.run({{kNumbers, {2, 3}}})), ElementsAre(-1, -2, -3, -4, -5, -6));
}

TEST_P(Running, ChecksEachAxisAgainstItsBound) {
  MethodSketch method = negation();
  for (auto& value : method.values) std::get<TensorSketch>(value).dynamic = true;
  Module module = module_of(method);
  EXPECT_TRUE(module.describe_inputs()->front().dynamic());
  EXPECT_THAT(first_of(module.run({{kNumbers, {1, 2}}})), ElementsAre(-1, -2));
  EXPECT_THAT(outcome(module.run({{kNumbers, {1, 4}}})),
              HasSubstr("expected float32 up to [2, 3], got float32 [1, 4]"));
  EXPECT_THAT(first_of(module.run({{WICK_FLOAT32, nullptr, {0, 3}}})), ElementsAre());
  EXPECT_THAT(module.describe_inputs()->front().sizes(), ElementsAre(2, 3));
}

TEST_P(Running, RefusesANumberOtherThanTheTracedOne) {
  MethodSketch method;
  method.inputs = method.outputs = {method.add(int64_t{3})};
  Module module = module_of(method);
  EXPECT_EQ(outcome(module.run({3})), "WICK_OK");
  EXPECT_THAT(outcome(module.run({4})), HasSubstr("was fixed at 3 on export, but is 4"));
  EXPECT_THAT(outcome(module.run({3.0})), HasSubstr("expected a plain int64 number, got float64"));
}

// Users keep such files. Never write this one again: add a new one for a new version of wick_quantized. It has an
// embedding and a linear layer in 4 bits, and a convolution in 8.
TEST_P(Running, NarrowWeightsOfVersion1KeepTheirMeaning) {
  Module module("test/api/testdata/narrow_weights.v1.pte", {.reference = GetParam()});
  const int64_t tokens[] = {19, 0, 7};
  const auto outputs = module.run({Input(tokens, {1, 3})});
  ASSERT_TRUE(outputs) << outputs.error().message;
  EXPECT_THAT((*outputs)[0].to_vector<float>(),
              Pointwise(FloatNear(1e-5), {0.295866f, -0.019078f, -0.471771f, -0.160452f, 0.050953f, 0.122088f}));
}

TEST_P(Running, ReadsAnyStrides) {
  Module module = module_of(negation());
  const auto run = [&](const float* first, std::vector<int64_t> strides) {
    return first_of(module.run({{WICK_FLOAT32, first, {2, 3}, std::move(strides)}}));
  };
  EXPECT_THAT(run(kNumbers, {1, 2}), ElementsAre(-1, -3, -5, -2, -4, -6));
  EXPECT_THAT(run(kNumbers, {0, 3}), ElementsAre(-1, -4, -7, -1, -4, -7));
  EXPECT_THAT(run(kNumbers + 7, {-4, -1}), ElementsAre(-8, -7, -6, -4, -3, -2));
}

TEST_P(Running, TakesItsOwnOutputsAsInputs) {
  MethodSketch method;
  const int a = method.input({2});
  const int b = method.input({2});
  method.outputs = {b, a};
  Module module = module_of(method);
  const auto swapped = module.run({{kNumbers, {2}}, {kNumbers + 2, {2}}});
  const auto back = module.run({swapped->at(0), swapped->at(1)});
  EXPECT_THAT(back->at(0).to_vector<float>(), ElementsAre(1, 2));
  EXPECT_THAT(back->at(1).to_vector<float>(), ElementsAre(3, 4));
}

TEST_P(Running, OnlyACallThatStartsCanChangeState) {
  Module module = module_of(running_total());
  const int64_t positions[] = {0, 2};
  const Input x(kNumbers, {2});
  EXPECT_THAT(first_of(module.run({x, {positions, {1}}})), ElementsAre(1, 2));
  const std::vector<std::byte> before = *module.save_state();
  EXPECT_EQ(module.run({x, {positions, {2}}}).error().status, WICK_INVALID_INPUT);
  EXPECT_EQ(module.run({x}).error().status, WICK_INVALID_INPUT);
  EXPECT_EQ(*module.save_state(), before);

  // This one fails after it has added to the total. The method stays usable, and restoring undoes the rest.
  EXPECT_THAT(outcome(module.run({x, {positions + 1, {1}}})),
              testing::MatchesRegex("WICK_INVALID_ARGUMENT: forward #. aten::index_select.out: index 2 is out of .*"));
  EXPECT_THAT(first_of(module.run({x, {positions, {1}}})), ElementsAre(3, 6));
  ASSERT_TRUE(module.restore_state(before.data(), before.size()));
  EXPECT_THAT(first_of(module.run({x, {positions, {1}}})), ElementsAre(2, 4));
}

TEST_P(Running, StopsAtTheInstructionLimit) {
  Module module = module_of(endless_loop(), 1000);
  int seen = 0;
  observe(module, [&](const wick_event&) { ++seen; });
  EXPECT_EQ(outcome(module.run({{kNumbers, {1}}})),
            "WICK_LIMIT_EXCEEDED: forward did not end within the limit of 1000 instructions");
  EXPECT_EQ(seen, 500);
  EXPECT_EQ(outcome(module_of(negation(), 1).run({{kNumbers, {2, 3}}})), "WICK_OK");
}

TEST_P(Running, AnOutputThatIsAlsoAnInputKeepsItsShape) {
  MethodSketch method;
  const int x = method.inputs.emplace_back(method.add(TensorSketch{.sizes = {3, 3}, .dynamic = true}));
  method.call("aten::mm.out", {x, method.add(TensorSketch{.sizes = {2, 3}, .elements = {1, 2, 3, 4, 5, 6}}), x});
  method.outputs = {x};
  EXPECT_EQ(outcome(module_of(method).run({{kNumbers, {3, 2}}})),
            "WICK_INVALID_ARGUMENT: forward #0 aten::mm.out: the result has shape [3, 3], but is also an operand of "
            "shape [3, 2]");
}

TEST_P(Running, CancelEndsOnlyTheRunningCall) {
  Module module = module_of(endless_loop());
  module.cancel();
  int seen = 0;
  observe(module, [&](const wick_event&) {
    if (++seen % 10 == 0) module.cancel();
  });
  for (const int expected : {10, 20}) {
    EXPECT_EQ(outcome(module.run({{kNumbers, {1}}})), "WICK_CANCELLED: forward was cancelled");
    EXPECT_EQ(seen, expected);
  }
}

TEST_P(Running, ASecondCallOnARunningMethodIsRefused) {
  Module module = module_of(negation());
  std::string second;
  observe(module, [&](const wick_event&) { second = outcome(module.run({{kNumbers + 1, {2, 3}}})); });
  EXPECT_THAT(first_of(module.run({{kNumbers, {2, 3}}})), ElementsAre(-1, -2, -3, -4, -5, -6));
  EXPECT_EQ(second, "WICK_BUSY: forward is already running");
}

TEST_P(Running, AnObserverSeesWhatEachInstructionWrote) {
  Module module = module_of(running_total());
  std::vector<std::string> names;
  std::vector<std::vector<float>> written;
  observe(module, [&](const wick_event& event) {
    ASSERT_EQ(event.output_count, 1U);
    names.emplace_back(event.name);
    written.push_back(Output(event.outputs[0]).to_vector<float>());
  });
  const int64_t position = 1;
  ASSERT_TRUE(module.run({{kNumbers, {2}}, {&position, {1}}}));
  if (GetParam()) {
    EXPECT_THAT(names, ElementsAre("aten::add.out", "aten::copy_", "aten::index_select.out"));
  }
  EXPECT_THAT(written.front(), ElementsAre(1, 2));
  EXPECT_THAT(written.back(), ElementsAre(2));

  names.clear();
  ASSERT_EQ(wick_method_observe(*module.method(), nullptr, nullptr, nullptr), WICK_OK);
  ASSERT_TRUE(module.run({{kNumbers, {2}}, {&position, {1}}}));
  EXPECT_THAT(names, ElementsAre());
}

}  // namespace
}  // namespace wick::test
