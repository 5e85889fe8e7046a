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

Status allocate(const wick_instance& instance, std::string_view user, uint64_t size, Mapping& memory,
                Diagnostic& error) {
  WICK_REQUIRE(error, size <= instance.options.memory_limit, kLimitExceeded,
               "{} needs {} bytes of memory, which is over the limit of {}", user, size, instance.options.memory_limit);
  return Mapping::of_zeros(size, memory, error);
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

Status load(wick_method& handle, Index index, Diagnostic& error) {
  wick_instance& instance = handle.instance;
  const int workers = instance.pool.size();
  WICK_TRY(handle.file_plan.open(instance.loaded->program, index, error));
  const Plan* plan = &handle.file_plan;
  Footprint footprint;
  WICK_TRY(measure(*plan, instance.core, {.workers = workers}, footprint, error));
  Dataflow dataflow;
  WICK_TRY(analyse(*plan, instance.core, dataflow, error));
  handle.state = dataflow.state;

  const Plan::Outline& outline = plan->outline();
  WICK_TRY(allocate(instance, outline.name, footprint.total(), handle.memory, error));
  WICK_TRY(handle.method.load(*plan, instance.core, {handle.memory.bytes(), true}, workers, error));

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
    WICK_TRY(load(*fresh, index, error));
    instance.methods[index] = std::move(fresh);
  }
  method = instance.methods[index].get();
  return Status::kOk;
}

wick_instance::wick_instance(std::shared_ptr<const api::LoadedProgram> loaded, const wick_options& options)
    : loaded(std::move(loaded)),
      options(options),
      pool(options.threads),
      core(this->loaded->program, linked_operators(), backends),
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
    WICK_TRY(allocate(*fresh, "the shared state", fresh->core.shared_bytes(), fresh->shared_memory, diagnostic));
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
