#include "api/in_place.h"

#include <algorithm>

namespace wick::api {
namespace {

size_t largest_bytes(const Description& description) {
  const wick_value& value = description.value;
  size_t bytes = wick_dtype_size(value.dtype);
  for (int d = 0; d < value.rank; ++d) bytes *= static_cast<size_t>(value.sizes[d]);
  return bytes;
}

bool overlap(ConstBytes a, ConstBytes b) {
  return !a.empty() && !b.empty() && (lies_in(a.data(), b) || lies_in(b.data(), a));
}

// Kernels may read past a tensor's end, which is harmless within a page.
bool can_be_overread(const wick_buffer& buffer, size_t bytes) {
  constexpr uintptr_t kSmallestPage = 4096;
  const uintptr_t last = reinterpret_cast<uintptr_t>(buffer.data) + bytes - 1;
  return buffer.capacity >= bytes + kSpareBytes || last % kSmallestPage + kSpareBytes < kSmallestPage;
}

Status check_buffer(const wick_method& handle, std::span<const wick_buffer> buffers, size_t index, Diagnostic& error) {
  const auto bytes_of = [&](size_t i) {
    const bool is_given = buffers[i].data != nullptr;
    return ConstBytes(static_cast<std::byte*>(buffers[i].data),
                      is_given ? largest_bytes(handle.output_descriptions[i]) : 0);
  };
  const wick_value& output = handle.output_descriptions[index].value;
  WICK_REQUIRE(error, output.kind == WICK_TENSOR, kInvalidInput, "it is no tensor, and takes no buffer");
  const ConstBytes own = bytes_of(index);
  WICK_REQUIRE(error, own.size() <= buffers[index].capacity, kInvalidInput,
               "it may have {} bytes, but its buffer only {}", own.size(), buffers[index].capacity);
  const size_t alignment = std::min<size_t>(wick_dtype_size(output.dtype), 8);
  WICK_REQUIRE(error, reinterpret_cast<uintptr_t>(own.data()) % alignment == 0, kInvalidInput,
               "its buffer is not aligned to {} bytes", alignment);
  WICK_REQUIRE(error, !overlap(own, handle.memory.bytes()), kInvalidInput, "its buffer is the method's own memory");
  for (size_t i = 0; i < index; ++i)
    WICK_REQUIRE(error, !overlap(own, bytes_of(i)), kInvalidInput, "its buffer overlaps that of output {}", i);
  return Status::kOk;
}

}  // namespace

Status find_input_place(wick_method& handle, size_t index, void*& data, Diagnostic& error) {
  const size_t count = handle.inputs.size();
  WICK_REQUIRE(error, index < count && handle.input_descriptions[index].value.kind == WICK_TENSOR, kInvalidInput,
               "{} has no tensor as its input {}", handle.file_plan.outline().name, index);
  handle.input_places.resize(count);
  handle.separate_inputs.resize(count);
  const auto memory_of = [&](size_t i) {
    const Value& input = handle.method.input(static_cast<Index>(i));
    return input.is_tensor() ? Bytes(input.tensor().data(), largest_bytes(handle.input_descriptions[i])) : Bytes();
  };
  if (handle.input_places[index] == nullptr) {
    Bytes memory = memory_of(index);
    // A plan may give an input that nothing reads the memory of another.
    bool is_own = lies_in(memory.data(), handle.memory.bytes());
    for (size_t i = 0; i < count; ++i) is_own = is_own && (i == index || !overlap(memory, memory_of(i)));
    if (!is_own) {
      WICK_TRY(Mapping::of_zeros(memory.size() + 1, handle.separate_inputs[index], error));
      memory = handle.separate_inputs[index].bytes();
    }
    handle.input_places[index] = memory.data();
  }
  data = handle.input_places[index];
  return Status::kOk;
}

bool is_in_its_place(const wick_method& handle, size_t index, const void* data) {
  return index < handle.input_places.size() && handle.input_places[index] == data;
}

Status prepare_buffers(wick_method& handle, std::span<const wick_buffer> buffers, Diagnostic& error) {
  const std::string_view name = handle.file_plan.outline().name;
  if (buffers.empty()) return Status::kOk;
  WICK_REQUIRE(error, buffers.size() == handle.outputs.size(), kInvalidInput, "{} has {} outputs, but got {} buffers",
               name, handle.outputs.size(), buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].data == nullptr || check_buffer(handle, buffers, i, error) == Status::kOk) continue;
    WICK_SAY(error.prefix("{}: output {}: ", name, i));
    return Status::kInvalidInput;
  }
  if (!handle.output_groups.empty()) return Status::kOk;
  Dataflow dataflow;
  WICK_TRY(analyse(handle.method.plan(), handle.instance.core, dataflow, error));
  std::vector<OutputGroup> groups;
  groups.reserve(buffers.size());
  for (Index i = 0; i < std::ssize(buffers); ++i) groups.emplace_back(handle.method, handle.instance.core, dataflow, i);
  handle.output_groups = std::move(groups);
  return Status::kOk;
}

LentOutputs::LentOutputs(wick_method& handle, std::span<const wick_buffer> buffers)
    : handle_(handle), buffers_(buffers) {
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].data != nullptr && can_be_overread(buffers[i], largest_bytes(handle.output_descriptions[i])))
      handle.output_groups[i].move_to(handle.method, static_cast<std::byte*>(buffers[i].data));
  }
}

LentOutputs::~LentOutputs() {
  for (size_t i = 0; i < buffers_.size(); ++i) handle_.output_groups[i].move_to(handle_.method, nullptr);
}

Status LentOutputs::copy_the_rest(Workers workers, Diagnostic& error) const {
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const Value& output = handle_.method.output(static_cast<Index>(i));
    if (buffers_[i].data == nullptr || !output.is_tensor() || output.tensor().data() == buffers_[i].data) continue;
    const View target(output.tensor().dtype(), buffers_[i].data, output.tensor().sizes());
    WICK_REQUIRE(error, static_cast<size_t>(target.nbytes()) <= buffers_[i].capacity, kInvalidFile,
                 "output {} is larger than the file describes it", i);
    copy_elements(target, output.tensor(), workers);
  }
  return Status::kOk;
}

}  // namespace wick::api
