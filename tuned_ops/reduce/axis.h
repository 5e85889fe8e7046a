// Presents tensors as the loops of kernels/reduce need them: as dense float32, around one axis.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "kernels/reduce/reduce.h"
#include "runtime/context.h"
#include "tuned_ops/elementwise/evaluate.h"

namespace wick::tuned {

// How the dimensions whose bits are set lie in the memory of a dense tensor. Empty if they are not neighbours there, if
// the tensor has no elements or is not of kSingleFloats, or if the loops would leave most of their lanes idle.
std::optional<reduce::Axis> axis_of(const Tensor& x, uint32_t dims);

// Whether the dense `result`, which has the other dimensions of `x`, keeps them in the same order in memory.
bool keeps_order(const Tensor& x, uint32_t dims, const Tensor& result);

// A dense tensor of kSingleFloats as float32, in the same layout: itself, or else a stand-in in scratch. A null tensor
// gives a null pointer.
class Floats {
 public:
  static void reserve(Needs& needs, std::initializer_list<const Tensor*> tensors);

  Status open_input(Context& ctx, const Tensor* tensor);
  Status open_output(Context& ctx, const Tensor* tensor);
  Status close_output(Context& ctx) const;

  float* data() const { return data_; }

 private:
  bool is_stand_in() const { return tensor_ != nullptr && tensor_->dtype() != ScalarType::kFloat32; }
  View stand_in() const { return {ScalarType::kFloat32, data_, tensor_->sizes(), tensor_->strides().data()}; }

  const Tensor* tensor_ = nullptr;
  float* data_ = nullptr;
};

}  // namespace wick::tuned
