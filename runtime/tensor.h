// Tensors: a dtype, sizes and strides over memory that something else owns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/index.h"
#include "kernels/workers.h"
#include "runtime/scalar_type.h"
#include "runtime/status.h"

namespace wick {

using Shape = std::span<const Index>;
using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

// What is fixed about a tensor when its method loads.
struct TensorLayout {
  ScalarType dtype;
  bool dynamic;
  std::span<const int32_t> bounds;     // The sizes, or their upper bounds if `dynamic`.
  std::span<const uint8_t> dim_order;  // From the outermost dimension in memory to the innermost.
};

class Tensor {
 public:
  // A method's tensor, at its bounds. It stays dense in its dim order. `storage` holds twice its rank in numbers.
  Tensor(const TensorLayout& layout, const void* data, bool writable, Index* storage);
  Tensor(const Tensor&) = delete;
  Tensor& operator=(const Tensor&) = delete;

  ScalarType dtype() const { return dtype_; }
  int rank() const { return rank_; }
  Shape sizes() const { return {sizes_, rank_}; }
  Shape strides() const { return {strides_, rank_}; }  // In elements.
  Index size(int dim) const { return sizes_[dim]; }
  Index stride(int dim) const { return strides_[dim]; }
  Index numel() const;
  Index element_size() const { return wick::element_size(dtype_); }
  Index nbytes() const { return numel() * element_size(); }
  bool is_row_major() const;
  bool is_dynamic() const { return dynamic_; }
  bool is_writable() const { return writable_; }
  // A Python number, which yields to tensors in type promotion.
  bool is_number() const { return number_; }

  // Only for a method's tensors: a View has neither bounds nor a dim order.
  TensorLayout layout() const { return {dtype_, dynamic_, {bounds_, rank_}, {dim_order_, rank_}}; }

  // Unchecked: the caller has looked at dtype().
  template <class T = std::byte>
  const T* data() const {
    return static_cast<const T*>(data_);
  }
  template <class T = std::byte>
  T* data() {
    return static_cast<T*>(data_);
  }

  // Whether resize() would accept `sizes`: a static tensor's own, or any within a dynamic one's bounds.
  bool accepts(Shape sizes) const;
  // Every operator calls this on its outputs before it writes to them. The elements stay where they are in memory.
  Status resize(Shape sizes, Diagnostic& error);

  // Points at the memory of `source`, which has the same dtype, and takes `sizes`, which must fit in it.
  Status alias(const Tensor& source, Shape sizes, Diagnostic& error);

  // Moves a method's tensor to other memory of its full size, in another dim order. No element is copied.
  void relocate(void* data, const uint8_t* dim_order);

  // Counts the operands of a call that this tensor is. While it is two, it keeps its shape: resizing an output would
  // otherwise change an operand that has been checked.
  void count_as_operand() { operands_ = operands_ == 0 ? 1 : 2; }
  void end_call() { operands_ = 0; }

 protected:
  Tensor(Index* sizes, Index* strides) : sizes_(sizes), strides_(strides) {}
  void set_dense_strides();

 private:
  friend class View;

  void* data_ = nullptr;
  Index* sizes_;
  Index* strides_;
  const int32_t* bounds_ = nullptr;
  const uint8_t* dim_order_ = nullptr;  // Null for row-major.
  Index capacity_ = 0;                  // In elements.
  ScalarType dtype_ = ScalarType::kUInt8;
  uint8_t rank_ = 0;
  bool dynamic_ : 1 = false;
  bool writable_ : 1 = true;
  bool number_ : 1 = false;
  uint8_t operands_ = 0;
};

// A tensor on the stack, with any strides. Operators take views of their operands and of scratch, and may pass them to
// other operators. It cannot be resized. The steps below change it in place, check nothing, and take dims from 0.
class View : public Tensor {
 public:
  View() : Tensor(storage_, storage_ + kMaxRank) {}
  View(ScalarType dtype, const void* data, Shape sizes);  // Row-major.
  View(ScalarType dtype, const void* data, Shape sizes, const Index* strides);
  View(const TensorLayout& layout, const void* data);  // At its bounds, in its dim order.
  explicit View(const Tensor& tensor) : View() { assign(tensor); }
  View(const View& view) : View() { assign(view); }
  View& operator=(const View& view);
  ~View() = default;

  View& narrow(int dim, Index start, Index length, Index step = 1);
  View& select(int dim, Index position) { return narrow(dim, position, 1).remove(dim); }
  View& transpose(int a, int b);
  View& move_dim(int from, int to);
  // The rank must be below kMaxRank. With the default stride, the new dimension repeats the tensor.
  View& insert(int dim, Index size = 1, Index stride = 0);
  View& remove(int dim);
  View& restride(int dim, Index size, Index stride);
  View& expand(Shape sizes);  // Broadcasts.
  View& at_least_1d() { return rank() == 0 ? insert(0) : *this; }
  View& rebase(const void* data);

 protected:
  void mark_as_number() { number_ = true; }

 private:
  void assign(const Tensor& tensor);

  Index storage_[2 * kMaxRank];
};

// Between tensors of one dtype and shape, with any strides.
void copy_elements(const Tensor& to, const Tensor& from, Workers workers);

}  // namespace wick
