// Bytes that are either borrowed from the program or shared on the heap.
#pragma once

#include <memory>
#include <span>

#include "runtime/status.h"
#include "runtime/tensor.h"

namespace wick::xnnpack {

class Blob {
 public:
  Blob() = default;
  // Borrows bytes that outlive the method.
  explicit Blob(ConstBytes bytes) : bytes_(bytes) {}
  // Shares bytes that `owner` keeps alive.
  Blob(ConstBytes bytes, std::shared_ptr<const void> owner) : bytes_(bytes), owner_(std::move(owner)) {}

  // Becomes `count` uninitialised elements on the heap, followed by the margin that XNNPACK may read.
  template <class T>
  Status allocate(Index count, T*& elements, Diagnostic& error) {
    WICK_TRY(allocate_bytes(static_cast<size_t>(count) * sizeof(T), error));
    elements = const_cast<T*>(as<T>().data());
    return Status::kOk;
  }
  // Replaces the bytes with a copy, which is aligned and has that margin.
  Status copy_to_heap(Diagnostic& error);
  // Lets go of the bytes. If they are part of a mapped file, its pages leave memory until they are read again.
  void discard();

  const std::byte* data() const { return bytes_.data(); }
  Index size() const { return std::ssize(bytes_); }
  const std::shared_ptr<const void>& owner() const { return owner_; }
  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

 private:
  Status allocate_bytes(size_t size, Diagnostic& error);

  ConstBytes bytes_;
  std::shared_ptr<const void> owner_;
};

}  // namespace wick::xnnpack
