// Measures how the time to load a method, optimizer included, grows from 3,000 to 30,000 instructions.
// Fails if that is far from linear for any shape of graph.
#include <algorithm>
#include <cstdio>
#include <ctime>

#include "test/api/support.h"

namespace wick::test {
namespace {

// Linear is 10, and quadratic 100. The larger graph no longer fits the caches, which costs up to as much again.
constexpr double kWorstGrowth = 30;

int add(MethodSketch& m, int a, int b) { return m.apply("aten::add.out", {a, b, m.add(int64_t{1})}, {4, 8}); }
int tanh(MethodSketch& m, int x) { return m.apply("aten::tanh.out", {x}, {4, 8}); }
int weights(MethodSketch& m, std::vector<int32_t> sizes) {
  const std::vector<float> elements(sizes[0] * sizes[1], static_cast<float>(m.values.size()));
  return m.add(TensorSketch{.sizes = std::move(sizes), .elements = elements});
}
int join(MethodSketch& m, const std::vector<int32_t>& parts) {
  const int rows = 4 * static_cast<int>(parts.size());
  return m.apply("aten::cat.out", {m.add(MethodSketch::Tensors{parts}), m.add(int64_t{0})}, {rows, 8});
}

// Each appends one step to `x`, given the method's input and a constant, and may keep results to be joined at the end.
struct GraphShape {
  const char* name;
  int (*step)(MethodSketch& m, int x, int input, int constant, std::vector<int32_t>& kept);
};

constexpr GraphShape kShapes[] = {
    {"elementwise chain", [](MethodSketch& m, int x, int input, int, auto&) { return tanh(m, add(m, x, input)); }},
    {"linear layers",
     [](MethodSketch& m, int x, int, int, auto&) {
       const int turned = m.apply("aten::permute_copy.out", {weights(m, {8, 8}), m.integers({1, 0})}, {8, 8});
       return m.apply("aten::_softmax.out",
                      {m.apply("aten::mm.out", {x, turned}, {4, 8}), m.add(int64_t{1}), m.add(false)}, {4, 8});
     }},
    {"unrolled loop, all steps kept", [](MethodSketch& m, int x, int, int constant,
                                         auto& kept) { return kept.emplace_back(tanh(m, add(m, x, constant))); }},
    {"one result many times",
     [](MethodSketch& m, int x, int input, int constant, auto& kept) {
       kept.push_back(add(m, input, constant));
       return x;
     }},
    {"dead code",
     [](MethodSketch& m, int x, int input, int constant, auto&) {
       add(m, input, constant);
       return x;
     }},
    {"constant chain", [](MethodSketch& m, int x, int input, int constant,
                          auto&) { return add(m, x == input ? constant : x, constant); }},
    {"views of views",
     [](MethodSketch& m, int x, int, int, auto&) {
       const int out = m.add(TensorSketch{.sizes = {4, 8}, .dynamic = true});
       m.call("aten::view_copy.out", {x, m.integers({-1, 8}), out});
       return out;
     }},
    {"a branch around each step",
     [](MethodSketch& m, int x, int input, int, auto&) {
       m.steps.push_back({Instruction::kJumpFalse, m.add(true), static_cast<int32_t>(m.steps.size()) + 3});
       return tanh(m, add(m, x, input));
     }},
};

// In milliseconds of processor time, the best of three.
double time_to_load(const GraphShape& shape, size_t instructions) {
  MethodSketch m;
  const int input = m.input({4, 8});
  const int constant = weights(m, {4, 8});
  std::vector<int32_t> kept;
  int x = input;
  while (m.steps.size() < instructions) x = shape.step(m, x, input, constant, kept);
  m.outputs = {kept.empty() ? x : join(m, kept)};
  const std::string program = write_program({m});

  double best = 1e9;
  for (int round = 0; round < 3 && (round == 0 || best < 1000); ++round) {
    const std::clock_t start = std::clock();
    const Module module(source_of(program), {.threads = 1});
    if (const auto loaded = module.method(); !loaded) {
      std::printf("%s\n", loaded.error().message.c_str());
      std::exit(1);
    }
    best = std::min(best, 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return best;
}

}  // namespace
}  // namespace wick::test

// An argument picks the shapes whose names start with it.
int main(int argc, char** argv) {
  using namespace wick::test;
  int passed = 0;
  int failed = 0;
  std::printf("%-32s %10s %10s %7s\n", "graph", "3,000: ms", "30,000: ms", "growth");
  for (const GraphShape& shape : kShapes) {
    if (argc > 1 && !std::string_view(shape.name).starts_with(argv[1])) continue;
    const double small = time_to_load(shape, 3'000);
    const double large = time_to_load(shape, 30'000);
    std::printf("%-32s %10.1f %10.1f %7.1f\n", shape.name, small, large, large / small);
    std::fflush(stdout);
    ++(large / small <= kWorstGrowth ? passed : failed);
  }
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed == 0 ? 0 : 1;
}
