#include "optimizer/tests/differential.h"

#include <cstring>

#include "backends/xnnpack/backend.h"
#include "optimizer/optimizer.h"
#include "optimizer/plan/graph_plan.h"
#include "portable_ops/support/arithmetic.h"
#include "runtime/host/mapped_file.h"
#include "runtime/host/thread_pool.h"
#include "runtime/method.h"
#include "runtime/registry.h"
#include "test/support/program_builder.h"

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

Node* add_node(Graph& graph, std::string_view name, const std::vector<Argument>& arguments) {
  const Operator* op = find_operator(linked_operators(), name);
  if (op == nullptr || op->parameters.size() != arguments.size()) {
    ADD_FAILURE() << "there is no operator " << name << " with " << arguments.size() << " arguments";
    std::abort();
  }
  return graph.insert(nullptr, *op, arguments);
}

Operand* add(Graph& graph, std::string_view name, const std::vector<Argument>& arguments) {
  const Node* node = add_node(graph, name, arguments);
  return node->outputs.empty() ? nullptr : node->out();
}

void output(Graph& graph, Operand* operand) { graph.outputs.emplace_back(operand)->is_output = true; }

namespace {

// A plan that leaves its operators to the instance, as a file does.
class AsFile final : public Plan {
 public:
  explicit AsFile(const Graph& graph) : plan_(graph, "test", 0) { outline_ = plan_.outline(); }

  Status value(Index index, ValueSpec& spec, Diagnostic& error) const override {
    return plan_.value(index, spec, error);
  }
  Instruction instruction(Index index) const override { return plan_.instruction(index); }
  OperatorName operator_name(Index index) const override { return plan_.operator_name(index); }
  Status delegate(Index index, DelegateSpec& spec, Diagnostic& error) const override {
    return plan_.delegate(index, spec, error);
  }

 private:
  GraphPlan plan_;
};

// The plan gives a view memory of its own, so its source must outlive it by other means.
void keep_viewed_tensors(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (node->name() != kView || !node->inputs[0]->is_row_major()) continue;
    node->view_offset = 0;
    node->out()->host = node->inputs[0]->root();
  }
}

}  // namespace

struct Differential::Side {
  Side(const std::function<void(Graph&)>& build, bool optimizes, int threads)
      : pool(std::max(threads, 2)),
        operators(optimizes ? with_tuned_operators(linked_operators())
                            : std::vector(linked_operators().begin(), linked_operators().end())),
        instance(program, operators, backends) {
    EXPECT_EQ(program.open(std::as_bytes(std::span(empty_program)), error), Status::kOk) << error.message();
    Graph graph(constants, Workers(&pool), report);
    build(graph);
    keep_viewed_tensors(graph);
    text = to_text(graph);
    plan = (file = std::make_unique<AsFile>(graph)).get();
    if (optimizes) {
      const Instance as_written(program, linked_operators(), backends);
      Dataflow dataflow;
      EXPECT_EQ(analyse(*file, as_written, dataflow, error), Status::kOk) << error.message();
      const Workers workers = threads > 1 ? Workers(&pool) : Workers();
      optimized = optimize(*file, dataflow, instance, constants, workers, Precision::kFloat32, report);
      EXPECT_EQ(report.fallback, "") << text;
      if (optimized != nullptr) plan = optimized.get();
    }
    Footprint footprint;
    loaded = measure(*plan, instance, {.workers = pool.size()}, footprint, error) == Status::kOk &&
             Mapping::of_zeros(footprint.total(), memory, error) == Status::kOk &&
             method.load(*plan, instance, {memory.bytes()}, pool.size(), error) == Status::kOk;
    EXPECT_TRUE(loaded) << error.message() << "\n" << text;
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
  HostThreadPool pool;
  xnnpack::XnnpackBackend xnnpack{pool};
  xnnpack::RegionBackend regions{xnnpack};
  const std::string empty_program = test::write_program({{}});
  Program program;
  std::vector<const Operator*> operators;
  std::vector<Backend*> backends{&xnnpack, &regions};
  Instance instance;
  ConstantStore constants;
  std::string text;
  Report report;
  std::unique_ptr<AsFile> file;
  std::unique_ptr<OptimizedPlan> optimized;
  const Plan* plan = nullptr;
  Mapping memory;
  Method method;
  bool loaded = false;
};

Differential::Differential(const std::function<void(Graph&)>& build, int threads)
    : plain_(std::make_unique<Side>(build, false, 1)), optimized_(std::make_unique<Side>(build, true, threads)) {}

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

std::vector<std::string> Differential::misses() const {
  std::vector<std::string> reasons;
  for (const Report::Miss& miss : optimized_->report.misses) reasons.emplace_back(miss.reason);
  return reasons;
}

std::vector<std::string> Differential::engines() const {
  std::vector<std::string> engines;
  for (const Report::Layer& layer : optimized_->report.layers)
    engines.push_back(std::string(layer.kind) + ": " + std::string(layer.engine));
  return engines;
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
