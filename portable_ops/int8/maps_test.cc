// The layers without weights or windows, and the recurrent ones, against their meaning in real numbers.
#include <cmath>
#include <random>

#include "test/support/call.h"

namespace wick::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum ScalarType;
using Reals = std::vector<double>;

template <class T>
Array draw(const Sizes& sizes, std::mt19937& random, int most = 127) {
  std::vector<T> values(Array(kInt8, sizes).tensor().numel());
  for (T& value : values) value = static_cast<T>(std::uniform_int_distribution(-most - 1, most)(random));
  return Array::of<T>(sizes, values);
}

double code_of(double value) { return std::clamp(std::floor(value + 0.5), -128.0, 127.0); }

TEST(Int8Maps, SumsAndProductsBroadcast) {
  std::mt19937 random(0);
  for (int round = 0; round < 50; ++round) {
    const Array a = draw<int8_t>({3, 1, 5}, random).as(kInt8, {2, 0, 1});
    const Array b = draw<int8_t>({4, 1}, random);
    const Ints zero = draw<int8_t>({3}, random).values<int64_t>();
    const Ints factors = draw<int16_t>({2}, random, INT16_MAX).values<int64_t>();
    const Array sum(kInt8, {3, 4, 5});
    const Array product(kInt8, {3, 4, 5}, {1, 2, 0});
    ASSERT_TRUE(call("wick_int8::broadcast_add.out",
                     {a, b, zero[0], factors[0], zero[1], factors[1], 16, zero[2], -128, 127, sum}));
    ASSERT_TRUE(call("wick_int8::mul.out",
                     {a, b, zero[0], zero[1], factors[0] * 65536, 37 - round % 6, zero[2], -128, 127, product}));
    Reals sums;
    Reals products;
    for (int i = 0; i < 60; ++i) {
      const double x = a.values<double>()[i / 20 * 5 + i % 5] - zero[0];
      const double y = b.values<double>()[i / 5 % 4] - zero[1];
      sums.push_back(code_of((x * factors[0] + y * factors[1]) / 65536 + zero[2]));
      products.push_back(code_of(std::ldexp(x * y * factors[0], round % 6 - 21) + zero[2]));
    }
    ASSERT_EQ(sum.values<double>(), sums);
    ASSERT_EQ(product.values<double>(), products);
  }
}

TEST(Int8Maps, ATableStartsAtTheLowestCode) {
  std::vector<uint8_t> entries(256);
  for (int i = 0; i < 256; ++i) entries[i] = static_cast<uint8_t>(255 - i);
  const Array table = Array::of<uint8_t>({256}, entries);
  const Array out(kUInt8, {3});
  ASSERT_TRUE(call("wick_int8::lookup.out", {Array::of<int8_t>({3}, {-128, 0, 127}), table, out}));
  EXPECT_THAT(out.values<int>(), ElementsAre(255, 127, 0));
  ASSERT_TRUE(call("wick_int8::lookup.out", {Array::of<uint8_t>({3}, {0, 1, 255}), table, out}));
  EXPECT_THAT(out.values<int>(), ElementsAre(255, 254, 0));
  EXPECT_THAT(refusal("wick_int8::lookup.out", {out, out, out}), HasSubstr("must be [256]"));
}

TEST(Int8Maps, SoftmaxSpansZeroToOne) {
  constexpr double kScale = 0.05;
  std::vector<int16_t> powers(256);
  for (int d = 0; d < 256; ++d) powers[d] = static_cast<int16_t>(std::lround(32767 * std::exp(-kScale * d)));
  std::mt19937 random(0);
  for (const Index length : {1, 2, 13, 300}) {
    const Array x = draw<int8_t>({length}, random);
    double total = 0;
    for (const double code : x.values<double>()) total += std::exp(kScale * code);
    for (const auto& [dtype, codes] : {std::pair(kInt8, 256.0), std::pair(kInt16, 65536.0)}) {
      const Array out(dtype, {length});
      ASSERT_TRUE(call("wick_int8::softmax.out", {x, Array::of<int16_t>({256}, powers), dtype, out}));
      for (Index i = 0; i < length; ++i) {
        EXPECT_NEAR(out.values<double>()[i] / codes + 0.5, std::exp(kScale * x.values<double>()[i]) / total,
                    1 / codes + 1e-4);
      }
    }
  }
}

TEST(Int8Maps, ResamplingInterpolatesWithinTheImage) {
  const Array x = Array::of<int8_t>({1, 2, 2, 1}, {-128, 0, 100, 127});
  const Array out(kInt8, {1, 2, 3, 1});
  const Array rows = Array::of<int32_t>({2}, {2048, 512});
  ASSERT_TRUE(call("wick_int8::resample.out", {x, rows, Array::of<int32_t>({3}, {0, 1024, 2048}), out}));
  EXPECT_THAT(out.values<int>(), ElementsAre(100, 114, 127, -71, -20, 32));
  EXPECT_THAT(refusal("wick_int8::resample.out", {x, rows, Array::of<int32_t>({3}, {0, 0, 2049}), out}),
              HasSubstr("the position 2049 lies outside 2 pixels"));
}

