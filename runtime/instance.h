// One use of a program: the operators and backends that it runs on, and the buffers that its methods share.
#pragma once

#include <span>

#include "runtime/backend.h"
#include "runtime/operator.h"
#include "runtime/program.h"

namespace wick {

class Instance {
 public:
  // The file does not flag shared buffers. The exporter puts them in this arena, with one size in every method.
  static constexpr uint32_t kSharedArena = 2;

  // Everything passed must outlive the instance.
  Instance(const Program& program, Registry operators, std::span<Backend* const> backends = {});

  // What attach() needs; usually 0.
  uint64_t shared_bytes() const { return shared_size_ != 0 ? shared_size_ + kSpareBytes : 0; }
  // Gives the shared buffers their memory, aligned to kAlignment, and their first values.
  Status attach(Bytes memory, Diagnostic& error);
  Status reset_shared(Diagnostic& error) const;

  bool shares(uint32_t arena) const { return arena == kSharedArena && shared_size_ != 0; }
  bool shares_buffers_with(const Plan& plan) const;
  Bytes shared() const { return shared_; }

  const Program& program() const { return program_; }
  Registry operators() const { return operators_; }
  Backend* find_backend(std::string_view id) const;

 private:
  const Program& program_;
  Registry operators_;
  std::span<Backend* const> backends_;
  uint64_t shared_size_ = 0;
  Bytes shared_;
};

// Whether a planned tensor lies within its arena, at an offset that suits its dtype.
Status check_placement(const TensorSpec& tensor, std::span<const int64_t> arena_sizes, Diagnostic& error);

}  // namespace wick
