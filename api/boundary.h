// Between C and C++: statuses, and structs that may be of an older size.
#pragma once

#include <algorithm>
#include <cstring>

#include "api/handles.h"
#include "runtime/host/out_of_memory.h"

namespace wick::api {

// Runs the body of a fallible C function.
template <class Body>
wick_status guarded(wick_error* error, const Body& body) {
  Diagnostic diagnostic = error != nullptr ? Diagnostic(error->message) : Diagnostic();
  return static_cast<wick_status>(catch_out_of_memory(diagnostic, [&] { return body(diagnostic); }));
}

#define WICK_NOT_NULL(error, pointer) WICK_REQUIRE(error, (pointer) != nullptr, kInvalidInput, "`" #pointer "` is NULL")

// Reads item `index` of an array of the caller's structs. Fields that the caller's version lacks are zero.
template <class Struct>
Status read_struct(const Struct* array, size_t index, Struct& item, Diagnostic& error) {
  const uint32_t size = array->struct_size;
  WICK_REQUIRE(error, size >= 2 * sizeof(uint32_t) && size % sizeof(uint32_t) == 0, kInvalidInput,
               "struct_size is {}; set it to the size of the struct", size);
  item = {};
  std::memcpy(&item, reinterpret_cast<const std::byte*>(array) + index * size, std::min<size_t>(size, sizeof(item)));
  return Status::kOk;
}

// Fills as much of the caller's struct as its version has.
Status write_value(const wick_value& from, wick_value* to, Diagnostic& error);

// The caller holds `instance.loading`.
Status load_method(wick_instance& instance, Index index, wick_method*& method, Diagnostic& error);

}  // namespace wick::api
