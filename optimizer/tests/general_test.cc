// What the general passes remove, and what they must leave.
#include "optimizer/tests/differential.h"

namespace wick::optimizer {
namespace {

using test::Array;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr ScalarType kFloat = ScalarType::kFloat32;
constexpr ScalarType kLong = ScalarType::kInt64;

Operand* permute(Graph& graph, Operand* x, const Ints& dims) {
  Sizes sizes;
  for (const int64_t dim : dims) sizes.push_back(x->bound(static_cast<int>(dim)));
  return add(graph, "aten::permute_copy.out", {x, dims, graph.tensor(x->dtype, sizes, x->dynamic)});
}

// An operator that no pass fuses or replaces.
Operand* flip(Graph& graph, Operand* x) { return add(graph, "aten::flip.out", {x, Ints{0}, graph.tensor_like(*x)}); }

TEST(Simplify, DropsPermutationsThatCancel) {
  Differential test([](Graph& graph) {
    output(graph, permute(graph, permute(graph, input(graph, kFloat, {2, 3, 4}, true), {1, 2, 0}), {2, 0, 1}));
  });
  EXPECT_THAT(test.operators(), IsEmpty());
  EXPECT_TRUE(test.agrees({Array::random(kFloat, {2, 2, 3}, 1)}));
}

TEST(Simplify, KeepsAPermutationThatOnlyLooksLikeNoneAtEqualSizes) {
  Differential test([](Graph& graph) { output(graph, permute(graph, input(graph, kFloat, {4, 4}), {1, 0})); });
  EXPECT_THAT(test.operators(), SizeIs(1));
  EXPECT_TRUE(test.agrees());
}

TEST(Simplify, JoinsClampsWithAnUpperBoundBelowEverything) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kFloat, {8});
    x = add(graph, "aten::clamp.out", {x, 0.0, std::nullopt, graph.tensor_like(*x)});
    output(graph, add(graph, "aten::clamp.out", {x, std::nullopt, double{-INFINITY}, graph.tensor_like(*x)}));
  });
  EXPECT_TRUE(test.agrees());
}

TEST(Simplify, DropsAResizeToTheSameSize) {
  Differential test([](Graph& graph) {
    Operand* x = flip(graph, input(graph, kFloat, {1, 2, 3, 4}));
    output(graph,
           add(graph, "aten::upsample_bilinear2d.vec_out", {x, Ints{3, 4}, true, std::nullopt, graph.tensor_like(*x)}));
  });
  EXPECT_THAT(test.operators(), ElementsAre("aten::flip.out"));
  EXPECT_TRUE(test.agrees());
}

// x[:, rows, columns], for rows of the given sizes.
size_t steps_to_index(const Sizes& row_sizes, const Sizes& result) {
  Differential test([&](Graph& graph) {
    Operand* rows = constant(graph, Array::of<int64_t>(row_sizes, {0, -1, 1, 1}));
    Operand* columns = constant(graph, Array::of<int64_t>({4}, {2, 2, -3, 1}));
    const std::vector<Operand*> indices = {nullptr, rows, columns};
    output(graph, add(graph, "aten::index.Tensor_out",
                      {input(graph, kFloat, {2, 3, 3}), indices, graph.tensor(kFloat, result)}));
  });
  EXPECT_TRUE(test.agrees());
  return test.operators().size();
}

TEST(SplitIndices, ReadsAGridInTwoStepsButLeavesAListOfPoints) {
  EXPECT_EQ(steps_to_index({4, 1}, {2, 4, 4}), 2U);
  EXPECT_EQ(steps_to_index({4}, {2, 4}), 1U);
}

// Of shape [2, 3, 1], with one place named twice.
Operand* row_numbers(Graph& graph) { return constant(graph, Array::of<int64_t>({2, 3, 1}, {3, 0, 3, 2, 0, 1})); }

Operand* expand(Graph& graph, Operand* x, const Sizes& sizes) {
  return add(graph, "aten::expand_copy.out", {x, Ints{-1, -1, sizes[2]}, false, graph.tensor(x->dtype, sizes)});
}

Operand* gather(Graph& graph, Operand* x, int64_t dim, Operand* index) {
  return add(graph, "aten::gather.out", {x, dim, index, false, graph.tensor(x->dtype, index->bounds())});
}

TEST(FuseExpandedIndices, GathersAndScattersWholeRows) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kFloat, {2, 4, 21});
    Operand* src = input(graph, kFloat, {2, 3, 20});
    Operand* index = expand(graph, row_numbers(graph), {2, 3, 19});
    const int64_t dim = 1;
    output(graph, gather(graph, x, dim, index));
    output(graph, gather(graph, x, -1, index));
    for (const char* name : {"aten::scatter.src_out", "aten::scatter_add.out"})
      output(graph, add(graph, name, {x, dim, index, src, graph.tensor_like(*x)}));
    output(graph, add(graph, "aten::scatter_reduce.two_out",
                      {x, dim, index, src, std::string("mean"), false, graph.tensor_like(*x)}));
  });
  EXPECT_THAT(test.operators(), testing::AllOf(SizeIs(5), testing::Each("wick::gather")));
  EXPECT_TRUE(test.agrees());
}

