#include <limits>
#include <random>

#include "optimizer/tests/differential.h"

namespace wick::optimizer {
namespace {

using test::Array;
using testing::Contains;
using testing::ElementsAre;
using testing::Not;
using enum ScalarType;

constexpr int64_t kOne = 1;
constexpr int64_t kLast = -1;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A node whose result is like `like`.
Operand* call(Graph& graph, const std::string& name, std::vector<Argument> arguments, const Operand* like) {
  arguments.emplace_back(graph.tensor_like(*like));
  return add(graph, "aten::" + name, arguments);
}

Operand* unary(Graph& graph, const std::string& name, Operand* x) { return call(graph, name + ".out", {x}, x); }
Operand* times(Graph& graph, Operand* a, Operand* b) { return call(graph, "mul.out", {a, b}, a); }
Operand* plus(Graph& graph, Operand* a, Operand* b) { return call(graph, "add.out", {a, b, kOne}, a); }
Operand* minus(Graph& graph, Operand* a, Operand* b) { return call(graph, "sub.out", {a, b, kOne}, a); }
Operand* number(Graph& graph, float value) { return constant(graph, Array::of<float>({}, {value})); }
Operand* weights(Graph& graph, const Sizes& sizes, uint32_t seed = 7) {
  return constant(graph, Array::random(kFloat32, sizes, seed));
}

Operand* reduced(Graph& graph, const Operand& x, int64_t dim, ScalarType dtype = kFloat32) {
  Sizes sizes = x.bounds();
  sizes[dim < 0 ? dim + x.rank() : dim] = 1;
  return graph.tensor(dtype, sizes, x.dynamic);
}

Operand* mean(Graph& graph, Operand* x, int64_t dim = kLast) {
  return add(graph, "aten::mean.out", {x, Ints{dim}, true, std::nullopt, reduced(graph, *x, dim)});
}

Operand* square(Graph& graph, Operand* x) { return call(graph, "pow.Tensor_Scalar_out", {x, 2.0}, x); }

// x / sqrt(mean(spread^2) + eps)
Operand* rms_norm(Graph& graph, Operand* x, Operand* spread, int64_t dim = kLast) {
  return times(graph, x,
               unary(graph, "rsqrt", plus(graph, mean(graph, square(graph, spread), dim), number(graph, 1e-3F))));
}

Operand* slice(Graph& graph, Operand* x, int64_t start, int64_t length) {
  return add(graph, "aten::slice_copy.Tensor_out",
             {x, kLast, start, start + length, kOne, graph.tensor(x->dtype, {x->bound(0), length}, x->dynamic)});
}

TEST(FuseNorms, TakesRmsNormWithItsWeight) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kFloat32, {5, 70}, true);
    output(graph, call(graph, "mul.out", {weights(graph, {70}), rms_norm(graph, x, x)}, x));
  });
  EXPECT_THAT(test.operators(), ElementsAre("wick::norm"));
  EXPECT_TRUE(test.agrees());
  EXPECT_TRUE(test.agrees({Array::random(kFloat32, {2, 70}, 1)}));
  EXPECT_TRUE(test.agrees({Array::random(kFloat32, {0, 70}, 1)}));
}

TEST(FuseNorms, TakesLayerNormSpelledOut) {
  for (const bool by_variance : {false, true}) {
    Differential test([&](Graph& graph) {
      Operand* x = input(graph, kFloat32, {3, 33});
      Operand* centered = minus(graph, x, mean(graph, x));
      Operand* variance = by_variance
                              ? add(graph, "aten::var.correction_out", {x, Ints{1}, 0.0, true, reduced(graph, *x, 1)})
                              : mean(graph, times(graph, centered, centered));
      Operand* y =
          call(graph, "div.out", {centered, unary(graph, "sqrt", plus(graph, variance, number(graph, 1e-5F)))}, x);
      output(graph, plus(graph, times(graph, y, weights(graph, {33})), weights(graph, {1, 33}, 8)));
    });
    EXPECT_THAT(test.operators(), ElementsAre("wick::norm"));
    EXPECT_TRUE(test.agrees());
  }
}

