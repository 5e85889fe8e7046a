// Checks many seeds, and reports those that fail.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

namespace wick::differential {

struct Campaign {
  int64_t first_seed = 0;
  int64_t count = 1000;
  int64_t threads = 1;
  std::vector<std::string> kinds;  // Seeds of other kinds are passed over. Empty for all.
  int64_t most_minimised = 10;     // Later failures get only a line.
  std::string folder;              // For each minimised file and its inputs.
  bool prints_all = false;
};

struct Tally {
  int64_t passed = 0;
  int64_t invalid = 0;
  int64_t failed = 0;
};

Tally run(const Campaign& campaign, std::ostream& report);

}  // namespace wick::differential
