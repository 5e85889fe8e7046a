// Methods with jumps and moves give the same results with the optimizer as without.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "test/api/support.h"
#include "tools/runner/compare.h"

namespace wick::test {
namespace {

// Writes random programs on float32[4], whose temporaries reuse each other's memory as the exporter's do.
class Writer {
 public:
  explicit Writer(uint32_t seed) : random_(seed) {}

  MethodSketch write() && {
    std::vector<int> alive = {method_.add(TensorSketch{.sizes = {4}, .elements = {0.5F, -1, 2, 0.25F}}),
                              method_.input({4})};
    for (int i = 0; i < 4; ++i) add_statement(alive, 0);
    method_.outputs = {alive.back(), alive[1 + below(alive.size() - 1)]};
    return std::move(method_);
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }
  int any_of(const std::vector<int>& alive) { return alive[below(alive.size())]; }
  int32_t here() const { return static_cast<int32_t>(method_.steps.size()); }

  int step(const std::string& name, std::vector<int32_t> arguments, std::optional<uint64_t> offset = {}) {
    arguments.push_back(method_.add(TensorSketch{.sizes = {4}, .offset = offset}));
    method_.call(name, arguments);
    return arguments.back();
  }

  uint64_t offset_of(int tensor) const { return *std::get<TensorSketch>(method_.values[tensor]).offset; }

  int expression(const std::vector<int>& alive) {
    const int x = any_of(alive);
    switch (below(4)) {
      case 0:
        return step("aten::clone.out", {x, method_.add(std::nullopt)});
      case 1:
        return step("executorch_prim::et_view.default", {step("aten::neg.out", {x}), method_.integers({4})});
      case 2:  // A static view, which has no instruction.
        return method_.add(TensorSketch{.sizes = {4}, .offset = offset_of(step("aten::tanh.out", {x}))});
      default:
        const int dead = step("aten::mul.out", {x, any_of(alive)});
        const int sum = step("aten::add.out", {dead, any_of(alive), method_.add(int64_t{1})});
        return step("aten::sin.out", {sum}, offset_of(dead));
    }
  }

  int body(std::vector<int> alive, int depth) {
    for (size_t i = 1 + below(3); i > 0; --i) add_statement(alive, depth + 1);
    return alive.back();
  }

  int branch(const std::vector<int>& alive, int depth) {
    const int result = method_.tensor({4});
    const int is_positive = method_.add(TensorSketch{{4}, ScalarType::kBool});
    method_.call("aten::gt.Scalar_out", {any_of(alive), method_.add(0.0), is_positive});
    const int32_t to_else = here();
    method_.steps.push_back({Instruction::kJumpFalse, is_positive});
    method_.steps.push_back({Instruction::kMove, body(alive, depth), result});
    const int32_t to_end = here();
    method_.steps.push_back({Instruction::kJumpFalse, method_.add(false)});
    method_.steps[to_else].target = here();
    method_.steps.push_back({Instruction::kMove, body(alive, depth), result});
    method_.steps[to_end].target = here();
    return result;
  }

  // Three rounds, which add their counter to a carried tensor.
  int loop(std::vector<int> alive, int depth) {
    const int carried = alive.emplace_back(step("aten::neg.out", {any_of(alive)}));
    const int counter = method_.add(int64_t{0});
    const int is_done = method_.add(false);
    const int32_t start = here();
    const int next = step("aten::add.Scalar_out", {body(alive, depth), counter, method_.add(int64_t{1})});
    method_.call("aten::copy_", {carried, next, method_.add(false), carried});
    method_.call("executorch_prim::add.Scalar", {counter, method_.add(int64_t{1}), counter});
    method_.call("executorch_prim::eq.Scalar", {counter, method_.add(int64_t{3}), is_done});
    method_.steps.push_back({Instruction::kJumpFalse, is_done, start});
    method_.call("executorch_prim::sub.Scalar", {counter, counter, counter});
    return carried;
  }

  void add_statement(std::vector<int>& alive, int depth) {
    const size_t choice = below(depth < 2 ? 4 : 2);
    alive.push_back(choice == 3 ? loop(alive, depth) : choice == 2 ? branch(alive, depth) : expression(alive));
  }

  std::mt19937 random_;
  MethodSketch method_;
};

TEST(ControlFlow, RandomProgramsAgreeWithTheReference) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    const std::string program = write_program({Writer(seed).write()});
    Module reference(source_of(program), {.threads = 1, .reference = true});
    Module optimized(source_of(program), {.threads = 1});
    for (int call = 0; call < 2; ++call) {
      const std::vector<tools::Array> expected = run_all_on_ones(reference);
      const std::vector<tools::Array> found = run_all_on_ones(optimized);
      for (size_t i = 0; i < expected.size(); ++i) {
        ASSERT_TRUE(tools::compare(found[i], expected[i], {1e-4, 1e-4}).matches) << "seed " << seed;
      }
    }
  }
}

// How often each operator runs in a call.
std::map<std::string, int> calls_in(const MethodSketch& sketch) {
  const std::string program = write_program({sketch});
  Module module(source_of(program), {.threads = 1});
  std::map<std::string, int> calls;
  const auto count = [](void* context, const wick_event* event) {
    ++(*static_cast<decltype(calls)*>(context))[event->name];
  };
  EXPECT_EQ(wick_method_observe(*module.method(), count, &calls, nullptr), WICK_OK);
  run_all_on_ones(module);
  return calls;
}

TEST(ControlFlow, IsOptimizedUnlessAMoveChangesALayout) {
  for (const int32_t length : {3, 4, 5}) {
    MethodSketch method;
    const int moved = method.tensor({length});
    method.steps.push_back({Instruction::kMove, method.input({4}), moved});
    const int negated = method.apply("aten::neg.out", {moved}, {4});
    method.outputs = {method.apply("aten::exp.out", {negated}, {4})};
    EXPECT_EQ(calls_in(method).contains("wick::elementwise"), length >= 4) << length;
  }
}

TEST(ControlFlow, IsOptimizedWhereOneLoopsCarryLiesOnAnothers) {
  for (const uint64_t shift : {0, 16}) {
    MethodSketch method;
    const auto carry = [&](int carried, int first) {
      method.call("aten::copy_", {carried, first, method.add(false), carried});
      method.steps.push_back({Instruction::kJumpFalse, method.add(true), static_cast<int32_t>(method.steps.size())});
      return carried;
    };
    const int wide = method.tensor({2, 4});
    const uint64_t offset = *std::get<TensorSketch>(method.values[wide]).offset + shift;
    const int narrow = carry(method.add(TensorSketch{.sizes = {4}, .offset = offset}), method.input({4}));
    const int negated = method.apply("aten::neg.out", {narrow}, {4});
    method.outputs = {method.apply("aten::mul.out", {carry(wide, negated), negated}, {2, 4}), wide};

    const std::string program = write_program({method});
    Module module(source_of(program));
    const float values[] = {1, 2, 3, 4};
    const auto outputs = module.run({Input(values, {4})});
    ASSERT_TRUE(outputs) << outputs.error().message;
    EXPECT_THAT((*outputs)[0].to_vector<float>(), testing::ElementsAre(1, 4, 9, 16, 1, 4, 9, 16));
    EXPECT_THAT((*outputs)[1].to_vector<float>(), testing::ElementsAre(-1, -2, -3, -4, -1, -2, -3, -4));
    EXPECT_EQ(wick_method_fallback_reason(*module.method()), nullptr);
  }
}

}  // namespace
}  // namespace wick::test
