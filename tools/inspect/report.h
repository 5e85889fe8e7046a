// What wick_inspect finds out about a program, and the three ways in which it is shown.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "optimizer/ir/report.h"
#include "runtime/footprint.h"
#include "tools/inspect/timeline.h"
#include "wick/module.h"

namespace wick::inspect {

using Counts = std::map<std::string, int64_t>;

struct Parameter {
  std::string kind;  // As in a schema: "Tensor", "int", "None" and so on.
  std::string dtype;
  std::vector<int64_t> sizes;
  std::vector<int64_t> dim_order;
  bool dynamic = false;
  std::string fixed_at;  // The value of an input, or of metadata, that is a number or a string.
  std::string name;
};

// One way to run a method.
struct Layout {
  Footprint footprint;
  Timeline timeline;
};

struct MethodReport {
  std::string name;
  bool is_metadata = false;
  std::vector<Parameter> inputs;
  std::vector<Parameter> outputs;

  Counts operators;
  Counts delegates;
  Counts delegated_nodes;  // Within the file's XNNPACK payloads.

  std::string error;  // Why it does not load; empty if it does.
  std::set<std::string> missing_operators;
  std::set<std::string> missing_backends;
  std::set<std::string> missing_data;

  uint64_t weight_bytes = 0;
  uint64_t planned_bytes = 0;  // The file's arenas, which are known even if its operators are not.
  std::optional<uint64_t> state_bytes;
  std::optional<Layout> as_written;
  std::optional<Footprint> on_32_bits;

  std::optional<Layout> optimized;
  Counts optimized_calls;
  uint64_t made_bytes = 0;      // Constants that the optimizer computed or packed.
  optimizer::Report decisions;  // In the order of the file's instructions.
};

struct Report {
  uint64_t file_bytes = 0;
  uint64_t weight_bytes = 0;  // What methods share counts once.
  uint64_t shared_state_bytes = 0;
  int threads = 1;
  std::vector<MethodReport> methods;

  bool runnable() const;
};

// Throws a Refusal if the file cannot be opened, or lacks the method. With an empty name, examines all.
Report examine(const Source& source, const Options& options, const std::string& method_name);

std::string to_text(const Report& report);
std::string to_json(const Report& report);
// One picture for each method, as hosts run it. Throws a Refusal if a method's operators are unknown.
std::string to_svg(const Report& report);

// Such as "1.50 MiB".
std::string bytes_text(uint64_t bytes);

}  // namespace wick::inspect
