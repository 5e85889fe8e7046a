// Writes what every instruction computes to a folder, for --dump.
#pragma once

#include <cstdint>
#include <exception>
#include <string>

#include "wick/wick.h"

namespace wick::tools {

class Dump {
 public:
  // Makes the folder. One that already has files is refused, since two runs must not mix.
  explicit Dump(std::string folder);

  // Never throws, since it is called from within Wick. A failure stops the dump, and finish() reports it.
  void record(const std::string& method, const wick_event& event) noexcept;
  // Writes index.tsv, which lists the files so far.
  void finish() const;

 private:
  void write(const std::string& method, const wick_event& event);

  std::string folder_;
  std::string index_ = "file\tmethod\tinstruction\toperator\ttype\tmin\tmax\tnot finite\n";
  uint64_t steps_ = 0;
  std::exception_ptr failure_;
};

}  // namespace wick::tools