TEST(FuseNorms, TakesOtherOrdersAndStatistics) {
  const auto root = [](Graph& graph, Operand* x) { return unary(graph, "rsqrt", plus(graph, x, number(graph, 1))); };
  const std::function<Operand*(Graph&, Operand*)> spellings[] = {
      [&](Graph& graph, Operand* x) {
        return times(graph, times(graph, x, weights(graph, {8})), root(graph, mean(graph, square(graph, x))));
      },
      [&](Graph& graph, Operand* x) {
        Operand* sum =
            add(graph, "aten::sum.IntList_out", {square(graph, x), Ints{1}, true, std::nullopt, reduced(graph, *x, 1)});
        return times(graph, x, root(graph, call(graph, "div.out", {sum, number(graph, 8)}, sum)));
      },
      [&](Graph& graph, Operand* x) {
        Operand* unbiased = add(graph, "aten::var.correction_out", {x, Ints{1}, 1.0, true, reduced(graph, *x, 1)});
        return times(graph, minus(graph, x, mean(graph, x)), root(graph, unbiased));
      },
  };
  for (const auto& spell : spellings) {
    Differential test([&](Graph& graph) { output(graph, spell(graph, input(graph, kFloat32, {8, 8}))); });
    EXPECT_THAT(test.operators(), ElementsAre("wick::norm"));
    EXPECT_TRUE(test.agrees());
  }
}

TEST(FuseNorms, LeavesNearMissesAlone) {
  const std::function<Operand*(Graph&, Operand*)> misses[] = {
      [](Graph& graph, Operand* x) { return rms_norm(graph, x, x, 0); },
      [](Graph& graph, Operand* x) { return rms_norm(graph, x, unary(graph, "tanh", x)); },
      [](Graph& graph, Operand* x) { return rms_norm(graph, x, minus(graph, x, mean(graph, x))); },
  };
  for (const auto& miss : misses) {
    Differential test([&](Graph& graph) { output(graph, miss(graph, input(graph, kFloat32, {8, 8}))); });
    EXPECT_THAT(test.operators(), Not(Contains("wick::norm")));
    EXPECT_TRUE(test.agrees());
  }
}

TEST(FuseNorms, LeavesAWeightForEachRowOutside) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kFloat32, {8, 8});
    output(graph, times(graph, rms_norm(graph, x, x), weights(graph, {8, 1})));
  });
  EXPECT_THAT(test.operators(), ElementsAre("wick::norm", "aten::mul.out"));
  EXPECT_TRUE(test.agrees());
}

TEST(FuseResiduals, KeepsTheSumOnlyIfItIsNeeded) {
  for (const bool needed : {false, true}) {
    Differential test([&](Graph& graph) {
      Operand* a = input(graph, kFloat32, {4, 40}, true);
      Operand* sum = plus(graph, a, input(graph, kFloat32, {4, 40}, true));
      output(graph, add(graph, "aten::native_layer_norm.out",
                        {sum, Ints{40}, weights(graph, {40}), std::nullopt, 1e-5, graph.tensor_like(*sum),
                         reduced(graph, *sum, 1), reduced(graph, *sum, 1)}));
      if (needed) output(graph, sum);
    });
    EXPECT_THAT(test.operators(), ElementsAre("wick::norm"));
    EXPECT_TRUE(test.agrees());
    EXPECT_TRUE(test.agrees({Array::random(kFloat32, {1, 40}, 1), Array::random(kFloat32, {3, 40}, 2)}));
  }
}

TEST(FuseResiduals, LeavesASumThatIsUsedEarlier) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kFloat32, {4, 40});
    Operand* sum = plus(graph, x, x);
    output(graph, unary(graph, "exp", sum));
    output(graph, rms_norm(graph, sum, sum));
  });
  EXPECT_THAT(test.operators(), ElementsAre("aten::add.out", "aten::exp.out", "wick::norm"));
  EXPECT_TRUE(test.agrees());
}

