// The rates of the elementwise interpreter, the moves and the loops along an axis, on one thread. Items are elements.
#include <benchmark/benchmark.h>

#include <cmath>
#include <vector>

#include "kernels/elementwise/program.h"
#include "kernels/moves/moves.h"
#include "kernels/reduce/reduce.h"

namespace wick {
namespace {

using elementwise::Builder;
using elementwise::Op;
using elementwise::Real;
using moves::Format;

// Between 0.5 and 2.5, with room for as many elements of any format.
std::vector<float> numbers(Index count) {
  std::vector<float> all(2 * count);
  for (size_t i = 0; i < all.size(); ++i) all[i] = 1.5F + std::sin(static_cast<float>(i));
  return all;
}

void measure(benchmark::State& state, Index items, FunctionRef<void()> body) {
  for ([[maybe_unused]] auto iteration : state) {
    body();
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * items);
}

// Arguments: rows and columns. The second input is one row, which is broadcast.
void program(benchmark::State& state, Real (*formula)(Real, Real)) {
  const Index shape[] = {state.range(0), state.range(1)};
  const Index strides[] = {shape[1], 1};
  const std::vector<float> x = numbers(shape[0] * shape[1]);
  const std::vector<float> row = numbers(shape[1]);
  std::vector<float> out(x.size());
  Builder builder;
  elementwise::Program steps;
  builder.finish(Format::kFloat32, formula(builder.load(1, Format::kFloat32), builder.load(2, Format::kFloat32)),
                 std::nullopt, steps);
  measure(state, shape[0] * shape[1], [&] {
    moves::PatchLoop loop(shape);
    loop.add(out.data(), sizeof(float), shape, strides);
    loop.add(x.data(), sizeof(float), shape, strides);
    loop.add(row.data(), sizeof(float), std::span(shape).last(1), strides + 1);
    elementwise::run(steps, loop, Workers());
  });
}

template <Op kOp>
Real unary(Real x, Real /*unused*/) {
  return apply(kOp, x);
}

template <Op kOp>
Real binary(Real x, Real y) {
  return apply(kOp, x, y);
}

Real spelled_out_gelu(Real x, Real bias) {
  x = x + bias;
  return 0.5F * x * (1.F + apply(Op::kTanh, 0.7978846F * (x + 0.044715F * x * x * x)));
}

BENCHMARK_CAPTURE(program, add, binary<Op::kAdd>)->Args({1, 64})->Args({1024, 32})->Args({64, 512})->Args({4096, 1024});
BENCHMARK_CAPTURE(program, exp, unary<Op::kExp>)->Args({64, 512});
BENCHMARK_CAPTURE(program, log10, unary<Op::kLog10>)->Args({64, 512});
BENCHMARK_CAPTURE(program, tanh, unary<Op::kTanh>)->Args({64, 512});
BENCHMARK_CAPTURE(program, gelu, unary<Op::kGelu>)->Args({64, 512});
BENCHMARK_CAPTURE(program, sin, unary<Op::kSin>)->Args({64, 512});
BENCHMARK_CAPTURE(program, pow, binary<Op::kPow>)->Args({64, 512});
BENCHMARK_CAPTURE(program, atan2, binary<Op::kAtan2>)->Args({64, 512});
BENCHMARK_CAPTURE(program, spelled_out_gelu, spelled_out_gelu)->Args({64, 512});

// Arguments: rows, columns and the size of an element.
void transpose(benchmark::State& state) {
  const Index shape[] = {state.range(0), state.range(1)};
  const Index strides[][2] = {{shape[1], 1}, {1, shape[0]}};
  const std::vector<float> x = numbers(shape[0] * shape[1]);
  std::vector<float> out(x.size());
  measure(state, shape[0] * shape[1], [&] {
    moves::PatchLoop loop(shape);
    loop.add(out.data(), state.range(2), shape, strides[0]);
    loop.add(x.data(), state.range(2), shape, strides[1]);
    moves::copy(loop, state.range(2), Workers());
  });
}
BENCHMARK(transpose)
    ->ArgsProduct({{384}, {200}, {1, 2, 4, 8}})
    ->Args({1024, 1024, 4})
    ->Args({1500, 384, 4})
    ->Args({3, 50176, 4});

void round_trip(benchmark::State& state, Format format) {
  constexpr Index kCount = 4096;
  std::vector<float> x = numbers(kCount);
  std::vector<float> stored(x.size());
  measure(state, kCount, [&] {
    moves::narrow(format, x.data(), stored.data(), kCount);
    moves::widen(format, stored.data(), x.data(), kCount);
  });
}
BENCHMARK_CAPTURE(round_trip, float16, Format::kFloat16);
BENCHMARK_CAPTURE(round_trip, bfloat16, Format::kBFloat16);
BENCHMARK_CAPTURE(round_trip, int8, Format::kInt8);

// Arguments: the outer size, the length and the inner size.
void along(benchmark::State& state, void (*run)(reduce::Axis, const float*, float*)) {
  const reduce::Axis axis{state.range(0), state.range(1), state.range(2)};
  const Index count = axis.outer * axis.length * axis.inner;
  const std::vector<float> x = numbers(count);
  std::vector<float> out(x.size());
  measure(state, count, [&] { run(axis, x.data(), out.data()); });
}

void sum(reduce::Axis axis, const float* x, float* out) { reduce::sum(axis, x, 1, out, {}); }
void variance(reduce::Axis axis, const float* x, float* out) { reduce::moments(axis, x, 1, nullptr, out, {}); }
void amax(reduce::Axis axis, const float* x, float* out) { reduce::extremes(axis, x, true, out, nullptr, {}); }
void softmax(reduce::Axis axis, const float* x, float* out) {
  reduce::softmax(axis, reduce::Softmax::kPlain, x, out, {});
}
void layer_norm(reduce::Axis axis, const float* x, float* out) {
  reduce::normalize(
      {.rows = axis.outer, .length = axis.length, .centered = true, .x = x, .weight = x, .bias = x, .out = out}, {});
}

void axes(benchmark::internal::Benchmark* family) {
  family->Args({128, 384, 1})->Args({1, 128, 384})->Args({16384, 2, 1});
}

BENCHMARK_CAPTURE(along, sum, sum)->Apply(axes);
BENCHMARK_CAPTURE(along, variance, variance)->Apply(axes);
BENCHMARK_CAPTURE(along, amax, amax)->Apply(axes);
BENCHMARK_CAPTURE(along, softmax, softmax)->Apply(axes);
BENCHMARK_CAPTURE(along, layer_norm, layer_norm)->Args({128, 384, 1})->Args({768, 64, 1});

}  // namespace
}  // namespace wick
