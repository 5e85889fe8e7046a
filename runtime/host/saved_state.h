// The format of saved state. All numbers are little-endian.
//
//   "WKST"       4 bytes
//   version      u32: 1
//   fingerprint  u64: of the program
//   size         u64: of the parts together
//   checksum     u64: of the parts
//   parts        the shared arena; then for each method, in the file's order, its random state (u64) and the bytes of
//                its state tensors, in the order of Dataflow::state
//
// Released versions must stay readable, so neither the hash nor the choice of state tensors may change within one.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/program.h"

namespace wick {

// Covers the program's tables and samples of its weights. Reading all of them would cost more than saving does.
uint64_t fingerprint_of(ConstBytes program_file, const Program& program);

size_t saved_size(std::span<const Bytes> parts);
// `saved` has saved_size() bytes.
void save_state(uint64_t fingerprint, std::span<const Bytes> parts, Bytes saved);
// Writes to the parts only if all checks pass.
Status restore_state(uint64_t fingerprint, std::span<const Bytes> parts, ConstBytes saved, Diagnostic& error);

}  // namespace wick