TEST(FuseSafeSoftmax, TakesOnlyZerosForMaskedRows) {
  for (const double filling : {0.0, 1.0}) {
    Differential test([&](Graph& graph) {
      Operand* x = input(graph, kFloat32, {3, 2}, true);
      Operand* softmax = call(graph, "_softmax.out", {x, kLast, false}, x);
      Operand* masked = add(graph, "aten::eq.Scalar_out", {x, -kInfinity, graph.tensor(kBool, x->bounds(), true)});
      Operand* any =
          add(graph, "aten::any.out", {unary(graph, "logical_not", masked), kLast, true, reduced(graph, *x, 1, kBool)});
      Operand* zeros = call(graph, "full_like.out", {softmax, filling, std::nullopt}, x);
      output(graph, call(graph, "where.self_out", {unary(graph, "logical_not", any), zeros, softmax}, x));
    });
    EXPECT_EQ(test.operators() == std::vector<std::string>{"wick::safe_softmax"}, filling == 0);
    EXPECT_TRUE(test.agrees(
        {Array::of<double>({3, 2}, {-kInfinity, -kInfinity, 1, -kInfinity, -kInfinity, std::nan("")}).as(kFloat32)}));
  }
}

TEST(SpellOutChannelNorms, JoinsABatchNormToItsActivation) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kFloat32, {2, 3, 9});
    Operand* variance = constant(graph, Array::of<float>({3}, {1, 2, 3}));
    Operand* y = add(graph, "aten::_native_batch_norm_legit_no_training.out",
                     {x, weights(graph, {3}), weights(graph, {3}, 8), weights(graph, {3}, 9), variance, 0.1, 1e-5,
                      graph.tensor_like(*x), graph.tensor(kFloat32, {0}), graph.tensor(kFloat32, {0})});
    output(graph, unary(graph, "relu", y));
  });
  EXPECT_THAT(test.operators(), ElementsAre("wick::elementwise"));
  EXPECT_TRUE(test.agrees());
}

TEST(SpellOutChannelNorms, JoinsAGroupNormUnlessItsStatisticsAreUsed) {
  for (const bool used : {false, true}) {
    Differential test([&](Graph& graph) {
      Operand* x = input(graph, kFloat32, {2, 6, 9});
      Operand* means = graph.tensor(kFloat32, {2, 3});
      Operand* y = add(graph, "aten::native_group_norm.out",
                       {x, weights(graph, {6}), weights(graph, {6}, 8), int64_t{2}, int64_t{6}, int64_t{9}, int64_t{3},
                        1e-5, graph.tensor_like(*x), means, graph.tensor_like(*means)});
      output(graph, unary(graph, "silu", y));
      if (used) output(graph, means);
    });
    EXPECT_EQ(test.operators().back(), used ? "aten::silu.out" : "wick::elementwise");
    EXPECT_TRUE(test.agrees());
  }
}

TEST(SpellOutChannelNorms, TakesOnlyOneSampleForAnInstanceNorm) {
  for (const Index samples : {1, 2}) {
    Differential test([&](Graph& graph) {
      Operand* x = input(graph, kFloat32, {samples, 4, 30}, true);
      output(graph, add(graph, "aten::_native_batch_norm_legit.no_stats_out",
                        {x, std::nullopt, std::nullopt, true, 0.1, 1e-5, graph.tensor_like(*x),
                         graph.tensor(kFloat32, {4}), graph.tensor(kFloat32, {4})}));
    });
    EXPECT_EQ(test.operators().front() == "wick::group_statistics", samples == 1);
    EXPECT_TRUE(test.agrees({Array::random(kFloat32, {samples, 4, 19}, 1)}));
  }
}

TEST(FuseElementwise, ReadsThroughAnExpansion) {
  for (const Index columns : {30, 1}) {
    Differential test([&](Graph& graph) {
      Operand* wide = add(graph, "aten::expand_copy.out",
                          {input(graph, kFloat32, {6, 1}), Ints{6, 30}, false, graph.tensor(kFloat32, {6, 30})});
      output(graph, times(graph, wide, input(graph, kFloat32, {6, columns})));
    });
    EXPECT_THAT(test.operators(), ElementsAre("wick::elementwise"));
    EXPECT_TRUE(test.agrees());
  }
}

