// Values as the C API describes them.
#pragma once

#include "runtime/value.h"
#include "wick/wick.h"

namespace wick::api {

// A wick_value with the arrays that it points to.
struct Description {
  wick_value value{};
  int64_t sizes[kMaxRank];
  int64_t strides[kMaxRank];
  int64_t number;
};

// `description.value` then points into `description` and at the value's data.
void describe(const Value& value, Description& description);

// Checks a caller's value, and gives its elements as a tensor.
Status view_of(const wick_value& value, View& view, Diagnostic& error);

}  // namespace wick::api
