#include "portable_ops/indexing/selection.h"

#include <algorithm>
#include <functional>
#include <type_traits>

#include "portable_ops/shape/views.h"
#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/copy.h"

namespace wick::ops {
namespace {

// The operands of every loop here.
enum Operand : uint8_t { kPlain, kBase, kIndex };

// The first index outside [low, high], or `count`.
template <class T>
Index find_outside(const T* indices, Index count, Index low, Index high) {
  // Inside the range, neither difference has its top bit set. Testing chunks that way lets the compiler use vectors.
  using Bits = std::make_unsigned_t<T>;
  constexpr Index kChunk = 64;
  Index i = 0;
  for (; i + kChunk <= count; i += kChunk) {
    Bits differences = 0;
    for (Index k = 0; k < kChunk; ++k) {
      const auto index = static_cast<Bits>(indices[i + k]);
      differences |= (index - static_cast<Bits>(low)) | (static_cast<Bits>(high) - index);
    }
    if (static_cast<T>(differences) < 0) break;
  }
  while (i < count && indices[i] >= low && indices[i] <= high) ++i;
  return i;
}

// From an index to a distance in bytes. Loops take it by value, so that their stores cannot seem to change it.
struct Locator {
  explicit Locator(const Selection& selection)
      : size(selection.size),
        step(selection.stride * selection.base.element_size()),
        narrow(selection.index.dtype() == ScalarType::kInt32) {}

  Index operator()(int64_t index) const { return static_cast<Index>(index < 0 ? index + size : index) * step; }
  std::byte* first_of(const Run& run) const {
    return run.data[kBase] + (*this)(narrow ? run.at<int32_t>(kIndex, 0) : run.at<int64_t>(kIndex, 0));
  }

