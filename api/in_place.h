// Calls that copy nothing: inputs that are filled where the method keeps them, and outputs in the caller's buffers.
#pragma once

#include <functional>

#include "api/handles.h"

namespace wick::api {

inline bool lies_in(const void* data, ConstBytes memory) {
  return !std::less<const void*>()(data, memory.data()) &&
         std::less<const void*>()(data, memory.data() + memory.size());
}

Status find_input_place(wick_method& handle, size_t index, void*& data, Diagnostic& error);
bool is_in_its_place(const wick_method& handle, size_t index, const void* data);

// Checks them. It allocates on a method's first call with any.
Status prepare_buffers(wick_method& handle, std::span<const wick_buffer> buffers, Diagnostic& error);

// While it lives, those outputs lie in their prepared buffers that can.
class LentOutputs {
 public:
  LentOutputs(wick_method& handle, std::span<const wick_buffer> buffers);
  LentOutputs(const LentOutputs&) = delete;
  LentOutputs& operator=(const LentOutputs&) = delete;
  ~LentOutputs();

  Status copy_the_rest(Workers workers, Diagnostic& error) const;

 private:
  wick_method& handle_;
  std::span<const wick_buffer> buffers_;
};

}  // namespace wick::api
