// How a method's inputs and outputs were nested in Python's tuples, lists and dicts. Only hosts link this.
//
// Each is the JSON of PyTorch's treespec_dumps: [1, node], where a node has "type", "context" and "children_spec". The
// root of the inputs holds the positional arguments and the keywords. wick.export adds keys that PyTorch passes over:
//
//   "wick"     in the root: 1, the version of these additions
//   "fields"   in a tuple: the names of its items, as of a named tuple or of the positional arguments
//   "written"  in the root of the outputs: the positions of the inputs that come back before the model's own outputs
#pragma once

#include "schema/file.h"

namespace wick::schema {

// Each points into the file, and is null if that does not say, or says it unreadably.
struct NestingTexts {
  const char* inputs = nullptr;
  const char* outputs = nullptr;
};

// `file` must have been opened as a program that has such a method.
NestingTexts nesting_of(std::span<const std::byte> file, uint32_t method);

}  // namespace wick::schema
