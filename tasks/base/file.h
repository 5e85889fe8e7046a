// Reads a wick_source in pieces, so that a long recording takes no memory.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "wick/wick.h"

namespace wick::tasks {

class File {
 public:
  explicit File(const wick_source& source);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  uint64_t size() const { return size_; }
  uint64_t position() const { return position_; }
  void seek(uint64_t position) { position_ = position < size_ ? position : size_; }

  // Gives fewer bytes at the end, and after an error, which check() then reports. C libraries call this.
  size_t read(std::span<char> buffer) noexcept;
  void check() const;

  // Without a byte order mark.
  std::string read_text(uint64_t most_bytes);

 private:
  void measure(const wick_source& source);

  int fd_ = -1;
  const char* data_ = nullptr;
  uint64_t offset_ = 0;
  uint64_t size_ = 0;
  uint64_t position_ = 0;
  int error_ = 0;
};

// What messages call a source: its path, or else `kind`.
inline std::string name_of(const wick_source& source, const char* kind) {
  return source.path != nullptr ? source.path : kind;
}

}  // namespace wick::tasks
