// The one mechanism under all operators that index with tensors: describe which elements are meant, then read them or
// write to them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "portable_ops/support/shapes.h"
#include "runtime/context.h"
#include "runtime/tensor.h"

namespace wick::ops {

inline constexpr DtypeSet kIndexDtypes = ScalarType::kInt32 | ScalarType::kInt64;
inline constexpr DtypeSet kMaskDtypes = ScalarType::kBool | ScalarType::kUInt8;

// Elements of a tensor, arranged in the shape of `base`. Each lies index * `stride` elements beyond that of `base`.
struct Selection {
  // Given a `base` without its indexed dimensions, puts those of `index` at `dim`.
  Status insert_index_dimensions(Context& ctx, int dim);

  View base;
  View index;      // Checked. It broadcasts to `base`.
  Index size = 0;  // Added to a negative index.
  Index stride = 0;
};

enum class Negative : uint8_t { kRefused, kFromEnd };

// Whether all of `index`, which is dense or expands a dense tensor, lies within a dimension of that size.
Status check_indices(Context& ctx, const Tensor& index, int dim, Index size, Negative negative);

// tensor[:, ..., :, index] for a dense `index`, which may have any rank.
Status select_slices(Context& ctx, const Tensor& tensor, int64_t dim, const Tensor& index, Negative negative,
                     Selection& selection);

// The same for operators whose `index` is a list. The selection keeps the rank of `tensor`.
Status select_listed_slices(Context& ctx, const Tensor& tensor, int64_t dim, const Tensor& index, Selection& selection);

// One element for each of `index`, with its position along `dim` replaced, as gather and scatter mean it.
Status select_elements(Context& ctx, const Tensor& tensor, int64_t dim, const Tensor& index, Selection& selection);

// Resizes `out` to the selection, and copies it there.
Status read_selection(Context& ctx, const Selection& selection, Tensor& out);

enum class Combine : uint8_t { kReplace, kAdd, kMultiply, kMax, kMin };

// Checks that `values` can be combined into a selection of `out`, and only then makes `out` a copy of `self`.
Status start_update(Context& ctx, Tensor& out, const Tensor& self, const Selection& selection, const Tensor& values,
                    Combine combine);

// Combines checked `values` into the selected elements. Those that are selected twice get theirs in row-major order.
Status write_selection(Context& ctx, const Selection& selection, const Tensor& values, Combine combine);

// Whether the elements of a broadcast shape can be counted in an Index.
Status check_countable(Context& ctx, Shape shape);

// Refuses to write over something that has been checked and is still to be read.
Status check_apart(Context& ctx, const Tensor& out, const Tensor& checked);

// Calls `body.template operator()<Element>()` with a type that can be copied as an element of that size.
template <class Body>
void with_element_size(Index size, const Body& body) {
  switch (size) {
    case 1:
      return body.template operator()<std::array<std::byte, 1>>();
    case 2:
      return body.template operator()<std::array<std::byte, 2>>();
    case 4:
      return body.template operator()<std::array<std::byte, 4>>();
    case 8:
      return body.template operator()<std::array<std::byte, 8>>();
    default:
      return body.template operator()<std::array<std::byte, 16>>();
  }
}

}  // namespace wick::ops
