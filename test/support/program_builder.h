// Writes .pte files in memory, for programs that no exporter would write. It checks nothing.
//
//   MethodSketch forward;
//   const int x = forward.input({2});
//   forward.outputs = {forward.apply("aten::neg.out", {x}, {2})};
//   const std::string file = write_program({forward});
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/plan.h"

namespace wick::test {

struct TensorSketch {
  std::vector<int32_t> sizes;
  ScalarType dtype = ScalarType::kFloat32;
  bool dynamic = false;
  std::optional<uint64_t> offset;    // In arena 1. By default, after all earlier tensors.
  std::vector<float> elements;       // Makes it a constant.
  std::optional<std::string> bytes;  // Makes it a constant of any dtype.
  std::vector<uint8_t> dim_order;    // Empty for row-major.
  bool unplanned = false;            // Has no memory of its own, as the result of et_view.
};

// Values are named by their indices, which the functions that add them return.
struct MethodSketch {
  struct Ints {
    std::vector<int64_t> values;
  };
  struct Tensors {
    std::vector<int32_t> values;
  };
  struct OptionalTensors {
    std::vector<int32_t> values;  // -1 for None.
  };
  struct Doubles {
    std::vector<double> numbers;
  };
  using Content = std::variant<std::nullopt_t, bool, int64_t, double, std::string, TensorSketch, Ints, Tensors,
                               OptionalTensors, Doubles>;

  struct Delegate {
    std::string backend;
    std::string payload;
  };

  struct Step {
    Instruction::Type type;
    int32_t subject;
    int32_t target;
    std::vector<int32_t> arguments;
  };

  int add(Content content);
  int tensor(std::vector<int32_t> sizes) { return add(TensorSketch{std::move(sizes)}); }
  int input(std::vector<int32_t> sizes) { return inputs.emplace_back(tensor(std::move(sizes))); }
  int integers(const std::vector<int64_t>& numbers);

  void call(const std::string& name, std::vector<int32_t> arguments);
  // Calls an operator whose last argument is a new float32 tensor, and returns that.
  int apply(const std::string& name, std::vector<int32_t> arguments, std::vector<int32_t> sizes);
  void delegate(const std::string& backend, std::vector<int32_t> arguments, std::string payload = {});

  std::string name = "forward";
  std::vector<int32_t> inputs;
  std::vector<int32_t> outputs;
  std::vector<Content> values;
  std::vector<Step> steps;
  std::vector<std::string> operators;
  std::vector<Delegate> delegates;
  uint64_t arena_size = 0;
};

std::string write_program(const std::vector<MethodSketch>& methods);

}  // namespace wick::test