// Two directions of one sequence. A unit of the input's sums is worth 2^-13, and one of the hidden weights 2^-8.
struct Layer {
  static constexpr Index kSteps = 7;
  static constexpr Index kInputs = 6;
  static constexpr Index kWidth = 19;
  static constexpr int kBits = 14;

  Layer(Index gates, std::mt19937& random)
      : rows(gates * kWidth),
        x(draw<int8_t>({1, kSteps, kInputs}, random)),
        hidden(draw<int16_t>({2, 1, kWidth}, random, INT16_MAX)),
        memory(draw<int16_t>({2, 1, kWidth}, random, 2048)),
        of_input(draw<int8_t>({2 * rows, kInputs}, random)),
        of_hidden(draw<int8_t>({2 * rows, kWidth}, random)) {}

  Array scalings(int32_t bias, int32_t shift) const {
    std::vector<int32_t> numbers;
    for (Index row = 0; row < 2 * rows; ++row) numbers.insert(numbers.end(), {bias, 1 << 30, shift});
    return Array::of<int32_t>({2 * rows, 3}, numbers);
  }

  // The hidden state of each step, as the operator lays it out.
  Reals in_real_numbers() const {
    const auto sigmoid = [](double gate) { return 1 / (1 + std::exp(-gate)); };
    const Reals codes = x.values<double>(), u = of_input.values<double>(), v = of_hidden.values<double>();
    Reals outputs(kSteps * 2 * kWidth);
    for (Index direction = 0; direction < 2; ++direction) {
      Reals h(kWidth), c(kWidth);
      for (Index i = 0; i < kWidth; ++i) {
        h[i] = std::ldexp(hidden.values<double>()[direction * kWidth + i], -kBits);
        c[i] = memory.values<double>()[direction * kWidth + i] / 2048;
      }
      for (Index step = 0; step < kSteps; ++step) {
        const Index at = direction == 0 ? step : kSteps - 1 - step;
        Reals a(rows, 1000 * 0x1p-13), b(rows, -20 * 0x1p-14);
        for (Index row = 0; row < rows; ++row) {
          const Index stored = direction * rows + row;
          for (Index i = 0; i < kInputs; ++i)
            a[row] += (codes[at * kInputs + i] - 5) * u[stored * kInputs + i] * 0x1p-13;
          for (Index i = 0; i < kWidth; ++i) b[row] += h[i] * v[stored * kWidth + i] * 0x1p-8;
        }
        for (Index i = 0; i < kWidth; ++i) {
          const auto gate = [&](Index which) { return a[which * kWidth + i] + b[which * kWidth + i]; };
          if (rows == 3 * kWidth) {
            const double candidate = std::tanh(a[2 * kWidth + i] + sigmoid(gate(0)) * b[2 * kWidth + i]);
            h[i] = candidate + sigmoid(gate(1)) * (h[i] - candidate);
          } else {
            c[i] = sigmoid(gate(1)) * c[i] + sigmoid(gate(0)) * std::tanh(gate(2));
            h[i] = sigmoid(gate(3)) * std::tanh(c[i]);
          }
          outputs[(at * 2 + direction) * kWidth + i] = h[i];
        }
      }
    }
    return outputs;
  }

  Index rows;
  Array x, hidden, memory, of_input, of_hidden;
};

TEST(Int8Recurrent, StateFollowsRealNumbersToAThousandth) {
  std::mt19937 random(0);
  for (const Index gates : {3, 4, 3, 4}) {
    const Layer layer(gates, random);
    const Array out(kInt8, {1, Layer::kSteps, 2 * Layer::kWidth});
    const Array last(kInt16, {2, 1, Layer::kWidth});
    std::vector<Argument> arguments{layer.x,
                                    layer.hidden,
                                    Layer::kBits,
                                    layer.of_input,
                                    layer.scalings(1000, 31),
                                    layer.of_hidden,
                                    layer.scalings(-20, 32),
                                    5,
                                    1 << 30,
                                    38,
                                    0,
                                    out,
                                    last};
    if (gates == 4) {
      arguments.insert(arguments.begin() + 3, {layer.memory, 11});
      arguments.emplace_back(Array(kInt16, last.sizes()));
    }
    const char* const name = gates == 3 ? "wick_int8::gru.out" : "wick_int8::lstm.out";
    ASSERT_TRUE(call(name, arguments));
    const Reals wanted = layer.in_real_numbers();
    EXPECT_THAT(out.values<double>(),
                ::testing::Pointwise(::testing::Truly([](const auto& pair) {
                                       return std::abs(std::get<0>(pair) - 64 * std::get<1>(pair)) < 0.6;
                                     }),
                                     wanted));
    for (Index i = 0; i < 2 * Layer::kWidth; ++i) {
      const Index at = i < Layer::kWidth ? Layer::kSteps - 1 : 0;
      EXPECT_NEAR(std::ldexp(last.values<double>()[i], -Layer::kBits), wanted[at * 2 * Layer::kWidth + i], 1e-3);
    }
    arguments[1] = Array(kInt16, {2, 2, Layer::kWidth});
    EXPECT_THAT(refusal(name, arguments), HasSubstr("does not fit the input"));
  }
}

}  // namespace
}  // namespace wick::test
