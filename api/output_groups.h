// Which of a method's outputs can be computed straight into a caller's buffer.
#pragma once

#include <vector>

#include "runtime/host/dataflow.h"
#include "runtime/method.h"

namespace wick::api {

// The tensors that lie in one output's memory once that has been written: the result of one instruction, and views of
// it. They can move to other memory together.
class OutputGroup {
 public:
  // Empty if the output is not made by one instruction that writes all of it, as when it is an input or state.
  OutputGroup(const Method& method, const Instance& instance, const Dataflow& dataflow, Index position);

  // To memory of the output's full size, or with null back to the method's own.
  void move_to(const Method& method, std::byte* memory) const;

 private:
  struct Member {
    int32_t value;
    std::byte* own;
  };

  std::vector<Member> members_;
  const std::byte* start_ = nullptr;
};

}  // namespace wick::api
