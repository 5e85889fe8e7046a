#include "optimizer/ir/value_writer.h"

namespace wick::optimizer {

int32_t ValueWriter::add(Operand* operand) {
  if (operand->borrowed) return *operand->borrowed;
  const auto index = first_index_ + static_cast<int32_t>(entries_.size());
  if (const auto [known, is_new] = indices_.emplace(operand, index); !is_new) return known->second;
  Entry& entry =
      entries_.emplace_back(Entry{.operand = operand, .spec = {.value = operand->literal}, .owner = operand->owner});
  const auto count = static_cast<uint32_t>(operand->items.size());
  switch (operand->kind) {
    case Kind::kTensor:
      for (const Extent& extent : operand->shape) entry.numbers.push_back(static_cast<int32_t>(extent.bound()));
      entry.dim_order = operand->dim_order;
      entry.spec.value = Value(Kind::kTensor, nullptr, 0);
      entry.spec.tensor.layout = {operand->dtype, operand->dynamic, entry.numbers, entry.dim_order};
      entry.spec.tensor.nbytes = static_cast<uint64_t>(operand->nbytes());
      break;
    case Kind::kIntList:
      for (Operand* item : operand->items) entry.wide_numbers.push_back(add(item));
      entry.spec.value = Value(operand->kind, entry.wide_numbers.data(), count);
      break;
    case Kind::kTensorList:
    case Kind::kOptionalTensorList:
      for (Operand* item : operand->items) entry.numbers.push_back(item->is_none() ? -1 : add(item));
      entry.spec.value = Value(operand->kind, entry.numbers.data(), count);
      break;
    default:
      break;
  }
  return index;
}

}  // namespace wick::optimizer
