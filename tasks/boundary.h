// Between C and C++: exceptions, structs that may be of an older size, and handles that one thread uses at a time.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <optional>

#include "tasks/base/failure.h"
#include "wick/tasks.h"

namespace wick::tasks {

// Runs the body of a fallible C function.
template <class Body>
wick_status guarded(wick_error* error, const Body& body) {
  const auto report = [&](wick_status status, const char* message) {
    if (error != nullptr) std::snprintf(error->message, sizeof(error->message), "%s", message);
    return status;
  };
  try {
    body();
    return WICK_OK;
  } catch (const Failure& failure) {
    return report(failure.status, failure.what());
  } catch (const std::bad_alloc&) {
    return report(WICK_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& refusal) {  // Of the system, as when it has no random numbers.
    return report(WICK_IO_ERROR, refusal.what());
  }
}

template <class T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) fail(WICK_INVALID_INPUT, "`", name, "` is NULL");
  return pointer;
}

#define WICK_GIVEN(pointer) ::wick::tasks::not_null(pointer, #pointer)

template <class Struct>
size_t size_of(const Struct* given) {
  const uint32_t size = given->struct_size;
  if (size < 8 || size % 4 != 0)
    fail(WICK_INVALID_INPUT, "struct_size is ", size, "; set it to the size of the struct");
  return size;
}

// Item `index` of the caller's array. What its version lacks is zero, and so is all of NULL.
template <class Struct>
Struct read_struct(const Struct* given, size_t index = 0) {
  Struct item{};
  if (given != nullptr) {
    const size_t size = size_of(given);
    std::memcpy(&item, reinterpret_cast<const char*>(given) + index * size, std::min(size, sizeof(item)));
  }
  item.struct_size = sizeof(item);
  return item;
}

template <class Struct>
std::optional<Struct> read_optional(const Struct* given) {
  return given != nullptr ? std::optional(read_struct(given)) : std::nullopt;
}

template <class Struct>
void write_struct(Struct item, Struct* to) {
  item.struct_size = size_of(to);
  std::memcpy(to, &item, std::min<size_t>(item.struct_size, sizeof(item)));
}

template <class Object>
struct Handle {
  template <class... Arguments>
  explicit Handle(const Arguments&... arguments) : object(arguments...) {}

  Object object;
  std::atomic<bool> is_busy = false;
};

// Runs the body of a fallible C function on a handle's object.
template <class Object, class Body>
wick_status in_turn(Handle<Object>* handle, wick_error* error, const Body& body) {
  bool has_turn = false;
  const wick_status status = guarded(error, [&] {
    has_turn = !WICK_GIVEN(handle)->is_busy.exchange(true);
    if (!has_turn) fail(WICK_BUSY, "another thread is using it");
    body(handle->object);
  });
  if (has_turn) handle->is_busy = false;
  return status;
}

}  // namespace wick::tasks
