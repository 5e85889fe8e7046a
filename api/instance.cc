// Creating instances and loading their methods.
#include <utility>

#include "api/boundary.h"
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
  if (options.threads == 0) options.threads = performance_core_count();
  if (options.instruction_limit == 0) options.instruction_limit = RunOptions::kDefaultInstructionLimit;
  if (options.memory_limit == 0) options.memory_limit = kDefaultMemoryLimit;
  return Status::kOk;
}

Status check_limit(const wick_instance& instance, std::string_view user, uint64_t size, Diagnostic& error) {
  WICK_REQUIRE(error, size <= instance.options.memory_limit, kLimitExceeded,
               "{} needs {} bytes of memory, which is over the limit of {}", user, size, instance.options.memory_limit);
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
  return check_limit(instance, plan.outline().name, footprint.total(), error);
}

Status make_plan(wick_method& handle, Index index, bool optimize, Diagnostic& error) {
  wick_instance& instance = handle.instance;
  WICK_TRY(handle.file_plan.open(instance.loaded->program, index, error));
  Footprint footprint;
  WICK_TRY(check_memory(instance, handle.file_plan, instance.as_written, footprint, error));
  Dataflow dataflow;
  WICK_TRY(analyse(handle.file_plan, instance.as_written, dataflow, error));
  if (optimize) {
    const std::unique_lock pool(instance.using_pool, std::try_to_lock);
    handle.optimized_plan = optimizer::optimize(handle.file_plan, dataflow, instance.core, instance.constants,
                                                Workers(pool.owns_lock() ? &instance.pool : nullptr));
  }
  handle.state = handle.optimized_plan != nullptr ? handle.optimized_plan->state() : dataflow.state;
  return Status::kOk;
}

Status load(wick_method& handle, Index index, bool optimize, Diagnostic& error) {
  WICK_TRY(make_plan(handle, index, optimize, error));
  const wick_instance& instance = handle.instance;
  const Plan* plan = handle.optimized_plan.get();
  if (plan == nullptr) plan = &handle.file_plan;
  Footprint footprint;
  WICK_TRY(check_memory(instance, *plan, instance.core, footprint, error));
  WICK_TRY(Mapping::of_zeros(footprint.total(), handle.memory, error));
  WICK_TRY(handle.method.load(*plan, instance.core, {handle.memory.bytes(), true}, instance.pool.size(), error));

  const Plan::Outline& outline = plan->outline();
  handle.input_descriptions = describe_all(handle.method, outline.inputs);
  handle.output_descriptions = describe_all(handle.method, outline.outputs);
  handle.input_views.resize(outline.inputs.size());
  handle.inputs.resize(outline.inputs.size());
  handle.staged_inputs.resize(outline.inputs.size());
  handle.outputs.resize(outline.outputs.size());
  return Status::kOk;
}

}  // namespace

// The caller holds `instance.loading`.
Status api::load_method(wick_instance& instance, Index index, wick_method*& method, Diagnostic& error) {
  if (instance.methods[index] == nullptr) {
    auto fresh = std::make_unique<wick_method>(instance);
    Status status = load(*fresh, index, instance.options.reference == 0, error);
    // The file decides whether a method loads, not what the optimizer made of it.
    if (status != Status::kOk && fresh->optimized_plan != nullptr) {
      optimizer::note_fallback(error.message());
      fresh = std::make_unique<wick_method>(instance);
      status = load(*fresh, index, false, error);
    }
    WICK_TRY(status);
    instance.methods[index] = std::move(fresh);
  }
  method = instance.methods[index].get();
  return Status::kOk;
}

wick_instance::wick_instance(std::shared_ptr<const api::LoadedProgram> loaded, const wick_options& options)
    : loaded(std::move(loaded)),
      options(options),
      pool(options.threads),
      as_written(this->loaded->program, linked_operators(), backends),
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
    WICK_TRY(check_limit(*fresh, "the shared state", fresh->core.shared_bytes(), diagnostic));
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
