#include "optimizer/ir/node.h"

#include <algorithm>
#include <numeric>

#include "runtime/host/mapped_file.h"

namespace wick::optimizer {

Ints ascending(int count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Ints inverse_of(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (Index i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return inverse;
}

Sizes Operand::bounds() const {
  Sizes sizes(shape.size());
  std::transform(shape.begin(), shape.end(), sizes.begin(), [](const Extent& extent) { return extent.bound(); });
  return sizes;
}

Index Operand::numel() const {
  size_t count = 1;
  for (const Extent& extent : shape) count *= static_cast<size_t>(extent.bound());
  return static_cast<Index>(count);
}

View Operand::view() const {
  Index sizes[kMaxRank];
  Index strides[kMaxRank];
  Index stride = 1;
  for (auto dim = dim_order.rbegin(); dim != dim_order.rend(); ++dim) {
    strides[*dim] = stride;
    stride *= std::max<Index>(sizes[*dim] = bound(*dim), 1);
  }
  return {dtype, data, {sizes, shape.size()}, strides};
}

bool Operand::is_row_major() const {
  return std::is_sorted(dim_order.begin(), dim_order.end()) || view().is_row_major();
}

Ints Operand::order() const { return is_row_major() ? ascending(rank()) : Ints(dim_order.begin(), dim_order.end()); }

void Operand::release_pages() const {
  if (owner == nullptr) release_mapped_pages({data, static_cast<size_t>(nbytes())});
}

std::optional<Scalar> Operand::number() const {
  if (producer != nullptr || borrowed || !literal.is_scalar()) return std::nullopt;
  return literal.scalar();
}

std::optional<int64_t> Operand::integer() const {
  if (!number() || kind == Kind::kDouble) return std::nullopt;
  return literal.integer();
}

std::optional<Ints> Operand::integers() const {
  if (kind != Kind::kIntList) return std::nullopt;
  Ints integers;
  for (const Operand* item : items) {
    if (!item->integer()) return std::nullopt;
    integers.push_back(*item->integer());
  }
  return integers;
}

Node* Operand::sole_user() const {
  const bool one =
      !users.empty() && std::all_of(users.begin(), users.end(), [&](Node* user) { return user == users[0]; });
  return one && !is_output ? users[0] : nullptr;
}

bool same_bounds(const Operand& a, const Operand& b) {
  return std::equal(a.shape.begin(), a.shape.end(), b.shape.begin(), b.shape.end(),
                    [](const Extent& x, const Extent& y) { return x.bound() == y.bound(); });
}

bool same_layout(const Operand& a, const Operand& b) {
  return a.dtype == b.dtype && same_bounds(a, b) && a.dynamic == b.dynamic &&
         (a.dim_order == b.dim_order || (a.is_row_major() && b.is_row_major()));
}

bool broadcasts_to(const Operand& from, const Operand& to) {
  return from.rank() <= to.rank() &&
         std::equal(from.shape.rbegin(), from.shape.rend(), to.shape.rbegin(), [](const Extent& a, const Extent& b) {
           return a == b || a.bound() == 1 || (b.size() > 1 && a.bound() == b.bound());
         });
}

std::string_view Node::name() const {
  return call.op != nullptr ? call.op->name : call.exists() ? call.delegate.backend : meaning.name();
}

bool Node::gives_only_first_output() const {
  return std::none_of(outputs.begin() + 1, outputs.end(), [](const Operand* output) { return output->is_used(); });
}

}  // namespace wick::optimizer
