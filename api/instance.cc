// Creating instances and loading their methods.
#include <utility>

#include "api/boundary.h"
#include "api/limits.h"
#include "runtime/host/dataflow.h"
#include "runtime/registry.h"

using namespace wick;

namespace {

constexpr int kMaxThreads = 1024;
constexpr uint64_t kDefaultMemoryLimit = uint64_t{16} << 30;

Status read_options(const wick_options* given, wick_options& options, Diagnostic& error) {
  options = {};
  if (given != nullptr) WICK_TRY(api::read_struct(given, 0, options, error));
  WICK_REQUIRE(error, options.threads >= 0 && options.threads <= kMaxThreads, kInvalidInput,
               "the thread count is {}, but must be between 0 and {}", options.threads, kMaxThreads);
  WICK_REQUIRE(error, options.rank_limit <= kMaxRank, kInvalidInput, "the rank limit is {}, but can be at most {}",
               options.rank_limit, kMaxRank);
  WICK_REQUIRE(error, options.precision >= WICK_PRECISION_FLOAT32 && options.precision <= WICK_PRECISION_FLOAT16,
               kInvalidInput, "the precision is {}, which is no wick_precision", options.precision);
  if (options.rank_limit == 0) options.rank_limit = kMaxRank;
  if (options.threads == 0) options.threads = performance_core_count();
  if (options.instruction_limit == 0) options.instruction_limit = RunOptions::kDefaultInstructionLimit;
  if (options.memory_limit == 0) options.memory_limit = kDefaultMemoryLimit;
  return Status::kOk;
}

std::vector<api::Description> describe_all(const Method& method, std::span<const int32_t> indices) {
  std::vector<api::Description> descriptions(indices.size());
  for (size_t i = 0; i < indices.size(); ++i) {
    const Value& value = method.value(indices[i]);
    api::describe(value, descriptions[i]);
    if (!value.is_tensor()) continue;
    descriptions[i].value.data = nullptr;
    descriptions[i].value.dynamic = value.tensor().is_dynamic() ? 1 : 0;
  }
  return descriptions;
}

Status check_memory(const wick_instance& instance, const Plan& plan, const Instance& core, Footprint& footprint,
                    Diagnostic& error) {
  WICK_TRY(measure(plan, core, {.workers = instance.pool.size()}, footprint, error));
  return api::check_memory_limit(instance, plan.outline().name, footprint.total(), error);
}

// `state` gets the indices of the state tensors in the plan that is to run.
Status make_plan(wick_method& handle, Index index, bool optimize, std::vector<int32_t>& state, Diagnostic& error) {
  wick_instance& instance = handle.instance;
  WICK_TRY(handle.file_plan.open(instance.loaded->program, index, error));
  WICK_TRY(api::check_plan_limits(instance, handle.file_plan, error));
  Footprint footprint;
  WICK_TRY(check_memory(instance, handle.file_plan, instance.as_written, footprint, error));
  Dataflow dataflow;
  WICK_TRY(analyse(handle.file_plan, instance.as_written, dataflow, error));
  if (optimize) {
    handle.optimized_plan =
        optimizer::optimize(handle.file_plan, dataflow, instance.core, instance.constants, Workers(&instance.pool),
                            static_cast<Precision>(instance.options.precision), handle.report);
  }
  state = handle.optimized_plan != nullptr ? handle.optimized_plan->state() : dataflow.state;
  return Status::kOk;
}

Status load(wick_method& handle, Index index, bool optimize, Diagnostic& error) {
  std::vector<int32_t> state;
  WICK_TRY(make_plan(handle, index, optimize, state, error));
  const wick_instance& instance = handle.instance;
  const Plan* plan = handle.optimized_plan.get();
  if (plan == nullptr) plan = &handle.file_plan;
  Footprint footprint;
  WICK_TRY(check_memory(instance, *plan, instance.core, footprint, error));
  WICK_TRY(Mapping::of_zeros(footprint.total(), handle.memory, error));
  WICK_TRY(handle.method.load(*plan, instance.core, {handle.memory.bytes(), true}, instance.pool.size(), error));
  handle.method.random_state() = instance.options.seed;
  for (const int32_t tensor : state) handle.state.push_back(handle.method.memory_of(tensor));

  const Plan::Outline& outline = plan->outline();
  handle.nesting = schema::nesting_of(instance.loaded->bytes, static_cast<uint32_t>(index));
  handle.names = schema::names_of(handle.nesting, outline.inputs.size(), outline.outputs.size());
  handle.input_descriptions = describe_all(handle.method, outline.inputs);
  handle.output_descriptions = describe_all(handle.method, outline.outputs);
  handle.input_order.resize(outline.inputs.size());
  handle.input_views.resize(outline.inputs.size());
  handle.inputs.resize(outline.inputs.size());
  handle.staged_inputs.resize(outline.inputs.size());
  handle.outputs.resize(outline.outputs.size());
  return Status::kOk;
}

// The file decides whether a method loads, not what the optimizer made of it.
Status load_either_way(wick_instance& instance, Index index, std::unique_ptr<wick_method>& handle, Diagnostic& error) {
  char message[WICK_MAX_MESSAGE];
  Diagnostic first_error(message);
  handle = std::make_unique<wick_method>(instance);
  const Status status = load(*handle, index, instance.options.reference == 0, first_error);
  if (status == Status::kOk) return status;
  if (handle->optimized_plan == nullptr) {
    WICK_SAY(error.set("{}", first_error.message()));
    return status;
  }
  handle = std::make_unique<wick_method>(instance);
  handle->report.fallback = first_error.message();
  return load(*handle, index, false, error);
}

}  // namespace

