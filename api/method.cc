// Describing and running methods.
#include <bit>

#include "api/boundary.h"
#include "api/in_place.h"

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
    if (wanted.kind == WICK_NONE && handle.names.lacks_strings) return Status::kOk;
    input = Value(Kind::kString, view.data(), static_cast<uint32_t>(view.nbytes()));
  } else if (wanted.kind == WICK_NUMBER) {
    WICK_REQUIRE(error, given.rank == 0 && given.dtype == wanted.dtype, kInvalidInput,
                 "expected a plain {} number, got {} {}", static_cast<ScalarType>(wanted.dtype), view.dtype(),
                 view.sizes());
    input = Value(number_in(view));
  } else {
    const bool stays = handle.runs_in_place && api::is_in_its_place(handle, position, view.data());
    if (!stays && api::lies_in(view.data(), handle.memory.bytes()))
      WICK_TRY(stage(view, handle.staged_inputs[position], error));
    input = Value(view);
  }
  return Status::kOk;
}

// Binds input `position` of the method to item `index` of the caller's array.
Status bind_item(wick_method& handle, size_t position, const wick_value* inputs, size_t index, Diagnostic& error) {
  WICK_NOT_NULL(error, inputs);
  wick_value given;
  WICK_TRY(api::read_struct(inputs, index, given, error));
  const Status status = bind_input(handle, position, given, error);
  if (status != Status::kOk) WICK_SAY(error.prefix("{}: input {}: ", handle.file_plan.outline().name, position));
  return status;
}

Status bind_in_order(wick_method& handle, const wick_value* inputs, size_t count, Diagnostic& error) {
  WICK_REQUIRE(error, count == handle.inputs.size(), kInvalidInput, "{} takes {} inputs, but got {}",
               handle.file_plan.outline().name, handle.inputs.size(), count);
  for (size_t i = 0; i < count; ++i) WICK_TRY(bind_item(handle, i, inputs, i, error));
  return Status::kOk;
}

Status refuse_name(const wick_method& handle, const char* problem, std::string_view name, Diagnostic& error) {
  WICK_SAY(error.set("{}: {} '{}'; it takes:", handle.file_plan.outline().name, problem, name));
  for (const std::string& each : handle.names.inputs) WICK_SAY(error.add(" {}", std::string_view(each)));
  return Status::kInvalidInput;
}

Status bind_by_name(wick_method& handle, const char* const* names, const wick_value* inputs, size_t count,
                    Diagnostic& error) {
  const std::vector<std::string>& known = handle.names.inputs;
  std::vector<size_t>& order = handle.input_order;
  std::fill(order.begin(), order.end(), count);
  for (size_t i = 0; i < count; ++i) {
    WICK_NOT_NULL(error, names);
    WICK_NOT_NULL(error, names[i]);
    const size_t position = std::find(known.begin(), known.end(), names[i]) - known.begin();
    if (position == known.size()) return refuse_name(handle, "no input is called", names[i], error);
    if (order[position] != count) return refuse_name(handle, "got two values for", names[i], error);
    order[position] = i;
  }
  for (size_t position = 0; position < order.size(); ++position) {
    handle.inputs[position] = {};
    if (order[position] != count) {
      WICK_TRY(bind_item(handle, position, inputs, order[position], error));
    } else if (handle.input_descriptions[position].value.kind != WICK_NONE) {
      return refuse_name(handle, "got no value for", known[position], error);
    }
  }
  return Status::kOk;
}

Status run(wick_method& handle, std::span<const wick_buffer> buffers, Diagnostic& error) {
  wick_instance& instance = handle.instance;
  std::unique_lock shared(instance.using_shared, std::defer_lock);
  if (instance.core.shares_buffers_with(handle.file_plan)) shared.lock();

  const RunOptions options{Workers(&instance.pool), instance.options.instruction_limit, &handle.cancelled,
                           handle.reporter.get()};
  const api::LentOutputs lent(handle, buffers);
  WICK_TRY(handle.method.run(handle.inputs, options, error));
  WICK_TRY(lent.copy_the_rest(options.workers, error));
  for (Index i = 0; i < std::ssize(handle.outputs); ++i) api::describe(handle.method.output(i), handle.outputs[i]);
  handle.has_outputs = true;
  return Status::kOk;
}

wick_status bind_and_run(wick_method* method, wick_error* error, FunctionRef<Status(Diagnostic&)> bind,
                         std::span<const wick_buffer> buffers = {}) {
  return api::guarded(error, [&](Diagnostic& diagnostic) {
    WICK_NOT_NULL(diagnostic, method);
    return exclusively(*method, diagnostic, [&] {
      method->has_outputs = method->runs_in_place = false;
      WICK_TRY(bind(diagnostic));
      return run(*method, buffers, diagnostic);
    });
  });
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

size_t wick_method_output_count(const wick_method* method) { return method != nullptr ? method->outputs.size() : 0; }

const char* wick_method_input_name(const wick_method* method, size_t index) {
  return index < wick_method_input_count(method) ? method->names.inputs[index].c_str() : nullptr;
}

const char* wick_method_output_name(const wick_method* method, size_t index) {
  return index < wick_method_output_count(method) ? method->names.outputs[index].c_str() : nullptr;
}

const char* wick_method_input_nesting(const wick_method* method) {
  return method != nullptr ? method->nesting.inputs : nullptr;
}

const char* wick_method_output_nesting(const wick_method* method) {
  return method != nullptr ? method->nesting.outputs : nullptr;
}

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
  return bind_and_run(method, error,
                      [&](Diagnostic& diagnostic) { return bind_in_order(*method, inputs, input_count, diagnostic); });
}

wick_status wick_method_run_named(wick_method* method, const char* const* names, const wick_value* inputs,
                                  size_t input_count, wick_error* error) {
  return bind_and_run(method, error, [&](Diagnostic& diagnostic) {
    return bind_by_name(*method, names, inputs, input_count, diagnostic);
  });
}

wick_status wick_method_input_place(wick_method* method, size_t index, void** data, wick_error* error) {
  return api::guarded(error, [&](Diagnostic& diagnostic) {
    WICK_NOT_NULL(diagnostic, method);
    WICK_NOT_NULL(diagnostic, data);
    return exclusively(*method, diagnostic, [&] { return api::find_input_place(*method, index, *data, diagnostic); });
  });
}

wick_status wick_method_run_in_place(wick_method* method, const wick_value* inputs, size_t input_count,
                                     const wick_buffer* buffers, size_t buffer_count, wick_error* error) {
  const std::span given(buffers, buffers != nullptr ? buffer_count : 0);
  const auto bind = [&](Diagnostic& diagnostic) {
    if (buffer_count > 0) WICK_NOT_NULL(diagnostic, buffers);
    WICK_TRY(api::prepare_buffers(*method, given, diagnostic));
    method->runs_in_place = true;
    return bind_in_order(*method, inputs, input_count, diagnostic);
  };
  return bind_and_run(method, error, bind, given);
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
