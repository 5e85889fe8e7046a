#include "backends/optimizer/differential.h"

#include <cstring>

#include "backends/optimizer/optimizer.h"
#include "backends/xnnpack/backend.h"
#include "portable_ops/support/arithmetic.h"
#include "runtime/host/mapped_file.h"
#include "runtime/host/thread_pool.h"
#include "runtime/method.h"
#include "runtime/registry.h"

namespace wick::optimizer {

Operand* input(Graph& graph, ScalarType dtype, const Sizes& sizes, bool dynamic) {
  return graph.inputs.emplace_back(graph.tensor(dtype, sizes, dynamic));
}

Operand* state(Graph& graph, ScalarType dtype, const Sizes& sizes) {
  Operand* tensor = graph.state.emplace_back(graph.tensor(dtype, sizes));
  tensor->is_state = true;
  return tensor;
}

Operand* constant(Graph& graph, const test::Array& values) {
  const test::Array dense = values.as(values.tensor().dtype());
  return graph.constant(dense.tensor().dtype(), dense.sizes(),
                        [&](std::byte* bytes) { std::memcpy(bytes, dense.tensor().data(), dense.tensor().nbytes()); });
}

Operand* add(Graph& graph, std::string_view name, const std::vector<Argument>& arguments) {
  const Node* node = graph.insert(nullptr, name, arguments);
  return node->outputs.empty() ? nullptr : node->out();
}

void output(Graph& graph, Operand* operand) { graph.outputs.emplace_back(operand)->is_output = true; }

struct Differential::Side {
  Side(const std::function<void(Graph&)>& build, std::vector<Backend*> more_backends, bool optimize)
      : operators(optimize ? with_tuned_operators(linked_operators())
                           : std::vector(linked_operators().begin(), linked_operators().end())),
        backends(with_xnnpack(std::move(more_backends))),
        instance(program, operators, backends) {
    Graph graph(operators, constants, Workers(&pool));
    build(graph);
    if (optimize) run_passes(graph);
    text = to_text(graph);
    EXPECT_EQ(graph.failure(), "") << text;
    if (!graph.failure().empty()) return;
    plan = std::make_unique<GraphPlan>(graph, "test", 0);
    Footprint footprint;
    loaded = measure(*plan, instance, {.workers = pool.size()}, footprint, error) == Status::kOk &&
             Mapping::of_zeros(footprint.total(), memory, error) == Status::kOk &&
             method.load(*plan, instance, {memory.bytes()}, pool.size(), error) == Status::kOk;
    EXPECT_TRUE(loaded) << error.message() << "\n" << text;
  }

  std::vector<Backend*> with_xnnpack(std::vector<Backend*> others) {
    others.insert(others.end(), {&xnnpack, &regions});
    return others;
  }

  bool run(const std::vector<test::Array>& arrays) {
    std::vector<Value> inputs;
    inputs.reserve(arrays.size());
    for (const test::Array& array : arrays) inputs.emplace_back(array.tensor());
    return loaded && method.run(inputs, {Workers(&pool)}, error) == Status::kOk;
  }

  test::Array result(Index position) const {
    const Tensor& tensor = method.output(position).tensor();
    test::Array copy(tensor.dtype(), {tensor.sizes().begin(), tensor.sizes().end()});
    copy_elements(copy.tensor(), tensor, {});
    return copy;
  }

  char message[512] = {};
  Diagnostic error{message};
  HostThreadPool pool{2};
  xnnpack::XnnpackBackend xnnpack{pool};
  xnnpack::RegionBackend regions{xnnpack};
  Program program;
  std::vector<const Operator*> operators;
  std::vector<Backend*> backends;
  Instance instance;
  ConstantStore constants;
  std::string text;
  std::unique_ptr<GraphPlan> plan;
  Mapping memory;
  Method method;
  bool loaded = false;
};

Differential::Differential(const std::function<void(Graph&)>& build, std::vector<Backend*> backends)
    : plain_(std::make_unique<Side>(build, backends, false)),
      optimized_(std::make_unique<Side>(build, std::move(backends), true)) {}

Differential::~Differential() = default;

std::vector<std::string> Differential::operators() const {
  std::vector<std::string> names;
  for (Index i = 0; optimized_->loaded && i < optimized_->plan->outline().instructions; ++i) {
    const Instruction instruction = optimized_->plan->instruction(i);
    names.emplace_back(instruction.type == Instruction::kOperator
                           ? optimized_->plan->operator_name(instruction.subject).name
                           : "delegate");
  }
  return names;
}

::testing::AssertionResult Differential::agrees(std::vector<test::Array> inputs, double tolerance) {
  if (!plain_->loaded) return ::testing::AssertionFailure() << "not loaded";
  const Plan::Outline& outline = plain_->plan->outline();
  for (size_t i = inputs.size(); i < outline.inputs.size(); ++i) {
    const TensorLayout layout = plain_->method.value(outline.inputs[i]).tensor().layout();
    inputs.push_back(
        test::Array::random(layout.dtype, {layout.bounds.begin(), layout.bounds.end()}, static_cast<uint32_t>(i)));
  }
  for (Side* side : {plain_.get(), optimized_.get()}) {
    if (!side->run(inputs)) return ::testing::AssertionFailure() << side->error.message() << "\n" << side->text;
  }
  for (Index i = 0; i < std::ssize(outline.outputs); ++i) {
    const test::Array want = plain_->result(i);
    const test::Array got = optimized_->result(i);
    if (got.sizes() != want.sizes() || got.tensor().dtype() != want.tensor().dtype()) {
      return ::testing::AssertionFailure() << "output " << i << " has another shape or dtype\n" << optimized_->text;
    }
    const auto wanted = want.values<ops::Complex128>();
    const auto found = got.values<ops::Complex128>();
    for (size_t k = 0; k < wanted.size(); ++k) {
      const bool close =
          std::isfinite(std::abs(wanted[k])) && std::abs(found[k] - wanted[k]) <= tolerance * (1 + std::abs(wanted[k]));
      if (close || found[k] == wanted[k] || (ops::is_nan(found[k]) && ops::is_nan(wanted[k]))) continue;
      return ::testing::AssertionFailure()
             << "output " << i << "[" << k << "] is " << found[k] << ", not " << wanted[k] << "\n"
             << optimized_->text;
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace wick::optimizer
