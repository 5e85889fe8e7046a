// Builds graphs as the exporter writes them, and compares the fused operators with them.
#include "kernels/simd/every_level.h"
#include "optimizer/tests/differential.h"

namespace wick::optimizer {
namespace {

using enum ScalarType;
using test::Array;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Items = std::vector<Operand*>;

constexpr Index kRows = 2;

struct Framing {
  Index length = 32;
  Index hop = 8;
  bool dynamic = false;
  bool windowed = true;
  bool transposed = true;
};

// Appends nodes whose outputs are all dynamic or all static.
struct Builder {
  Operand* op(std::string_view name, std::vector<Argument> arguments, ScalarType dtype, const Sizes& sizes) const {
    arguments.emplace_back(graph.tensor(dtype, sizes, framing.dynamic));
    return add(graph, name, arguments);
  }
  Operand* unary(std::string_view name, Operand* x) const { return op(name, {x}, x->dtype, x->bounds()); }
  Operand* scalar(int64_t value) const { return constant(graph, Array::of<int64_t>({}, {value})); }
  Operand* weights() const {
    std::vector<float> values(framing.length);
    for (Index i = 0; i < framing.length; ++i) values[i] = 0.5F + 0.1F * static_cast<float>(i * i % 7);
    return constant(graph, Array::of<float>({framing.length}, values));
  }
  Operand* windowed(Operand* x) const {
    return framing.windowed ? op("aten::mul.out", {x, weights()}, kFloat32, x->bounds()) : x;
  }
  Operand* transposed(Operand* x) const {
    return op("aten::permute_copy.out", {x, Ints{0, 2, 1}}, x->dtype, {kRows, x->bound(2), x->bound(1)});
  }
  Operand* view(Operand* x, const Items& shape, const Sizes& bounds) const {
    return op(kView, {x, shape}, x->dtype, bounds);
  }
  Operand* arange(int64_t start, Operand* end, Index count) const {
    return op("aten::arange.start_out", {start, end, int64_t{1}}, kInt64, {count});
  }
  Operand* number(int64_t value) const { return graph.operand(value); }
  // factor * x.size(dim) + offset, computed at run time if the graph is dynamic.
  Operand* size(Operand* x, int dim, int64_t factor, int64_t offset) const {
    if (!framing.dynamic) return number(factor * x->bound(dim) + offset);
    const auto result = [&] { return graph.copy_of({.kind = Kind::kInt, .literal = Value(Scalar(0))}); };
    Operand* n = add(graph, "aten::sym_size.int", {x, int64_t{dim}, result()});
    n = add(graph, "executorch_prim::mul.Scalar", {n, factor, result()});
    return add(graph, "executorch_prim::add.Scalar", {n, offset, result()});
  }

  Graph& graph;
  Framing framing;
};

struct Stft {
  enum Tail { kNothing, kParts, kAbs, kAbsSquared, kAbsCubed, kSumOverBins };

  void operator()(Graph& graph) const {
    const Builder b{graph, framing};
    Operand* x = input(graph, kFloat32, {kRows, samples}, framing.dynamic);
    if (pads) x = b.op("aten::constant_pad_nd.out", {x, Ints{5, 40}, 0.25}, kFloat32, {kRows, samples + 45});
    if (reflects) x = reflected(b, x, graph.inputs[0]);
    const Index count = (x->bound(1) - framing.length) / framing.hop + 1;
    x = b.op("aten::unfold_copy.out", {x, int64_t{-1}, int64_t{framing.length}, int64_t{framing.hop}}, kFloat32,
             {kRows, count, framing.length});
    const Index bins = onesided ? framing.length / 2 + 1 : framing.length;
    x = b.op("aten::_fft_r2c.out", {b.windowed(x), Ints{2}, int64_t{1}, onesided}, kComplex64, {kRows, count, bins});
    if (drops_last) {
      x = b.op("aten::slice_copy.Tensor_out", {x, int64_t{1}, int64_t{0}, int64_t{-1}, int64_t{1}}, kComplex64,
               {kRows, count - 1, bins});
    }
    output(graph, finished(b, framing.transposed ? b.transposed(x) : x));
  }

