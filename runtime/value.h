// The values that a method's instructions read and write.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>
#include <type_traits>

#include "kernels/float64.h"
#include "runtime/status.h"
#include "runtime/tensor.h"

namespace wick {

// In the order of the file's union.
enum class Kind : uint8_t {
  kNone,
  kInt,
  kBool,
  kDouble,
  kTensor,
  kString,
  kIntList,
  kDoubleList,
  kBoolList,
  kTensorList,
  kOptionalTensorList,
};

void write(Diagnostic& diagnostic, Kind kind);

// Truncates. NaN and whatever is out of range give the lowest value, as PyTorch does on x86.
template <class Integer, class Float>
constexpr Integer truncate_to(Float value) {
  if constexpr (kHasFloat64 || (sizeof(Float) == 4 && sizeof(Integer) <= 4)) {
    constexpr auto kLimit = static_cast<Float>(uint64_t{1} << (8 * sizeof(Integer) - 1));
    return static_cast<Integer>(value >= -kLimit && value < kLimit ? value : -kLimit);
  } else {
    // The compiler's library would go through float64, even from a float.
    constexpr Integer kLowest = std::numeric_limits<Integer>::min();
    const int64_t whole = by_bits::truncate(float_cast<double>(value));
    return whole >= kLowest && whole <= ~kLowest ? static_cast<Integer>(whole) : kLowest;
  }
}

// A Python int, float or bool.
class Scalar {
 public:
  constexpr Scalar(bool value) : kind_(Kind::kBool), integer_(value ? 1 : 0) {}
  constexpr Scalar(double value) : kind_(Kind::kDouble), real_(value) {}
  template <std::integral T>
  constexpr Scalar(T value) : kind_(Kind::kInt), integer_(static_cast<int64_t>(value)) {}

  Kind kind() const { return kind_; }
  bool is_double() const { return kind_ == Kind::kDouble; }
  ScalarType dtype() const {
    return is_double() ? ScalarType::kFloat64 : kind_ == Kind::kBool ? ScalarType::kBool : ScalarType::kInt64;
  }

  // T is bool, an integer, or a real or complex float.
  template <class T>
  T to() const {
    if constexpr (std::is_same_v<T, bool>) {
      return is_double() ? std::bit_cast<uint64_t>(real_) << 1 != 0 : integer_ != 0;
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(is_double() ? truncate_to<int64_t>(real_) : integer_);
    } else {
      return is_double() ? float_cast<T>(real_) : float_cast<T>(integer_);
    }
  }

 private:
  friend class Value;

  Kind kind_;
  union {
    int64_t integer_;
    double real_;
  };
};

void write(Diagnostic& diagnostic, Scalar scalar);

// Sixteen bytes on every target. The accessors are unchecked: the executor has compared kinds with signatures.
class Value {
 public:
  constexpr Value() : integer_(0) {}
  explicit Value(Scalar scalar);
  explicit Value(Tensor& tensor) : kind_(Kind::kTensor), tensor_(&tensor) {}
  // A string or a list. The items of an IntList (int64) and of tensor lists (int32) are the indices of other values.
  Value(Kind kind, const void* items, uint32_t count) : kind_(kind), count_(count), items_(items) {}

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::kNone; }
  bool is_tensor() const { return kind_ == Kind::kTensor; }
  bool is_scalar() const { return kind_ >= Kind::kInt && kind_ <= Kind::kDouble; }

  int64_t integer() const { return integer_; }  // Of an Int or a Bool.
  Scalar scalar() const;
  Tensor& tensor() const { return *tensor_; }
  std::string_view string() const { return {static_cast<const char*>(items_), count_}; }
  template <class T>
  std::span<const T> items() const {
    return {static_cast<const T*>(items_), count_};
  }

 private:
  Kind kind_ = Kind::kNone;
  uint32_t count_ = 0;
  union {
    alignas(8) int64_t integer_;  // A Double keeps its bits here.
    Tensor* tensor_;
    const void* items_;
  };
};

// A method's values by index. Lists look their items up at each use, because instructions overwrite values.
class ValueTable {
 public:
  virtual Value& at(Index index) = 0;

 protected:
  ~ValueTable() = default;
};

// A list of other values. `Item` is what indexing gives.
template <class Item, class Position>
class ValueList {
 public:
  class Iterator {
   public:
    Iterator(const ValueList& list, Index at) : list_(&list), at_(at) {}
    Item operator*() const { return (*list_)[at_]; }
    void operator++() { ++at_; }
    bool operator==(const Iterator&) const = default;

   private:
    const ValueList* list_;
    Index at_;
  };

  constexpr ValueList() = default;
  ValueList(ValueTable& table, std::span<const Position> positions) : table_(&table), positions_(positions) {}

  Index size() const { return std::ssize(positions_); }
  bool empty() const { return positions_.empty(); }
  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, size()}; }

  Item operator[](Index i) const {
    const auto position = static_cast<Index>(positions_[i]);
    if constexpr (std::is_same_v<Item, Value&>) {
      return table_->at(position);
    } else if constexpr (std::is_same_v<Item, int64_t>) {
      return table_->at(position).integer();
    } else if constexpr (std::is_pointer_v<Item>) {
      if (position < 0) return nullptr;
      const Value& value = table_->at(position);
      return value.is_none() ? nullptr : &value.tensor();
    } else {
      return table_->at(position).tensor();
    }
  }

  ValueTable& table() const { return *table_; }
  std::span<const Position> positions() const { return positions_; }

 private:
  ValueTable* table_ = nullptr;
  std::span<const Position> positions_;
};

using Arguments = ValueList<Value&, int32_t>;
using IntList = ValueList<int64_t, int64_t>;
using TensorList = ValueList<const Tensor&, int32_t>;
using OptionalTensorList = ValueList<const Tensor*, int32_t>;  // None is null.
using OutTensorList = ValueList<Tensor&, int32_t>;
using DoubleList = std::span<const double>;
using BoolList = std::span<const uint8_t>;

void write(Diagnostic& diagnostic, IntList list);

}  // namespace wick
