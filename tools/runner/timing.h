// What --num_executions measures and reports.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace wick::tools {

class Stopwatch {
 public:
  double milliseconds() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Interpolates between the two nearest samples, of which there must be one at least. `fraction` is in [0, 1].
double percentile(std::vector<double> samples, double fraction);

// Times are in milliseconds.
void print_timing(double load, std::vector<double> executions);

// A line on standard error that appears only on a terminal, and only once the work has taken a second.
class Progress {
 public:
  explicit Progress(int64_t total);
  Progress(const Progress&) = delete;
  ~Progress();

  void update(int64_t done);

 private:
  int64_t total_;
  bool on_terminal_;
  bool shown_ = false;
  double next_update_ = 1000;
  Stopwatch elapsed_;
};

}  // namespace wick::tools
