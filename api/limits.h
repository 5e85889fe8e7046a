// The limits that a method must keep to before it is given memory or time.
#pragma once

#include "api/handles.h"

namespace wick::api {

// Whether the instance may take `size` more bytes for `user`.
Status check_memory_limit(const wick_instance& instance, std::string_view user, uint64_t size, Diagnostic& error);

// Checks the ranks of a file's tensors, and that loading it takes time in proportion to its size.
Status check_plan_limits(const wick_instance& instance, const Plan& plan, Diagnostic& error);

}  // namespace wick::api