Status api::load_method(wick_instance& instance, Index index, wick_method*& method, Diagnostic& error) {
  if (instance.methods[index] == nullptr) {
    std::unique_ptr<wick_method> fresh;
    WICK_TRY(load_either_way(instance, index, fresh, error));
    instance.memory_used += fresh->memory.bytes().size();
    instance.methods[index] = std::move(fresh);
  }
  method = instance.methods[index].get();
  return Status::kOk;
}

wick_instance::wick_instance(std::shared_ptr<const api::LoadedProgram> loaded, const wick_options& options)
    : loaded(std::move(loaded)),
      options(options),
      pool(options.threads),
      as_written(this->loaded->program, linked_operators(), file_backends),
      tuned_operators(optimizer::with_tuned_operators(linked_operators())),
      core(this->loaded->program, options.reference != 0 ? linked_operators() : Registry(tuned_operators), backends),
      methods(this->loaded->program.method_count()) {}

wick_status wick_instance_create(const wick_program* program, const wick_options* options, wick_instance** instance,
                                 wick_error* error) {
  return api::guarded(error, [&](Diagnostic& diagnostic) {
    WICK_NOT_NULL(diagnostic, instance);
    *instance = nullptr;
    WICK_NOT_NULL(diagnostic, program);
    wick_options settled;
    WICK_TRY(read_options(options, settled, diagnostic));
    auto fresh = std::make_unique<wick_instance>(program->loaded, settled);
    WICK_TRY(api::check_memory_limit(*fresh, "the shared state", fresh->core.shared_bytes(), diagnostic));
    fresh->memory_used = fresh->core.shared_bytes();
    WICK_TRY(Mapping::of_zeros(fresh->core.shared_bytes(), fresh->shared_memory, diagnostic));
    WICK_TRY(fresh->core.attach(fresh->shared_memory.bytes(), diagnostic));
    *instance = fresh.release();
    return Status::kOk;
  });
}

void wick_instance_free(wick_instance* instance) { delete instance; }

wick_status wick_instance_method(wick_instance* instance, const char* name, wick_method** method, wick_error* error) {
  return api::guarded(error, [&](Diagnostic& diagnostic) {
    WICK_NOT_NULL(diagnostic, method);
    *method = nullptr;
    WICK_NOT_NULL(diagnostic, instance);
    WICK_NOT_NULL(diagnostic, name);
    Index index = 0;
    WICK_TRY(instance->loaded->program.find_method(name, index, diagnostic));
    const std::lock_guard lock(instance->loading);
    return api::load_method(*instance, index, *method, diagnostic);
  });
}
