// The firmware entry points: checks of the caller's arguments, and values in their C form.
#include "wick/firmware.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include "api/firmware/model.h"

namespace wick::firmware {
namespace {

// A null array counts as an empty one, which is then refused for its length.
template <class T>
std::span<T> array_of(T* items, size_t count) {
  return {items, items != nullptr ? count : 0};
}

Diagnostic diagnostic_for(wick_firmware_error* error) {
  return WICK_MESSAGES && error != nullptr ? Diagnostic(error->message) : Diagnostic();
}

wick_status conclude(Status status, uint64_t arena_size, wick_firmware_error* error) {
  if (status != Status::kOk && error != nullptr) {
    error->arena_size = arena_size;
    if (!WICK_MESSAGES) error->message[0] = '\0';
  }
  return static_cast<wick_status>(status);
}

using Opener = FunctionRef<Status(Model&, Diagnostic&)>;

Status measure_in(void* place, size_t arena_size, Opener open, uint64_t& needed, Diagnostic& error) {
  Model& model = *new (place) Model;
  WICK_TRY(open(model, error));
  WICK_TRY(model.measure(sizeof(void*), needed, error));
  WICK_REQUIRE(error, needed <= arena_size, kOutOfMemory, "the arena has {} bytes, but the model needs {}", arena_size,
               needed);
  return Status::kOk;
}

// Even an arena with no room for the Model is told the size that it should have. Only then does that take the stack.
[[gnu::noinline]] Status measure_on_stack(size_t arena_size, Opener open, uint64_t& needed, Diagnostic& error) {
  alignas(Model) std::byte spare[sizeof(Model)];
  return measure_in(spare, arena_size, open, needed, error);
}

Status load_into(Bytes arena, Opener open, uint64_t& needed, Diagnostic& error) {
  WICK_REQUIRE(error, reinterpret_cast<uintptr_t>(arena.data()) % kAlignment == 0, kInvalidInput,
               "the arena must be aligned to {}", kAlignment);
  if (arena.size() < sizeof(Model)) return measure_on_stack(arena.size(), open, needed, error);
  WICK_TRY(measure_in(arena.data(), arena.size(), open, needed, error));
  return std::launder(reinterpret_cast<Model*>(arena.data()))->load(error);
}

wick_status load(Opener open, void* arena, size_t arena_size, wick_firmware_model** model, wick_firmware_error* error) {
  Diagnostic diagnostic = diagnostic_for(error);
  if (model == nullptr) return conclude(WICK_FAIL(diagnostic, kInvalidInput, "the model is null"), 0, error);
  uint64_t needed = 0;
  const Status status = load_into(array_of(static_cast<std::byte*>(arena), arena_size), open, needed, diagnostic);
  *model = status == Status::kOk ? static_cast<wick_firmware_model*>(arena) : nullptr;
  return conclude(status, needed, error);
}

// What must hold before a View can be made of it. The method compares that with what it expects.
Status check_input(const wick_firmware_value& input, Diagnostic& error) {
  if (input.kind == WICK_NONE) return Status::kOk;
  Index bytes = element_size_of(input.dtype);
  WICK_REQUIRE(error, input.kind >= WICK_TENSOR && input.kind <= WICK_STRING && bytes != 0, kInvalidInput,
               "unknown kind or dtype");
  WICK_REQUIRE(error, input.rank == 0 || (input.rank > 0 && input.rank <= kMaxRank && input.sizes != nullptr),
               kInvalidInput, "invalid rank, or no sizes");
  bool empty = false;
  for (const Index size : Shape(input.sizes, input.rank)) {
    empty |= size == 0;
    WICK_REQUIRE(error, size >= 0 && !__builtin_mul_overflow(bytes, std::max<Index>(size, 1), &bytes), kInvalidInput,
                 "invalid size {}", size);
  }
  WICK_REQUIRE(error, empty || input.data != nullptr, kInvalidInput, "its data is null");
  return Status::kOk;
}

bool holds(Bytes memory, const void* data) {
  return reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(memory.data()) < memory.size();
}

// Copying one input must not overwrite another, so an input may lie in what the call writes to only at its own place.
Status check_place(const wick_firmware_value& input, Index position, Model& model, LoadedMethod& loaded,
                   Diagnostic& error) {
  if (input.kind == WICK_NONE || !(holds(loaded.memory, input.data) || holds(model.lent(), input.data)))
    return Status::kOk;
  if (std::ranges::count(Shape(input.sizes, input.rank), 0) > 0) return Status::kOk;
  const Value place = position < std::ssize(loaded.plan.outline().inputs) ? loaded.method.input(position) : Value();
  WICK_REQUIRE(error, place.is_tensor() && place.tensor().data() == input.data, kInvalidInput,
               "its data is an output of this method, or the place of another input");
  return Status::kOk;
}

Value value_of(const wick_firmware_value& input, const Value& expected, View& view) {
  if (input.kind == WICK_NONE) return {};
  view = View(static_cast<ScalarType>(input.dtype), input.data, Shape(input.sizes, input.rank));
  if (input.kind == WICK_STRING) return {Kind::kString, input.data, static_cast<uint32_t>(view.nbytes())};
  if (expected.is_scalar() && input.rank == 0 && view.dtype() == expected.scalar().dtype()) {
    int64_t bits = 0;
    std::memcpy(&bits, input.data, view.element_size());
    if (expected.kind() == Kind::kDouble) return Value(std::bit_cast<double>(bits));
    return expected.kind() == Kind::kBool ? Value(bits != 0) : Value(bits);
  }
  for (int d = 0; input.strides != nullptr && d < input.rank; ++d) view.restride(d, input.sizes[d], input.strides[d]);
  return Value(view);
}

wick_firmware_value describe(const Value& output, int64_t* number) {
  if (output.is_tensor()) {
    const Tensor& tensor = output.tensor();
    return {WICK_TENSOR,
            static_cast<wick_dtype>(tensor.dtype()),
            tensor.rank(),
            tensor.sizes().data(),
            tensor.strides().data(),
            tensor.data()};
  }
  if (output.is_scalar()) {
    const int64_t* bits = new (number) int64_t(output.integer());
    return {.kind = WICK_NUMBER, .dtype = static_cast<wick_dtype>(output.scalar().dtype()), .data = bits};
  }
  if (output.kind() != Kind::kString) return {.kind = WICK_NONE};
  static constexpr Index kStride = 1;
  return {WICK_STRING,           WICK_UINT8, 1, new (number) Index(std::ssize(output.string())), &kStride,
          output.string().data()};
}

Status run(Model& model, std::string_view name, std::span<const wick_firmware_value> inputs,
           std::span<wick_firmware_value> outputs, Diagnostic& error) {
  Index index = 0;
  WICK_TRY(model.program().find_method(name, index, error));
  LoadedMethod& loaded = model.method(index);
  const Plan::Outline& outline = loaded.plan.outline();
  WICK_REQUIRE(error, outputs.size() <= outline.outputs.size(), kInvalidInput,
               "{} has {} outputs, but {} were asked for", name, outline.outputs.size(), outputs.size());
  for (Index i = 0; i < std::ssize(inputs); ++i) {
    Status status = check_input(inputs[i], error);
    if (status == Status::kOk) status = check_place(inputs[i], i, model, loaded, error);
    if (status != Status::kOk) {
      WICK_SAY(error.prefix("{}: input {}: ", name, i));
      return status;
    }
  }
  View& view = model.input_view();
  const auto input = [&](size_t i) { return value_of(inputs[i], loaded.method.value(outline.inputs[i]), view); };
  WICK_TRY(loaded.method.run(inputs.size(), input, {}, error));
  for (Index i = 0; i < std::ssize(outputs); ++i) outputs[i] = describe(loaded.method.output(i), &loaded.numbers[i]);
  return Status::kOk;
}

Status find_input(Model& model, std::string_view name, size_t position, wick_firmware_value& input, void*& place,
                  Diagnostic& error) {
  Index index = 0;
  WICK_TRY(model.program().find_method(name, index, error));
  LoadedMethod& loaded = model.method(index);
  const size_t count = loaded.plan.outline().inputs.size();
  WICK_REQUIRE(error, position < count, kInvalidInput, "{} has {} inputs, and so no input {}", name, count, position);
  const Value& value = loaded.method.input(static_cast<Index>(position));
  WICK_REQUIRE(error, value.is_tensor() && value.tensor().is_writable(), kInvalidInput,
               "input {} of {} is no tensor, and so has no place", position, name);
  Tensor& tensor = value.tensor();
  WICK_TRY(tensor.resize(View(tensor.layout(), nullptr).sizes(), error));
  input = describe(value, nullptr);
  place = tensor.data();
  return Status::kOk;
}

}  // namespace
}  // namespace wick::firmware

