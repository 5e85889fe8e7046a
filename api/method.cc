// Describing and running methods.
#include <bit>
#include <functional>

#include "api/boundary.h"
#include "schema/nesting.h"

using namespace wick;

namespace {

// Turns a second caller away at once, where the `running` lock alone would make it wait.
Status exclusively(wick_method& handle, Diagnostic& error, FunctionRef<Status()> body) {
  WICK_REQUIRE(error, !handle.busy.exchange(true), kBusy, "{} is already running", handle.file_plan.outline().name);
  const struct Turn {
    ~Turn() { busy = false; }
    std::atomic<bool>& busy;
  } turn{handle.busy};
  handle.cancelled = false;
  const std::lock_guard lock(handle.running);
  return body();
}

bool lies_in(const void* data, Bytes memory) {
  return !std::less<const void*>()(data, memory.data()) &&
         std::less<const void*>()(data, memory.data() + memory.size());
}

// An earlier output that comes back as an input could be overwritten while the other inputs are copied in.
Status stage(View& view, Mapping& staging, Diagnostic& error) {
  if (std::ssize(staging.bytes()) < view.nbytes()) WICK_TRY(Mapping::of_zeros(view.nbytes(), staging, error));
  const View staged(view.dtype(), staging.bytes().data(), view.sizes());
  copy_elements(staged, view, {});
  view = staged;
  return Status::kOk;
}

Scalar number_in(const Tensor& tensor) {
  int64_t bits = 0;
  std::memcpy(&bits, tensor.data(), tensor.element_size());
  if (tensor.dtype() == ScalarType::kFloat64) return std::bit_cast<double>(bits);
  return tensor.dtype() == ScalarType::kBool ? Scalar(bits != 0) : Scalar(bits);
}

Status bind_input(wick_method& handle, size_t position, const wick_value& given, Diagnostic& error) {
  Value& input = handle.inputs[position];
  View& view = handle.input_views[position];
  input = {};
  if (given.kind == WICK_NONE) return Status::kOk;
  WICK_REQUIRE(error, given.kind >= WICK_TENSOR && given.kind <= WICK_STRING, kInvalidInput,
               "{} is not a kind of value", given.kind);
  WICK_TRY(api::view_of(given, view, error));

  const wick_value& wanted = handle.input_descriptions[position].value;
  if (given.kind == WICK_STRING) {
    input = Value(Kind::kString, view.data(), static_cast<uint32_t>(view.nbytes()));
  } else if (wanted.kind == WICK_NUMBER) {
    WICK_REQUIRE(error, given.rank == 0 && given.dtype == wanted.dtype, kInvalidInput,
                 "expected a plain {} number, got {} {}", static_cast<ScalarType>(wanted.dtype), view.dtype(),
                 view.sizes());
    input = Value(number_in(view));
  } else {
    if (lies_in(view.data(), handle.memory.bytes())) WICK_TRY(stage(view, handle.staged_inputs[position], error));
    input = Value(view);
  }
  return Status::kOk;
}

Status bind_inputs(wick_method& handle, const wick_value* inputs, size_t count, Diagnostic& error) {
  const std::string_view name = handle.file_plan.outline().name;
  WICK_REQUIRE(error, count == handle.inputs.size(), kInvalidInput, "{} takes {} inputs, but got {}", name,
               handle.inputs.size(), count);
  for (size_t i = 0; i < count; ++i) {
    WICK_NOT_NULL(error, inputs);
    wick_value given;
    WICK_TRY(api::read_struct(inputs, i, given, error));
    if (const Status status = bind_input(handle, i, given, error); status != Status::kOk) {
      WICK_SAY(error.prefix("{}: input {}: ", name, i));
      return status;
    }
  }
  return Status::kOk;
}

Status run(wick_method& handle, Diagnostic& error) {
  wick_instance& instance = handle.instance;
  std::unique_lock shared(instance.using_shared, std::defer_lock);
  if (instance.core.shares_buffers_with(handle.file_plan)) shared.lock();

  const RunOptions options{Workers(&instance.pool), instance.options.instruction_limit, &handle.cancelled,
                           handle.reporter.get()};
  WICK_TRY(handle.method.run(handle.inputs, options, error));
  for (Index i = 0; i < std::ssize(handle.outputs); ++i) api::describe(handle.method.output(i), handle.outputs[i]);
  handle.has_outputs = true;
  return Status::kOk;
}

using Descriptions = std::vector<api::Description> wick_method::*;

wick_status get(const wick_method* method, Descriptions list, size_t index, wick_value* value, wick_error* error) {
  return api::guarded(error, [&](Diagnostic& diagnostic) {
    WICK_NOT_NULL(diagnostic, method);
    const std::string_view name = method->file_plan.outline().name;
    const size_t count = (method->*list).size();
    WICK_REQUIRE(diagnostic, index < count, kInvalidInput, "index {} is out of range: {} has {}", index, name, count);
    WICK_REQUIRE(diagnostic, list != &wick_method::outputs || method->has_outputs, kInvalidInput,
                 "{} has no outputs until a call succeeds", name);
    return api::write_value((method->*list)[index].value, value, diagnostic);
  });
}

}  // namespace

const char* wick_method_fallback_reason(const wick_method* method) {
  return method != nullptr && !method->report.fallback.empty() ? method->report.fallback.c_str() : nullptr;
}

size_t wick_method_input_count(const wick_method* method) { return method != nullptr ? method->inputs.size() : 0; }

const char* wick_method_input_nesting(const wick_method* method) {
  if (method == nullptr) return nullptr;
  const api::LoadedProgram& loaded = *method->instance.loaded;
  Index index = 0;
  Diagnostic unused;
  if (loaded.program.find_method(method->file_plan.outline().name, index, unused) != Status::kOk) return nullptr;
  return schema::input_nesting(loaded.bytes, index);
}

size_t wick_method_output_count(const wick_method* method) { return method != nullptr ? method->outputs.size() : 0; }

wick_status wick_method_describe_input(const wick_method* method, size_t index, wick_value* description,
                                       wick_error* error) {
  return get(method, &wick_method::input_descriptions, index, description, error);
}

wick_status wick_method_describe_output(const wick_method* method, size_t index, wick_value* description,
                                        wick_error* error) {
  return get(method, &wick_method::output_descriptions, index, description, error);
}

wick_status wick_method_output(const wick_method* method, size_t index, wick_value* output, wick_error* error) {
  return get(method, &wick_method::outputs, index, output, error);
}

wick_status wick_method_run(wick_method* method, const wick_value* inputs, size_t input_count, wick_error* error) {
  return api::guarded(error, [&](Diagnostic& diagnostic) {
    WICK_NOT_NULL(diagnostic, method);
    return exclusively(*method, diagnostic, [&] {
      method->has_outputs = false;
      WICK_TRY(bind_inputs(*method, inputs, input_count, diagnostic));
      return run(*method, diagnostic);
    });
  });
}

void wick_method_cancel(wick_method* method) {
  if (method != nullptr) method->cancelled = true;
}

wick_status wick_method_observe(wick_method* method, wick_observer observer, void* user_data, wick_error* error) {
  return api::guarded(error, [&](Diagnostic& diagnostic) {
    WICK_NOT_NULL(diagnostic, method);
    return exclusively(*method, diagnostic, [&] {
      method->reporter = nullptr;
      if (observer == nullptr) return Status::kOk;
      Dataflow dataflow;
      WICK_TRY(analyse(method->method.plan(), method->instance.core, dataflow, diagnostic));
      method->reporter = std::make_unique<api::EventReporter>(method->method, dataflow, observer, user_data);
      return Status::kOk;
    });
  });
}