TEST(FuseElementwise, ReadsTheGatesOfAnLstmCellWhereTheyLie) {
  Differential test([](Graph& graph) {
    Operand* gates = input(graph, kFloat32, {3, 80}, true);
    const auto gate = [&](const char* name, int64_t at) {
      return unary(graph, name, slice(graph, gates, 20 * at, 20));
    };
    Operand* kept = times(graph, gate("sigmoid", 1), input(graph, kFloat32, {3, 20}, true));
    Operand* cell = plus(graph, kept, times(graph, gate("sigmoid", 0), gate("tanh", 2)));
    output(graph, cell);
    output(graph, times(graph, gate("sigmoid", 3), unary(graph, "tanh", cell)));
  });
  EXPECT_THAT(test.operators(), ElementsAre("wick::elementwise", "wick::elementwise"));
  EXPECT_TRUE(test.agrees());
  EXPECT_TRUE(test.agrees({Array::random(kFloat32, {2, 80}, 1), Array::random(kFloat32, {1, 20}, 2)}));
}

TEST(FuseElementwise, DoesNotOverwriteWhatItAlsoReadsTransposed) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kFloat32, {50, 50});
    Operand* y = call(graph, "_softmax.out", {x, kLast, false}, x);
    output(graph, plus(graph, y, call(graph, "permute_copy.out", {y, Ints{1, 0}}, x)));
  });
  EXPECT_THAT(test.operators(), ElementsAre("aten::_softmax.out", "wick::elementwise"));
  EXPECT_TRUE(test.agrees());
}

TEST(FuseElementwise, DoesNotOverwriteWhatACallMayBroadcast) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kFloat32, {4, 600}, true);
    Operand* y = call(graph, "_softmax.out", {x, kLast, false}, x);
    output(graph, unary(graph, "exp", plus(graph, y, input(graph, kFloat32, {4, 600}, true))));
  });
  EXPECT_TRUE(test.agrees({Array::random(kFloat32, {1, 600}, 1), Array::random(kFloat32, {4, 600}, 2)}));
}

TEST(FuseElementwise, LetsEqualChainsShareTheirResult) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kFloat32, {6, 30});
    for (const float factor : {2.F, 3.F, 2.F})
      output(graph, unary(graph, "exp", times(graph, x, number(graph, factor))));
  });
  EXPECT_THAT(test.operators(), ElementsAre("wick::elementwise", "wick::elementwise"));
  EXPECT_TRUE(test.agrees());
}

TEST(FuseElementwise, ComputesASmallOperandOnlyOnce) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kFloat32, {6, 30});
    output(graph, times(graph, x, unary(graph, "exp", input(graph, kFloat32, {6, 1}))));
  });
  EXPECT_THAT(test.operators(), ElementsAre("aten::exp.out", "aten::mul.out"));
  EXPECT_TRUE(test.agrees());
}

TEST(FuseElementwise, RoundsAfterEachStepInSixteenBits) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kBFloat16, {100});
    Operand* large = call(graph, "add.Scalar_out", {x, 40.0, kOne}, x);
    output(graph, times(graph, call(graph, "sub.Scalar_out", {large, 40.0, kOne}, x), x));
  });
  EXPECT_THAT(test.operators(), ElementsAre("wick::elementwise"));
  EXPECT_TRUE(test.agrees({}, 0));
}

TEST(FuseElementwise, EndsAChainAtACastToIntegers) {
  Differential test([](Graph& graph) {
    Operand* x = input(graph, kFloat32, {100});
    Operand* scaled = times(graph, x, number(graph, 1000));
    Operand* wrapped = add(graph, "aten::_to_copy.out", {scaled, false, std::nullopt, graph.tensor(kInt8, {100})});
    output(graph, times(graph, x, wrapped));
  });
  EXPECT_THAT(test.operators(), ElementsAre("wick::elementwise", "aten::mul.out"));
  EXPECT_TRUE(test.agrees({}, 0));
}

TEST(FuseElementwise, AppliesAComplexMaskInOnePass) {
  Differential test([](Graph& graph) {
    Operand* spectrum = input(graph, kComplex64, {7, 33});
    Operand* size = input(graph, kFloat32, {7, 33});
    Operand* mask =
        call(graph, "polar.out", {unary(graph, "sigmoid", size), call(graph, "angle.out", {spectrum}, size)}, spectrum);
    output(graph, times(graph, spectrum, mask));
  });
  EXPECT_THAT(test.operators(), ElementsAre("wick::elementwise"));
  EXPECT_TRUE(test.agrees());
}