std::vector<std::string> operators_to_gather_repeated(const Ints& counts, const Sizes& sizes) {
  Differential test([&](Graph& graph) {
    Operand* index = add(graph, "aten::repeat.out", {row_numbers(graph), counts, graph.tensor(kLong, sizes)});
    output(graph, gather(graph, input(graph, kFloat, {2, 4, 5}), 1, index));
  });
  EXPECT_TRUE(test.agrees());
  return test.operators();
}

TEST(FuseExpandedIndices, TakesARepetitionOnlyIfItIsAnExpansion) {
  EXPECT_THAT(operators_to_gather_repeated({1, 1, 5}, {2, 3, 5}), ElementsAre("wick::gather"));
  EXPECT_THAT(operators_to_gather_repeated({1, 2, 5}, {2, 6, 5}), ElementsAre("aten::gather.out"));
}

TEST(FoldConstants, ComputesAtLoadWhatNoInputReaches) {
  Differential test([](Graph& graph) {
    Operand* ramp = add(graph, "aten::arange.out", {int64_t{6}, graph.tensor(kFloat, {6})});
    output(graph, flip(graph, ramp));
  });
  EXPECT_THAT(test.operators(), IsEmpty());
  EXPECT_TRUE(test.agrees());
}

TEST(FoldConstants, LeavesRandomNumbersToEachCall) {
  Differential test([](Graph& graph) {
    for (int i = 0; i < 2; ++i) output(graph, add(graph, "aten::rand.out", {Ints{5}, graph.tensor(kFloat, {5})}));
  });
  EXPECT_THAT(test.operators(), ElementsAre("aten::rand.out", "aten::rand.out"));
  EXPECT_TRUE(test.agrees());
  EXPECT_TRUE(test.agrees());
}

TEST(ShareResults, ComputesEqualCallsOnce) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kFloat, {3, 2});
    output(graph, flip(graph, x));
    output(graph, flip(graph, x));
  });
  EXPECT_THAT(test.operators(), SizeIs(1));
  EXPECT_TRUE(test.agrees());
}

TEST(ShareResults, ComputesAgainAfterAnUpdate) {
  Differential test([](Graph& graph) {
    Operand* total = state(graph, kFloat, {3});
    output(graph, flip(graph, total));
    add(graph, "aten::add_.Tensor", {total, input(graph, kFloat, {3}), int64_t{1}});
    output(graph, flip(graph, total));
  });
  EXPECT_THAT(test.operators(), SizeIs(3));
  EXPECT_TRUE(test.agrees());
  EXPECT_TRUE(test.agrees());
}

void update_cache(Graph& graph, bool read_old_values) {
  Operand* cache = state(graph, kFloat, {10, 4});
  Operand* at = input(graph, kLong, {1});
  Operand* row = input(graph, kFloat, {1, 4});
  Operand* changed = add(graph, "aten::index_put.out", {cache, std::vector{at}, row, false, graph.tensor_like(*cache)});
  output(graph, flip(graph, read_old_values ? cache : changed));
  add(graph, "aten::copy_", {cache, changed, false});
}

TEST(UpdateInPlace, WritesOneRowOfACache) {
  Differential test([](Graph& graph) { update_cache(graph, false); });
  EXPECT_THAT(test.operators(), ElementsAre("aten::index_put.out", "aten::flip.out"));
  for (int64_t at : {3, 7, 3}) EXPECT_TRUE(test.agrees({Array::of<int64_t>({1}, {at})}));
}

TEST(UpdateInPlace, CopiesTheOldValuesIfTheyAreStillRead) {
  Differential test([](Graph& graph) { update_cache(graph, true); });
  EXPECT_THAT(test.operators(), ElementsAre("aten::clone.out", "aten::index_put.out", "aten::flip.out"));
  for (int64_t at : {3, 7, 3}) EXPECT_TRUE(test.agrees({Array::of<int64_t>({1}, {at})}));
}

TEST(MakeViews, NeedsNoInstructionForRowsThatLieSideBySide) {
  for (const int64_t dim : {0, 1}) {
    Differential test([&](Graph& graph) {
      Operand* part = graph.tensor(kFloat, dim == 0 ? Sizes{4, 8} : Sizes{8, 4});
      add(graph, "aten::slice_copy.Tensor_out",
          {input(graph, kFloat, {8, 8}), dim, int64_t{4}, std::nullopt, int64_t{1}, part});
      output(graph, flip(graph, part));
    });
    EXPECT_THAT(test.operators(), SizeIs(dim == 0 ? 1 : 2));
    EXPECT_TRUE(test.agrees());
  }
}

}  // namespace
}  // namespace wick::optimizer
