#include "runtime/tensor.h"

#include <algorithm>
#include <utility>

#include "kernels/strided.h"

namespace wick {
namespace {

Index product(Shape sizes) {
  // Unsigned, because the sizes beside a 0 may be anything.
  size_t product = 1;
  for (const Index size : sizes) product *= static_cast<size_t>(size);
  return static_cast<Index>(product);
}

}  // namespace

Tensor::Tensor(const TensorLayout& layout, const void* data, bool writable, Index* storage)
    : data_(const_cast<void*>(data)),
      sizes_(storage),
      strides_(storage + layout.bounds.size()),
      bounds_(layout.bounds.data()),
      dim_order_(layout.dim_order.data()),
      dtype_(layout.dtype),
      rank_(static_cast<uint8_t>(layout.bounds.size())),
      dynamic_(layout.dynamic),
      writable_(writable) {
  std::copy_n(bounds_, rank_, sizes_);
  set_dense_strides();
  capacity_ = numel();
}

Index Tensor::numel() const { return product(sizes()); }

bool Tensor::is_row_major() const {
  Index stride = 1;
  for (int d = rank_ - 1; d >= 0; --d) {
    if (sizes_[d] != 1 && strides_[d] != stride) return numel() == 0;
    stride *= sizes_[d];
  }
  return true;
}

void Tensor::set_dense_strides() {
  Index stride = 1;
  for (int position = rank_ - 1; position >= 0; --position) {
    const int d = dim_order_ != nullptr ? dim_order_[position] : position;
    strides_[d] = stride;
    stride *= std::max<Index>(sizes_[d], 1);
  }
}

bool Tensor::accepts(Shape sizes) const {
  if (sizes.size() != rank_) return false;
  const bool resizable = dynamic_ && bounds_ != nullptr;
  for (int d = 0; d < rank_; ++d) {
    if (resizable ? sizes[d] < 0 || sizes[d] > bounds_[d] : sizes[d] != sizes_[d]) return false;
  }
  return !resizable || product(sizes) <= capacity_;
}

Status Tensor::resize(Shape sizes, Diagnostic& error) {
  const bool resizable = dynamic_ && bounds_ != nullptr;
  WICK_REQUIRE(error, accepts(sizes), kInvalidArgument, "the result has shape {}, but the file plans {}{}", sizes,
               resizable ? "at most " : "", (resizable ? View(layout(), nullptr) : View(*this)).sizes());
  if (resizable) {
    WICK_REQUIRE(error, operands_ < 2 || std::equal(sizes.begin(), sizes.end(), sizes_), kInvalidArgument,
                 "the result has shape {}, but is also an operand of shape {}", sizes, this->sizes());
    std::copy_n(sizes.data(), rank_, sizes_);
    set_dense_strides();
  }
  return Status::kOk;
}

Status Tensor::alias(const Tensor& source, Shape sizes, Diagnostic& error) {
  WICK_REQUIRE(error, dtype_ == source.dtype_ && product(sizes) <= source.capacity_, kInvalidArgument,
               "{} {} cannot be a view of {} {}", dtype_, sizes, source.dtype_, source.sizes());
  const Index own_capacity = std::exchange(capacity_, source.capacity_);
  const Status status = resize(sizes, error);
  if (status != Status::kOk) {
    capacity_ = own_capacity;
    return status;
  }
  data_ = source.data_;
  writable_ = source.writable_;
  return Status::kOk;
}

void Tensor::relocate(void* data, const uint8_t* dim_order) {
  data_ = data;
  dim_order_ = dim_order;
  set_dense_strides();
}

View::View(ScalarType dtype, const void* data, Shape sizes) : View() {
  dtype_ = dtype;
  rebase(data);
  rank_ = static_cast<uint8_t>(sizes.size());
  std::copy_n(sizes.data(), rank_, sizes_);
  set_dense_strides();
}

View::View(ScalarType dtype, const void* data, Shape sizes, const Index* strides) : View(dtype, data, sizes) {
  std::copy_n(strides, rank_, strides_);
}

View::View(const TensorLayout& layout, const void* data) : View() {
  Index storage[2 * kMaxRank];
  assign(Tensor(layout, data, true, storage));
}

View& View::operator=(const View& view) {
  if (this != &view) assign(view);
  return *this;
}

void View::assign(const Tensor& tensor) {
  data_ = tensor.data_;
  dtype_ = tensor.dtype_;
  rank_ = tensor.rank_;
  number_ = tensor.number_;
  dynamic_ = tensor.dynamic_;  // For prepare functions. Having no bounds, a view still cannot be resized.
  for (int d = 0; d < rank_; ++d) restride(d, tensor.sizes_[d], tensor.strides_[d]);
}

View& View::narrow(int dim, Index start, Index length, Index step) {
  if (length > 0 && numel() > 0) rebase(data() + start * strides_[dim] * element_size());
  return restride(dim, length, length > 1 ? strides_[dim] * step : strides_[dim]);
}

View& View::transpose(int a, int b) {
  std::swap(sizes_[a], sizes_[b]);
  std::swap(strides_[a], strides_[b]);
  return *this;
}

View& View::move_dim(int from, int to) {
  for (; from < to; ++from) transpose(from, from + 1);
  for (; from > to; --from) transpose(from, from - 1);
  return *this;
}

View& View::insert(int dim, Index size, Index stride) {
  const int last = rank_++;
  return restride(last, size, stride).move_dim(last, dim);
}

View& View::remove(int dim) { return move_dim(dim, --rank_); }

View& View::restride(int dim, Index size, Index stride) {
  sizes_[dim] = size;
  strides_[dim] = stride;
  return *this;
}

View& View::expand(Shape sizes) {
  while (rank_ < sizes.size()) insert(0);
  for (int d = 0; d < rank_; ++d) {
    if (sizes_[d] != sizes[d]) restride(d, sizes[d], 0);
  }
  return *this;
}

View& View::rebase(const void* data) {
  data_ = const_cast<void*>(data);
  return *this;
}

void copy_elements(const Tensor& to, const Tensor& from, Workers workers) {
  const Index size = to.element_size();
  StridedLoop(to.sizes())
      .add(to.data(), size, to.sizes(), to.strides().data())
      .add(from.data(), size, from.sizes(), from.strides().data())
      .run(workers, 1, [size](const Run& run) { copy_run(run, size); });
}

}  // namespace wick