// They are large enough to exceed each of a program's limits.
TEST(FuseElementwise, RandomGraphsKeepTheirResults) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    Differential test([&](Graph& graph) {
      std::mt19937 random(seed);
      std::vector<Operand*> pool(3 + seed);
      for (Operand*& x : pool) x = input(graph, kFloat32, {3, 190});
      const auto any = [&] { return pool[random() % pool.size()]; };
      for (uint32_t i = 0; i < 8 * seed; ++i) {
        Operand*& a = pool[random() % pool.size()];
        Operand* b = random() % 4 == 0 ? weights(graph, {i % 2 == 0 ? 3 : 1, i % 2 == 0 ? 1 : 190}, i) : any();
        const uint32_t kind = random() % 4;
        a = kind == 0   ? times(graph, a, b)
            : kind == 1 ? unary(graph, "tanh", minus(graph, a, b))
                        : call(graph, kind == 2 ? "maximum.out" : "minimum.out", {a, b}, a);
      }
      Operand* total = pool[0];
      for (Operand* x : pool) total = plus(graph, total, x);
      output(graph, total);
    });
    EXPECT_THAT(test.operators(), Contains("wick::elementwise"));
    EXPECT_TRUE(test.agrees()) << seed;
  }
}

// Windows of random sizes over the last two or three dimensions. Gives the node.
Node* random_pool(Graph& graph, uint32_t seed, bool takes_maxima) {
  std::mt19937 random(seed);
  const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
  const bool is_3d = up_to(2) == 1;
  const bool rounds_up = up_to(2) == 1;
  Sizes in = {2, 3};
  Sizes out = in;
  Ints kernel, stride, padding, dilation;
  for (int left = is_3d ? 3 : 2; left > 0; --left) {
    const int64_t taps = kernel.emplace_back(up_to(4));
    const int64_t step = stride.emplace_back(up_to(3));
    const int64_t margin = padding.emplace_back(up_to(taps / 2 + 1) - 1);
    const int64_t window = (taps - 1) * dilation.emplace_back(takes_maxima ? up_to(2) : 1) + 1;
    const int64_t size = in.emplace_back(window + (left == 1 ? 9 + up_to(60) : up_to(5)));
    const int64_t last = (size + 2 * margin - window + (rounds_up ? step - 1 : 0)) / step;
    out.push_back(last * step - margin >= size ? last : last + 1);
  }
  Operand* x = input(graph, ScalarType::kFloat32, in);
  Operand* y = graph.tensor(ScalarType::kFloat32, out);
  if (!takes_maxima) {
    return add_node(graph, is_3d ? "aten::avg_pool3d.out" : "aten::avg_pool2d.out",
                    {x, kernel, stride, padding, rounds_up, up_to(2) == 1, std::nullopt, y});
  }
  // The logarithm makes half of the pixels NaN in some of the cases.
  if (up_to(4) == 1) x = add(graph, "aten::log.out", {x, graph.tensor_like(*x)});
  return add_node(graph, is_3d ? "aten::max_pool3d_with_indices.out" : "aten::max_pool2d_with_indices.out",
                  {x, kernel, stride, padding, dilation, rounds_up, y, graph.tensor(ScalarType::kInt64, out)});
}

TEST(FusePools, RandomWindowsAgree) {
  for (uint32_t seed = 0; seed < 80; ++seed) {
    Differential test([&](Graph& graph) { output(graph, random_pool(graph, seed, seed % 2 == 0)->out()); });
    EXPECT_THAT(test.operators(), ::testing::Contains("wick::pool")) << seed;
    EXPECT_TRUE(test.agrees()) << seed;
  }
}

TEST(FusePools, LeavesOneWhoseIndicesAreUsed) {
  Differential test([](Graph& graph) {
    for (Operand* result : random_pool(graph, 1, true)->outputs) output(graph, result);
  });
  EXPECT_THAT(test.operators(), ::testing::Not(::testing::Contains("wick::pool")));
  EXPECT_TRUE(test.agrees());
}

}  // namespace
}  // namespace wick::optimizer