  Index size;
  Index step;
  bool narrow;
};

// Calls body(selected, plain) on each pair of elements.
template <class Element, class Body>
void for_each_pair(const Run run, const Locator locator, const Body body) {
  const auto walk = [&]<class T>(T /*index_type*/) {
    for (Index i = 0; i < run.count; ++i) {
      std::byte* selected = run.data[kBase] + i * run.step[kBase] + locator(run.at<T>(kIndex, i));
      body(*reinterpret_cast<Element*>(selected), run.at<Element>(kPlain, i));
    }
  };
  return locator.narrow ? walk(int32_t{}) : walk(int64_t{});
}

template <bool kToSelected>
void copy_pairs(const Run& run, Locator locator, ScalarType dtype) {
  if (run.step[kIndex] == 0) {
    const Lane selected(dtype, locator.first_of(run), run.step[kBase]);
    const Lane plain(dtype, run.data[kPlain], run.step[kPlain]);
    return kToSelected ? convert(selected, plain, run.count) : convert(plain, selected, run.count);
  }
  with_element_size(element_size(dtype), [&]<class Element>() {
    for_each_pair<Element>(run, locator, [](Element& selected, Element& plain) {
      (kToSelected ? selected : plain) = kToSelected ? plain : selected;
    });
  });
}

template <class T>
T combined(Combine combine, T a, T b) {
  if constexpr (!ComplexNumber<T>) {
    if (combine == Combine::kMax) return larger(a, b);
    if (combine == Combine::kMin) return smaller(a, b);
  }
  return combine == Combine::kAdd ? plus(a, b) : times(a, b);
}

// Each chunk is read before it is written, so the compiler can use vectors even though the two may overlap.
template <class T>
void add_row(T* row, const T* values, Index count) {
  constexpr Index kChunk = 16 / sizeof(T);
  Index i = 0;
  for (; i + kChunk <= count; i += kChunk) {
    T sums[kChunk];
    for (Index k = 0; k < kChunk; ++k) sums[k] = plus(row[i + k], values[i + k]);
    for (Index k = 0; k < kChunk; ++k) row[i + k] = sums[k];
  }
  for (; i < count; ++i) row[i] = plus(row[i], values[i]);
}

template <class T>
void combine_pairs(const Run& run, Locator locator, ScalarType dtype, Combine combine) {
  if (dtype != dtype_of<T>()) {
    // Rounds at each step, as PyTorch does.
    return for_each_pair<std::byte>(run, locator, [=](std::byte& selected, const std::byte& plain) {
      const Lane target(dtype, &selected, 0);
      store(target, 0, combined(combine, read<T>(target), read<T>({dtype, &plain, 0})));
    });
  }
  if (combine != Combine::kAdd) {
    return for_each_pair<T>(run, locator, [=](T& selected, T plain) { selected = combined(combine, selected, plain); });
  }
  if (run.step[kIndex] == 0 && run.step[kBase] == sizeof(T) && run.step[kPlain] == sizeof(T)) {
    return add_row(reinterpret_cast<T*>(locator.first_of(run)), &run.at<T>(kPlain, 0), run.count);
  }
  for_each_pair<T>(run, locator, [](T& selected, T plain) { selected = plus(selected, plain); });
}

// Threads may share a dimension that is not indexed, since its slices have no element in common. The outermost one is
// best, and slices that share cache lines are not worth it.
int dimension_to_share(const View& base) {
  for (int d = 0; d < base.rank(); ++d) {
    if (base.size(d) > 1 && base.stride(d) * base.element_size() >= Index{kAlignment}) return d;
  }
  return -1;
}

void for_each_run_in_order(Context& ctx, const Selection& selection, const Tensor& values,
                           FunctionRef<void(const Run&)> body) {
  const View& base = selection.base;
  const int dim = ctx.workers.count() > 1 && base.numel() >= Workers::kMinTaskCost ? dimension_to_share(base) : -1;
  if (dim < 0) return loop_over(base.sizes(), {&values, &base, &selection.index}).run_in_order(body);
  ctx.workers.for_ranges(base.size(dim), base.numel() / base.size(dim), [&](Index begin, Index end, int /*worker*/) {
    View parts[] = {View(values), base, selection.index};
    for (View& part : parts) part.expand(base.sizes()).narrow(dim, begin, end - begin);
    loop_over(parts[kBase].sizes(), {&parts[kPlain], &parts[kBase], &parts[kIndex]}).run_in_order(body);
  });
}

// The bytes from a tensor's first element to the end of its last. No stride is negative.
Index extent(const Tensor& tensor) {
  if (tensor.numel() == 0) return 0;
  Index last = 0;
  for (int d = 0; d < tensor.rank(); ++d) last += (tensor.size(d) - 1) * tensor.stride(d);
  return (last + 1) * tensor.element_size();
}

}  // namespace

Status Selection::insert_index_dimensions(Context& ctx, int dim) {
  WICK_CHECK(ctx, base.rank() + index.rank() <= kMaxRank, "indices of shape {} give more than {} dimensions",
             index.sizes(), kMaxRank);
  for (int d = 0; d < index.rank(); ++d) base.insert(dim + d, index.size(d));
  while (dim + index.rank() < base.rank()) index.insert(index.rank());
  return check_countable(ctx, base.sizes());
}

Status check_countable(Context& ctx, Shape shape) {
  Index count = 1;
  for (const Index size : shape) {
    WICK_CHECK(ctx, !__builtin_mul_overflow(count, std::max<Index>(size, 1), &count), "shape {} is too large", shape);
  }
  return Status::kOk;
}

Status check_indices(Context& ctx, const Tensor& index, int dim, Index size, Negative negative) {
  WICK_CHECK(ctx, kIndexDtypes.has(index.dtype()), "indices must be int32 or int64, but are {}", index.dtype());
  const Index count = extent(index) / index.element_size();
  const Index low = negative == Negative::kFromEnd ? -size : 0;
  const Index found = index.dtype() == ScalarType::kInt32 ? find_outside(index.data<int32_t>(), count, low, size - 1)
                                                          : find_outside(index.data<int64_t>(), count, low, size - 1);
  WICK_CHECK(ctx, found == count, "index {} is out of range for dimension {} of size {}",
             read<int64_t>(lane_of(index), found), dim, size);
  return Status::kOk;
}

Status check_apart(Context& ctx, const Tensor& out, const Tensor& checked) {
  const std::less<> before;
  const bool overlap = extent(out) > 0 && extent(checked) > 0 && before(out.data(), checked.data() + extent(checked)) &&
                       before(checked.data(), out.data() + extent(out));
  WICK_CHECK(ctx, !overlap, "the result shares memory with its indices");
  return Status::kOk;
}

Status select_slices(Context& ctx, const Tensor& tensor, int64_t dim, const Tensor& index, Negative negative,
                     Selection& selection) {
  int d = 0;
  WICK_TRY(wrap_dim(ctx, dim, tensor.rank(), d));
  View& base = (selection.base = View(tensor)).at_least_1d();
  selection.index = View(index);
  selection.size = base.size(d);
  selection.stride = base.stride(d);
  WICK_TRY(check_indices(ctx, index, d, selection.size, negative));
  base.remove(d);
  return selection.insert_index_dimensions(ctx, d);
}

Status select_listed_slices(Context& ctx, const Tensor& tensor, int64_t dim, const Tensor& index,
                            Selection& selection) {
  WICK_CHECK(ctx, index.rank() <= 1 && (tensor.rank() > 0 || index.numel() == 1),
             "indices of shape {} are not a list of slices of {}", index.sizes(), tensor.sizes());
  View list = View(index).at_least_1d();
  if (tensor.rank() == 0) list.remove(0);
  return select_slices(ctx, tensor, dim, list, Negative::kRefused, selection);
}

Status select_elements(Context& ctx, const Tensor& tensor, int64_t dim, const Tensor& index, Selection& selection) {
  int indexed = 0;
  WICK_TRY(wrap_dim(ctx, dim, tensor.rank(), indexed));
  const View whole = View(tensor).at_least_1d();
  const View positions = View(index).at_least_1d();
  selection.index = View(index);
  selection.size = whole.size(indexed);
  selection.stride = whole.stride(indexed);
  selection.base = View(tensor.dtype(), tensor.data(), index.sizes());
  if (index.numel() == 0) return Status::kOk;  // PyTorch then takes any shape.

  bool fits = positions.rank() == whole.rank();
  for (int d = 0; fits && d < index.rank(); ++d) {
    fits = d == indexed || index.size(d) <= whole.size(d);
    selection.base.restride(d, index.size(d), d == indexed ? 0 : whole.stride(d));
  }
  WICK_CHECK(ctx, fits, "indices of shape {} do not fit {} outside dimension {}", index.sizes(), tensor.sizes(),
             indexed);
  return check_indices(ctx, index, indexed, selection.size, Negative::kRefused);
}

Status read_selection(Context& ctx, const Selection& selection, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "out", out, selection.base.dtype()));
  WICK_TRY(out.resize(selection.base.sizes(), ctx.error));
  WICK_TRY(check_apart(ctx, out, selection.index));
  const Locator locator(selection);
  loop_over(out.sizes(), {&out, &selection.base, &selection.index}).run(ctx.workers, 1, [&](const Run& run) {
    copy_pairs</*kToSelected=*/false>(run, locator, out.dtype());
  });
  return Status::kOk;
}