  // As in an exported graph, sizes are computed from that of the method's input.
  Operand* reflected(const Builder& b, Operand* x, Operand* source) const {
    const auto size_plus = [&, padding = x->bound(1) - samples](Index more) {
      return b.size(source, 1, 1, padding + more);
    };
    const Index half = framing.length / 2;
    const Index total = x->bound(1) + 2 * half;
    Operand* last = size_plus(-1);
    Operand* places = b.arange(-half, size_plus(half), total);
    for (Operand* mirror : {last, mirrors_differ ? size_plus(-2) : last}) {
      Operand* held = add(b.graph, "aten::scalar_tensor.out", {mirror, b.graph.tensor(kInt64, {})});
      places = b.op("aten::sub.out", {held, b.unary("aten::abs.out", places), int64_t{1}}, kInt64, {total});
    }
    Operand* padded_size = size_plus(2 * half);
    x = b.view(x, {b.number(1), b.number(kRows), size_plus(0)}, {1, kRows, x->bound(1)});
    x = b.op("aten::index.Tensor_out", {x, Items{nullptr, nullptr, places}}, kFloat32, {1, kRows, total});
    return b.view(x, {b.number(kRows), padded_size}, {kRows, total});
  }

  Operand* finished(const Builder& b, Operand* x) const {
    const auto power = [&](Operand* base, int64_t exponent) {
      return b.op("aten::pow.Tensor_Scalar_out", {base, exponent}, kFloat32, base->bounds());
    };
    if (tail == kNothing) return x;
    if (tail == kParts || tail == kSumOverBins) {
      Operand* parts = b.op("aten::view_as_real_copy.out", {x}, kFloat32, {kRows, x->bound(1), x->bound(2), 2});
      return b.op("aten::sum.IntList_out", {power(parts, 2), Ints{tail == kParts ? -1 : 1}, false, std::nullopt},
                  kFloat32, tail == kParts ? x->bounds() : Sizes{kRows, x->bound(2), 2});
    }
    x = b.op("aten::abs.out", {x}, kFloat32, x->bounds());
    return tail == kAbs ? x : power(x, tail == kAbsSquared ? 2 : 3);
  }

  Framing framing;
  Index samples = 400;
  bool pads = false;
  bool reflects = false;
  bool drops_last = false;
  Tail tail = kNothing;
  bool onesided = true;
  bool mirrors_differ = false;
};

struct Istft {
  enum Places { kUnfolded, kOuterSum };
  enum Envelope { kNone, kWhole, kUnrolled };

  void operator()(Graph& graph) const {
    const Builder b{graph, framing};
    const Index bins = framing.length / 2 + 1;
    Operand* z = input(graph, kComplex64, framing.transposed ? Sizes{kRows, bins, count} : Sizes{kRows, count, bins},
                       framing.dynamic);
    const int dim = framing.transposed ? 2 : 1;
    const Counts counts{b.size(z, dim, 1, 0), b.size(z, dim, framing.length, 0),
                        b.size(z, dim, framing.hop, framing.length - framing.hop)};
    Operand* frames = b.op("aten::_fft_c2r.out",
                           {framing.transposed ? b.transposed(z) : z, Ints{2}, int64_t{1}, int64_t{framing.length}},
                           kFloat32, {kRows, count, framing.length});
    Operand* y = sliced(b, overlap_add(b, counts, b.windowed(frames), sample_step), 3);
    if (envelope != kNone) {
      Operand* repeated = b.op("aten::expand_copy.out",
                               {b.weights(), Items{b.number(1), counts.frames, b.number(framing.length)}, false},
                               kFloat32, {1, count, framing.length});
      Operand* sum = envelope == kWhole ? overlap_add(b, counts, repeated, 1) : unrolled(b, counts, repeated);
      y = b.op("aten::div.out", {y, sliced(b, sum, 3 + envelope_shift)}, kFloat32, y->bounds());
    }
    output(graph, y);
  }

