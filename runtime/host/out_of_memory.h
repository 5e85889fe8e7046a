// Turns the standard library's failure to allocate into a Status. Only the host layers use a heap, and only they are
// compiled with exceptions, so call this wherever they are entered from C, from the core or from XNNPACK.
#pragma once

#include <new>
#include <stdexcept>

#include "runtime/status.h"

namespace wick {

template <class Body>
Status catch_out_of_memory(Diagnostic& error, const Body& body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return WICK_FAIL(error, kOutOfMemory, "out of memory");
  } catch (const std::length_error&) {
    return WICK_FAIL(error, kOutOfMemory, "out of address space");
  }
}

}  // namespace wick
