// executor_runner's command line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wick::tools {

enum class OutputFormat { kRaw, kNpy, kWav };
enum class Printing { kNone, kSummary, kAll };

struct RunnerOptions {
  std::string model_path = "model.pte";
  std::vector<std::string> data_paths;
  std::string method_name;
  std::vector<std::string> inputs;
  std::string calls;
  bool server_mode = false;

  std::string output_file;
  OutputFormat output_format = OutputFormat::kRaw;
  int64_t sample_rate = 0;  // 0: the program's, or else that of the first WAV input.
  Printing print_output = Printing::kSummary;

  std::vector<std::string> expected;
  double rtol = 1e-4;
  double atol = 2e-5;

  int64_t num_executions = 1;
  bool report_timing = false;
  int64_t cpu_threads = -1;
  int64_t seed = 0;
  int32_t precision = 0;  // A wick_precision.
  bool reference = false;
  bool profile = false;
  std::string trace;
  std::string dump;

  bool help = false;
  bool version = false;
};

// Throws UsageError.
RunnerOptions parse_options(const std::vector<std::string_view>& arguments);

std::string help_text();

}  // namespace wick::tools
