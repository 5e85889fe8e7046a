// Calls an operator by name as the executor would: kinds checked, memory prepared from bounds, outputs resized.
//
//   Array out = Array::dynamic(ScalarType::kFloat32, {8});
//   ASSERT_TRUE(call("aten::add.out", {Array::of<float>({2}, {1, 2}), Array::of<float>({}, {3}), 1, out}));
//   EXPECT_THAT(out.values<float>(), ElementsAre(4, 5));
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "portable_ops/support/dispatch.h"
#include "runtime/operator.h"

namespace wick::test {

using Sizes = std::vector<Index>;
using Ints = std::vector<int64_t>;
using DimOrder = std::vector<uint8_t>;  // Empty for row-major.

// A tensor that owns its memory. Copies share it.
class Array {
 public:
  // Filled with junk, so that an operator that forgets to write is noticed.
  Array(ScalarType dtype, const Sizes& sizes, DimOrder order = {}, bool dynamic = false);
  static Array dynamic(ScalarType dtype, const Sizes& bounds, DimOrder order = {}) {
    return {dtype, bounds, std::move(order), true};
  }

  // `values` are in row-major order. T is not bool: use as() for that.
  template <class T>
  static Array of(const Sizes& sizes, const std::vector<T>& values) {
    return from_row_major(ops::dtype_of<T>(), sizes, values.data(), std::ssize(values));
  }
  // Floats in [-1, 1), integers in [0, 10), or random bools.
  static Array random(ScalarType dtype, const Sizes& sizes, uint32_t seed);

  // A copy in another dtype or dim order.
  Array as(ScalarType dtype, DimOrder order = {}) const;

  // Cast to T, in row-major order.
  template <class T>
  std::vector<T> values() const {
    const Array cast = as(ops::dtype_of<T>());
    const T* first = cast.tensor().template data<T>();
    return {first, first + cast.tensor().numel()};
  }

  Sizes sizes() const { return {tensor().sizes().begin(), tensor().sizes().end()}; }
  Tensor& tensor() const;

 private:
  struct Owned;
  static Array from_row_major(ScalarType dtype, const Sizes& sizes, const void* values, Index count);

  std::shared_ptr<Owned> owned_;
};

using Arrays = std::vector<std::optional<Array>>;
inline constexpr std::nullopt_t kNone = std::nullopt;

// A Scalar* is the result slot of an operator that returns a number.
using Argument = std::variant<std::nullopt_t, bool, int64_t, double, ScalarType, std::string, Array, Ints,
                              std::vector<double>, std::vector<bool>, Arrays, Scalar*>;

// Runs with three workers, one after the other. A failure's message is the operator's.
::testing::AssertionResult call(std::string_view name, const std::vector<Argument>& arguments);
::testing::AssertionResult call(const Operator& op, const std::vector<Argument>& arguments);

// The message with which the call is refused; empty if it succeeds.
std::string refusal(std::string_view name, const std::vector<Argument>& arguments);

}  // namespace wick::test
