// Collects a method's events, for the table of --profile and the timeline of --trace.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tools/runner/timing.h"
#include "wick/wick.h"

namespace wick::tools {

class Profile {
 public:
  explicit Profile(bool keep_timeline) : keep_timeline_(keep_timeline) {}

  // A wick_observer, whose user data is the Profile.
  static void observe(void* profile, const wick_event* event);

  // One row for each operator and delegate, the slowest first.
  std::string table() const;
  // In the Trace Event format, which Perfetto and Chrome read.
  std::string trace() const;

 private:
  struct Total {
    uint64_t calls = 0;
    uint64_t nanoseconds = 0;
  };
  struct Span {
    const std::string* name;  // A key of totals_.
    uint32_t instruction;
    double end_milliseconds;
    uint64_t nanoseconds;
  };

  bool keep_timeline_;
  Stopwatch clock_;
  std::map<std::string, Total, std::less<>> totals_;
  std::vector<Span> timeline_;
};

}  // namespace wick::tools
