// Loads payloads and graphs into a backend and runs them on arrays, for this folder's tests.
#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "backends/xnnpack/backend.h"
#include "backends/xnnpack/validate.h"
#include "test/support/call.h"

namespace wick::xnnpack {

// Each step returns its error's message, which is empty if it succeeds.
class Harness final : private ValueTable {
 public:
  Harness() = default;
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;
  ~Harness() {
    for (Delegate* delegate : delegates_) delegate->release();
  }

  std::string load(const DelegateSpec& spec) { return keep(backend.load(spec, this, loaded_, error_)); }
  std::string load(Graph graph) {
    const Status status = validate(graph, error_);
    return keep(status == Status::kOk ? backend.load(std::move(graph), this, loaded_, error_) : status);
  }

  // By default, runs what was loaded last.
  std::string run(const std::vector<test::Array>& arrays, int delegate = -1) {
    std::vector<Value> values;
    values.reserve(arrays.size());
    for (const test::Array& array : arrays) values.emplace_back(array.tensor());
    return run_values(std::move(values), delegate);
  }
  std::string run_values(std::vector<Value> values, int delegate = -1) {
    values_ = std::move(values);
    std::vector<int32_t> positions(values_.size());
    std::iota(positions.begin(), positions.end(), 0);
    uint64_t random_state = 0;
    Context ctx(error_, Workers(&pool), {}, {}, random_state);
    return message((delegate < 0 ? delegates_.back() : delegates_[delegate])->run(ctx, Arguments(*this, positions)));
  }

  HostThreadPool pool{1};
  XnnpackBackend backend{pool};

 private:
  Value& at(Index index) override { return values_[index]; }
  std::string message(Status status) const { return status == Status::kOk ? "" : std::string(error_.message()); }
  std::string keep(Status status) {
    if (status == Status::kOk) delegates_.push_back(loaded_);
    return message(status);
  }

  char text_[300] = {};
  Diagnostic error_{text_};
  Delegate* loaded_ = nullptr;
  std::vector<Delegate*> delegates_;
  std::vector<Value> values_;
};

template <class T>
Blob blob_of(const std::vector<T>& values) {
  const auto owner = std::make_shared<std::vector<T>>(values);
  return {std::as_bytes(std::span(*owner)), owner};
}

template <class T>
Operand constant(Dims dims, const std::vector<T>& values, Type type = Type::kFloat32) {
  return {.type = type, .dims = std::move(dims), .is_constant = true, .data = blob_of(values)};
}

inline Operand variable(size_t rank, Type type = Type::kFloat32, float scale = 1) {
  return {.type = type, .dims = Dims(rank, 1), .scale = scale};
}

// A graph whose last operand is its output, and whose first `inputs` operands are its inputs.
inline Graph graph_of(std::vector<Operand> operands, std::vector<Node> nodes, uint32_t inputs = 1) {
  Graph graph{std::move(operands), std::move(nodes)};
  const auto port = [&](uint32_t position, Id id) {
    return Port{position, id, argument_dtype(graph.operands[id].type)};
  };
  for (Id id = 0; id < inputs; ++id) graph.inputs.push_back(port(id, id));
  graph.outputs = {port(inputs, static_cast<Id>(graph.operands.size() - 1))};
  return graph;
}

inline std::vector<float> result_of(Graph graph, std::vector<test::Array> arrays, const test::Sizes& sizes) {
  arrays.emplace_back(graph.outputs[0].dtype, sizes);
  Harness harness;
  const std::string refusal = harness.load(std::move(graph));
  EXPECT_EQ(refusal.empty() ? harness.run(arrays) : refusal, "");
  return arrays.back().values<float>();
}

}  // namespace wick::xnnpack