Status start_update(Context& ctx, Tensor& out, const Tensor& self, const Selection& selection, const Tensor& values,
                    Combine combine) {
  const Tensor& base = selection.base;
  if (values.numel() != 1) WICK_TRY(check_dtype(ctx, "the values", values, base.dtype()));
  if (combine != Combine::kReplace) {
    const bool ordered = combine == Combine::kMax || combine == Combine::kMin;
    WICK_TRY(check_dtype(ctx, "a reduced tensor", base, ordered ? kCommonReals : kCommonNumbers));
  }
  WICK_TRY(check_broadcasts_to(ctx, values.sizes(), base.sizes()));
  if (base.numel() > 0) WICK_TRY(check_apart(ctx, out, selection.index));
  return start_from(ctx, out, self);
}

Status write_selection(Context& ctx, const Selection& selection, const Tensor& values, Combine combine) {
  const ScalarType dtype = selection.base.dtype();
  alignas(16) std::byte element[16];
  View source(values);
  if (values.dtype() != dtype && values.numel() == 1) {
    source = View(dtype, element, values.sizes());
    WICK_TRY(copy_into(ctx, source, values));
  }
  const Locator locator(selection);
  if (combine == Combine::kReplace) {
    for_each_run_in_order(ctx, selection, source,
                          [&](const Run& run) { copy_pairs</*kToSelected=*/true>(run, locator, dtype); });
    return Status::kOk;
  }
  return dispatch<kCommonNumbers>(ctx, dtype, [&]<class T>() {
    for_each_run_in_order(ctx, selection, source,
                          [&](const Run& run) { combine_pairs<T>(run, locator, dtype, combine); });
    return Status::kOk;
  });
}

}  // namespace wick::ops
