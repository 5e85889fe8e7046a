// How a method's inputs were nested in Python's tuples, lists and dicts. Only hosts link this.
#pragma once

#include "schema/file.h"

namespace wick::schema {

// `file` must have been opened as a program that has such a method. Null if it does not say, or says it unreadably.
const char* input_nesting(std::span<const std::byte> file, uint32_t method);

}  // namespace wick::schema
