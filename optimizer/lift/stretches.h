// Cuts a method with control flow into stretches that can each be a graph.
//
// Jumps, moves, writes in place and whatever reads a value that a move gives another layout run as written, on the
// file's own values and memory. A stretch between them borrows those values, computes in memory of its own, and ends by
// writing what is read elsewhere back to the file's places.
#pragma once

#include <string>
#include <vector>

#include "runtime/host/dataflow.h"

namespace wick::optimizer {

struct Stretch {
  Index begin, end;              // Instructions. No jump lands after the first.
  bool is_barrier;               // Then it is one instruction, and stays.
  std::vector<int32_t> results;  // The values that it must write back, in the order in which the file writes them.
  std::vector<Index> views;      // Instructions that are read elsewhere and only alias. They run after that.
};

struct Stretches {
  struct Value {
    bool varies = false;      // A call can change it.
    bool is_resized = false;  // A move can make it smaller than the file says.
    // If it is made of constants alone and never changed: the instruction that makes it, or what it is a view of.
    Index constant_from = -1;
    int32_t constant_base = -1;
  };

  std::vector<Stretch> all;
  std::vector<Value> values;
  std::string failure;  // Why the method must run as written, if it must.
};

bool has_control_flow(const Plan& plan);
Stretches cut_into_stretches(const Plan& plan, const Dataflow& dataflow, const Instance& instance);

}  // namespace wick::optimizer