  struct Counts {
    Operand* frames;
    Operand* addends;
    Operand* samples;
  };

  Index total() const { return (count - 1) * framing.hop + framing.length; }

  Operand* start_of_sum(const Builder& b, const Counts& counts, Index rows) const {
    return b.op("aten::full.out", {Items{b.number(rows), counts.samples}, base}, kFloat32, {rows, total()});
  }

  Operand* frame_starts(const Builder& b, const Counts& counts) const {
    return b.op("aten::mul.out", {b.arange(0, counts.frames, count), b.scalar(framing.hop)}, kInt64, {count});
  }

  Operand* overlap_add(const Builder& b, const Counts& counts, Operand* frames, int64_t step) const {
    const Index length = framing.length;
    Operand* grid = nullptr;
    if (places == kUnfolded) {
      grid = b.op("aten::unfold_copy.out",
                  {b.arange(0, counts.samples, total()), int64_t{0}, int64_t{length}, int64_t{framing.hop}}, kInt64,
                  {count, length});
    } else {
      Operand* column = b.op("aten::unsqueeze_copy.out", {frame_starts(b, counts), int64_t{1}}, kInt64, {count, 1});
      Operand* row = add(b.graph, "aten::arange.start_out",
                         {int64_t{0}, int64_t{length}, int64_t{1}, b.graph.tensor(kInt64, {length})});
      row = add(b.graph, "aten::mul.out", {row, b.scalar(step), b.graph.tensor_like(*row)});
      grid = b.op("aten::add.out", {column, row, int64_t{1}}, kInt64, {count, length});
    }
    const Index rows = frames->bound(0);
    return b.op("aten::index_put.out",
                {start_of_sum(b, counts, rows), Items{nullptr, b.view(grid, {counts.addends}, {count * length})},
                 b.view(frames, {b.number(rows), counts.addends}, {rows, count * length}), accumulates},
                kFloat32, {rows, total()});
  }

  Operand* unrolled(const Builder& b, const Counts& counts, Operand* frames) const {
    Operand* sum = start_of_sum(b, counts, 1);
    for (int64_t sample = framing.length - 1; sample >= 0; --sample) {
      Operand* at = b.op("aten::add.out", {frame_starts(b, counts), b.scalar(sample), int64_t{1}}, kInt64, {count});
      Operand* values = b.op("aten::select_copy.int_out", {frames, int64_t{-1}, sample}, kFloat32, {1, count});
      sum = b.op("aten::index_put.out", {sum, Items{nullptr, at}, values, true}, kFloat32, sum->bounds());
    }
    return sum;
  }

  Operand* sliced(const Builder& b, Operand* x, int64_t start) const {
    if (!slices) return x;
    return b.op("aten::slice_copy.Tensor_out", {x, int64_t{1}, start, start - 20, int64_t{1}}, kFloat32,
                {x->bound(0), total() - 20});
  }

