// Numbers a graph's operands, and describes each as a plan does.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "optimizer/ir/graph.h"

namespace wick::optimizer {

class ValueWriter {
 public:
  struct Entry {
    Operand* operand;
    ValueSpec spec;  // A tensor's storage is left to the caller.

    // What `spec` points into.
    std::vector<int32_t> numbers;
    std::vector<int64_t> wide_numbers;
    std::vector<uint8_t> dim_order;
    std::shared_ptr<const void> owner;
  };

  explicit ValueWriter(int32_t first_index = 0) : first_index_(first_index) {}

  // Gives the operand's index, after adding it and its items if they are new.
  int32_t add(Operand* operand);

  // Before those of another graph come, which may have the same addresses.
  void forget_operands() { decltype(indices_)().swap(indices_); }

  int32_t first_index() const { return first_index_; }
  std::deque<Entry>& entries() { return entries_; }
  const std::deque<Entry>& entries() const { return entries_; }

 private:
  int32_t first_index_;
  std::deque<Entry> entries_;
  std::unordered_map<const Operand*, int32_t> indices_;
};

}  // namespace wick::optimizer