using namespace wick;
using namespace wick::firmware;

wick_status wick_firmware_load(const void* program, size_t program_size, void* arena, size_t arena_size,
                               wick_firmware_model** model, wick_firmware_error* error) {
  const auto open = [&](Model& opened, Diagnostic& diagnostic) {
    return opened.open({program, program_size}, diagnostic);
  };
  return load(open, arena, arena_size, model, error);
}

wick_status wick_firmware_load_with_data(const void* program, size_t program_size, const wick_firmware_file* data_files,
                                         size_t data_file_count, void* arena, size_t arena_size,
                                         wick_firmware_model** model, wick_firmware_error* error) {
  const auto open = [&](Model& opened, Diagnostic& diagnostic) {
    WICK_TRY(opened.open_data(array_of(data_files, data_file_count), diagnostic));
    return opened.open({program, program_size}, diagnostic);
  };
  return load(open, arena, arena_size, model, error);
}

wick_status wick_firmware_input(wick_firmware_model* model, const char* method, size_t position,
                                wick_firmware_value* input, void** place, wick_firmware_error* error) {
  Diagnostic diagnostic = diagnostic_for(error);
  const Status status =
      model == nullptr || method == nullptr || input == nullptr || place == nullptr
          ? WICK_FAIL(diagnostic, kInvalidInput, "an argument is null")
          : find_input(*reinterpret_cast<Model*>(model), method, position, *input, *place, diagnostic);
  return conclude(status, 0, error);
}

wick_status wick_firmware_run(wick_firmware_model* model, const char* method, const wick_firmware_value* inputs,
                              size_t input_count, wick_firmware_value* outputs, size_t output_count,
                              wick_firmware_error* error) {
  Diagnostic diagnostic = diagnostic_for(error);
  const Status status = model == nullptr || method == nullptr
                            ? WICK_FAIL(diagnostic, kInvalidInput, "the model or the method is null")
                            : run(*reinterpret_cast<Model*>(model), method, array_of(inputs, input_count),
                                  array_of(outputs, output_count), diagnostic);
  return conclude(status, 0, error);
}