  Framing framing;
  Index count = 150;
  Places places = kUnfolded;
  Envelope envelope = kWhole;
  bool slices = true;
  bool accumulates = true;
  double base = 0;
  int64_t sample_step = 1;
  int64_t envelope_shift = 0;
};

// Even, odd and prime lengths, and hops that do and do not divide them.
Framing framing_number(int number) {
  constexpr Index kShapes[][2] = {{32, 8}, {50, 16}, {21, 21}, {67, 5}, {134, 33}, {3, 1}, {64, 1}};
  return {kShapes[number % 7][0], kShapes[number % 7][1], number % 2 == 1, number % 5 != 0, number % 3 != 0};
}

std::vector<std::string> tensor_operators(const Differential& test) {
  std::vector<std::string> names = test.operators();
  std::erase_if(names, [](const std::string& name) {
    return name.ends_with(".Scalar") || name.ends_with(".int") || name == kView;
  });
  return names;
}

WICK_SIMD_SUITE(Audio);

TEST_P(Audio, FusesEveryFormOfStft) {
  for (int number = 0; number < 48; ++number) {
    SCOPED_TRACE(number);
    const Stft stft{.framing = framing_number(number),
                    .pads = (number & 2) != 0,
                    .reflects = (number & 4) != 0,
                    .drops_last = number % 11 < 3,
                    .tail = static_cast<Stft::Tail>(number / 8 % 4)};
    Differential test(stft);
    EXPECT_THAT(tensor_operators(test), ElementsAre("wick::stft"));
    EXPECT_TRUE(test.agrees());
    if (stft.framing.dynamic) {
      EXPECT_TRUE(test.agrees({Array::random(kFloat32, {kRows, 171}, 1)}));
    }
  }
}

TEST_P(Audio, FusesEveryFormOfIstft) {
  for (int number = 0; number < 42; ++number) {
    SCOPED_TRACE(number);
    const Istft istft{.framing = framing_number(number),
                      .places = (number & 2) != 0 ? Istft::kUnfolded : Istft::kOuterSum,
                      .envelope = static_cast<Istft::Envelope>(number / 4 % 3),
                      .slices = number % 11 > 2};
    Differential test(istft);
    EXPECT_THAT(tensor_operators(test), ElementsAre("wick::istft"));
    EXPECT_TRUE(test.agrees());
    if (!istft.framing.dynamic) continue;
    const Index bins = istft.framing.length / 2 + 1;
    for (const Index count : {1, 19}) {
      EXPECT_TRUE(test.agrees({Array::random(
          kComplex64, istft.framing.transposed ? Sizes{kRows, bins, count} : Sizes{kRows, count, bins}, 1)}));
    }
  }
}

TEST_P(Audio, MagnitudesDoNotOverflowOrVanish) {
  Differential test([](Graph& graph) {
    Stft{.samples = 64, .tail = Stft::kAbs}(graph);
    output(graph, Builder{graph}.unary("aten::log.out", graph.outputs[0]));
  });
  for (const float scale : {1e30F, 1e-30F}) {
    std::vector<float> samples = Array::random(kFloat32, {kRows, 64}, 1).values<float>();
    for (float& sample : samples) sample *= scale;
    EXPECT_TRUE(test.agrees({Array::of<float>({kRows, 64}, samples)}));
  }
}

TEST(AudioPasses, LeaveAloneWhatOnlyAlmostMatches) {
  const struct {
    std::function<void(Graph&)> build;
    const char* stays;
  } cases[] = {
      {Stft{.onesided = false}, "aten::_fft_r2c.out"},
      {Stft{.reflects = true, .mirrors_differ = true}, "aten::index.Tensor_out"},
      {Stft{.framing = {26, 2}, .samples = 7, .reflects = true}, "aten::index.Tensor_out"},
      {Istft{.accumulates = false}, "aten::_fft_c2r.out"},
      {Istft{.base = 1}, "aten::_fft_c2r.out"},
      {Istft{.places = Istft::kOuterSum, .sample_step = 0}, "aten::_fft_c2r.out"},
      {Istft{.framing = {8, 12}, .envelope = Istft::kNone}, "aten::_fft_c2r.out"},
  };
  for (const auto& [build, stays] : cases) {
    Differential test(build);
    EXPECT_THAT(test.operators(), Contains(stays));
    EXPECT_TRUE(test.agrees()) << stays;
  }
}

TEST(AudioPasses, StopAtTheFirstNodeThatDoesNotMatch) {
  const std::function<void(Graph&)> builds[] = {Stft{.tail = Stft::kAbsCubed}, Stft{.tail = Stft::kSumOverBins},
                                                Istft{.envelope_shift = 1}};
  for (const auto& build : builds) {
    Differential test(build);
    EXPECT_THAT(test.operators(), Not(Contains(HasSubstr("_fft_"))));
    EXPECT_THAT(test.operators().back(), Not(HasSubstr("stft")));
    EXPECT_TRUE(test.agrees());
  }
}

}  // namespace
}  // namespace wick::optimizer
