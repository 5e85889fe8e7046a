// The tester can fail: it is shown wrong results, whatever the optimizer does.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "test/differential/generate.h"
#include "test/differential/isolate.h"
#include "test/differential/minimise.h"
#include "test/differential/patterns.h"
#include "test/differential/writer.h"

namespace wick::differential {
namespace {

Graph graph_of(Builder::Pattern pattern) {
  Builder builder(1, {.finite = true});
  pattern(builder);
  return builder.finish();
}

std::vector<Outcome> reference_of(const Graph& graph) {
  const std::string file = write_file(graph);
  Session reference(file, true, 1);
  return run_calls(graph, reference);
}

// The verdict on the reference's own results, after `change` has had those of the first call.
Verdict::Kind verdict_after(const Graph& graph, const std::function<void(Outcome&)>& change) {
  std::vector<Outcome> outcomes = reference_of(graph);
  change(outcomes[0]);
  return judge(graph, write_file(graph), outcomes).kind;
}

Verdict::Kind verdict_with_error(const Graph& graph, double error) {
  return verdict_after(graph, [&](Outcome& outcome) { outcome.outputs[0].elements[0] += error; });
}

TEST(Judge, TellsRoundingFromOneWrongElement) {
  const Graph graph = graph_of([](Builder& b) { return matmul(b.input({4, 16}), b.input({16, 8})); });
  EXPECT_EQ(verdict_with_error(graph, 0), Verdict::kAgrees);
  EXPECT_EQ(verdict_with_error(graph, 2e-6), Verdict::kAgrees);
  EXPECT_EQ(verdict_with_error(graph, 2e-4), Verdict::kWrongValue);
  EXPECT_EQ(verdict_with_error(graph, NAN), Verdict::kWrongValue);
  EXPECT_EQ(verdict_with_error(graph, HUGE_VAL), Verdict::kWrongValue);
}

TEST(Judge, IsLenientOnlyWithTheElementThatIsIllConditioned) {
  const Graph graph = graph_of([](Builder& b) {
    const Term offsets = b.constant({2}, std::vector{1e4, 0.0});
    return b.input({2}) + offsets - offsets;
  });
  EXPECT_EQ(verdict_with_error(graph, 1e-3), Verdict::kAgrees);
  EXPECT_EQ(verdict_after(graph, [](Outcome& outcome) { outcome.outputs[0].elements[1] += 1e-3; }),
            Verdict::kWrongValue);
}

TEST(Judge, AllowsOneCodeAndNotThree) {
  const Graph graph = graph_of([](Builder& b) {
    return b.op("quantized_decomposed::quantize_per_tensor.out", {b.input({8}), 0.1, 0, -128, 127, WICK_INT8},
                WICK_INT8);
  });
  EXPECT_EQ(verdict_with_error(graph, 1), Verdict::kAgrees);
  EXPECT_EQ(verdict_with_error(graph, 3), Verdict::kWrongValue);
}

TEST(Judge, RefusesANumberForANan) {
  const Graph graph =
      graph_of([](Builder& b) { return apply("tanh", b.input({1}) + b.constant({1}, std::vector<double>{NAN})); });
  EXPECT_EQ(verdict_with_error(graph, 0), Verdict::kAgrees);
  EXPECT_EQ(verdict_after(graph, [](Outcome& outcome) { outcome.outputs[0].elements[0] = 1; }), Verdict::kLostNan);
}

TEST(Judge, RefusesAnotherShapeAndARefusal) {
  const Graph graph = graph_of([](Builder& b) { return apply("neg", b.input({2, 3})); });
  EXPECT_EQ(verdict_after(graph, [](Outcome& outcome) { outcome.outputs[0].sizes = {3, 2}; }), Verdict::kWrongShape);
  EXPECT_EQ(verdict_after(graph, [](Outcome& outcome) { outcome = {"no"}; }), Verdict::kRefused);
}

TEST(Judge, NoticesAnErrorOfAFewPercentInMostRandomGraphs) {
  constexpr int kGraphs = 100;
  int noticed = 0;
  for (uint64_t seed = 0; seed < kGraphs; ++seed) {
    noticed += verdict_after(generate(seed), [](Outcome& outcome) {
                 for (Array& output : outcome.outputs) {
                   for (double& element : output.elements) element *= 1.03;
                 }
               }) == Verdict::kWrongValue;
  }
  EXPECT_GE(noticed, 80);
}

TEST(Isolate, NamesTheJobThatCrashesAndGoesOn) {
  const std::vector<Verdict> verdicts = isolated(3, [](int job) {
    if (job == 1) std::raise(SIGKILL);
    return Verdict{Verdict::kFallsBack, std::to_string(job)};
  });
  ASSERT_EQ(verdicts.size(), 3U);
  EXPECT_EQ(text_of(verdicts[0]), "falls back: 0");
  EXPECT_EQ(verdicts[1].kind, Verdict::kCrashes);
  EXPECT_EQ(text_of(verdicts[2]), "falls back: 2");
}

TEST(Minimise, LeavesOnlyTheNodeAtFault) {
  const auto has_softmax = [](const Graph& graph) {
    return std::ranges::count(graph.nodes, "aten::_softmax.out", &Node::name) > 0;
  };
  for (uint64_t seed = 0, tried = 0; tried < 3; ++seed) {
    if (kind_of(seed) != "attention") continue;
    ++tried;
    const Graph graph = minimise(generate(seed), has_softmax);
    EXPECT_EQ(graph.nodes.size(), 1U) << text_of(graph);
    EXPECT_EQ(graph.calls.size(), 1U);
    EXPECT_EQ(reference_of(graph)[0].refusal, "");
  }
}

TEST(Generate, RepeatsASeed) {
  for (uint64_t seed = 0; seed < 100; seed += 7) EXPECT_EQ(write_file(generate(seed)), write_file(generate(seed)));
}

// Sharing memory and aliasing views change nothing, or the writer is wrong.
TEST(Writer, SpellingsOfAGraphGiveTheSameResults) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Graph graph = generate(seed);
    // A view of state shows its update, and a copy does not.
    graph.spelling.aliases_views = std::ranges::count(graph.values, Value::kState, &Value::role) > 0;
    graph.spelling.reuses_memory = false;
    const std::vector<Outcome> plain = reference_of(graph);
    graph.spelling.aliases_views = graph.spelling.reuses_memory = true;
    EXPECT_FALSE(judge(graph, write_file(graph), plain).fails()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace wick::differential
