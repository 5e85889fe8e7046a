#include "tools/runner/options.h"

#include "tools/runner/errors.h"
#include "tools/runner/flags.h"

namespace wick::tools {
namespace {

std::vector<Flag> flags_of(RunnerOptions& o) {
  return {
      {"model_path", "FILE", "The .pte program, or a .bpte bundle of one. Default: model.pte.", store(o.model_path)},
      {"data_path", "FILE,...", "The .ptd files that hold its weights, if it has any.", store(o.data_paths)},
      {"method_name", "NAME", "The method to run. Default: the program's first.", store(o.method_name)},
      {"inputs", "FILE,...",
       "One file for each input, in order or as NAME=FILE.\n"
       "Default: tensors are ones, numbers as traced.\n"
       ".npy   carries its dtype and shape\n"
       ".wav   float32 [channels, samples]; never resampled, padded or mixed\n"
       "other  raw bytes in memory order, at the largest shape",
       store(o.inputs)},
      {"calls", "FILE", "Run a call for each line, METHOD OUTPUT_BASE INPUT..., keeping state.", store(o.calls)},
      {"server_mode", "", "For each line on standard input, read --inputs again and run.", store(o.server_mode)},
      {"output_file", "BASE", "Write the outputs to BASE-0.bin, BASE-1.bin, ...", store(o.output_file)},
      {"output_format", "FORMAT", "bin (raw, in memory order), npy or wav. Default: bin.",
       store(o.output_format, {"bin", "npy", "wav"})},
      {"sample_rate", "HZ", "The rate of WAV outputs. Default: the program's, or the first WAV input's.",
       store(o.sample_rate, 1, 10'000'000)},
      {"print_output", "MODE", "none, summary (the first and last 100 elements) or all. Default: summary.",
       store(o.print_output, {"none", "summary", "all"})},
      {"expected", "FILE,...", "Compare the outputs with these files, in order or as NAME=FILE.", store(o.expected)},
      {"rtol", "X", "Relative tolerance for --expected. Default: 1e-4.", store(o.rtol)},
      {"atol", "X", "Absolute tolerance for --expected. Default: 2e-5.", store(o.atol)},
      {"num_executions", "N", "Run N times, keeping state, and report times and peak memory.",
       store(o.num_executions, 1, UINT32_MAX)},
      {"cpu_threads", "N", "Default: one for each performance core.", store(o.cpu_threads, -1, 1024)},
      {"seed", "N", "Where the random numbers start. Default: 0.", store(o.seed, 0, INT64_MAX)},
      {"precision", "TYPE", "float32, bfloat16 or float16: the narrowest that float32 layers may multiply.",
       store(o.precision, {"float32", "bfloat16", "float16"})},
      {"reference", "", "Run the file as written, on the plain loops, as firmware does.", store(o.reference)},
      {"profile", "", "Print a table of time by operator and delegate.", store(o.profile)},
      {"trace", "FILE", "Write a timeline in JSON, for Perfetto or chrome://tracing.", store(o.trace)},
      {"dump", "FOLDER", "Write what each instruction computes there as .npy, listed in index.tsv.", store(o.dump)},
      {"version", "", "Print Wick's version.", store(o.version)},
      {"help", "", "Print this text.", store(o.help)},
  };
}

// The flags of ExecuTorch's runners that Wick lacks, and what to do without them.
constexpr std::pair<std::string_view, std::string_view> kCounterparts[] = {
    {"etdump_path", "use --profile for a table of times, or --trace FILE for a timeline"},
    {"print_all_output", "use --print_output all"},
    {"bundleio_rtol", "use --expected FILE,... with --rtol"},
    {"bundleio_atol", "use --expected FILE,... with --atol"},
    {"bundled_program_path", "use --model_path, which takes a .bpte file too"},
    {"testset_idx", "a bundle's test cases are not read, so use --inputs and --expected"},
    {"output_verification", "use --expected FILE,..."},
    {"dump_outputs", "use --output_file BASE"},
    {"dump_intermediate_outputs", "use --dump FOLDER"},
    {"debug_output_path", "use --dump FOLDER"},
    {"debug_buffer_size", "use --dump FOLDER, which needs no size"},
};

std::vector<Flag> with_absent_flags(std::vector<Flag> flags) {
  for (const auto& [name, advice] : kCounterparts) flags.push_back({name, "", advice, nullptr});
  return flags;
}

}  // namespace

RunnerOptions parse_options(const std::vector<std::string_view>& arguments) {
  RunnerOptions options;
  const std::set<std::string_view> given = parse_flags(with_absent_flags(flags_of(options)), arguments);
  const auto exclude = [&](const std::string& mode, std::initializer_list<const char*> others) {
    for (const char* other : others) {
      if (given.contains(other)) throw UsageError(mode + " cannot be combined with --" + other);
    }
  };
  if (!options.calls.empty()) {
    exclude("--calls", {"method_name", "inputs", "output_file", "expected", "num_executions", "server_mode"});
  }
  if (options.server_mode) {
    exclude("--server_mode", {"num_executions"});
    if (options.output_file.empty()) throw UsageError("--server_mode needs --output_file");
  }
  if (!options.dump.empty()) exclude("--dump", {"num_executions", "profile", "trace"});
  options.report_timing = given.contains("num_executions");
  return options;
}

std::string help_text() {
  RunnerOptions unused;
  return "Runs a method of a PyTorch program (.pte) on Wick.\n\n"
         "  executor_runner --model_path model.pte --inputs x.npy --output_file out --output_format npy\n\n" +
         describe_flags(flags_of(unused)) +
         "\nExit status: 0; 1 if a file or a call was refused, or --expected differs; 2 for wrong usage.\n";
}

}  // namespace wick::tools
