// A Report for a terminal.
#include <algorithm>
#include <cstdio>

#include "tools/inspect/report.h"
#include "tools/runner/text.h"

namespace wick::inspect {
namespace {

using tools::printable;
using Row = std::vector<std::string>;

// The first `left` columns are aligned left, and the others right.
std::string table(const std::vector<Row>& rows, size_t left = 1) {
  std::vector<size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text = "\n";
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t spare = widths[i] - row[i].size();
      text.append((i == 0 ? 2 : 3) + (i < left ? 0 : spare), ' ').append(row[i]).append(i < left ? spare : 0, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text.push_back('\n');
  }
  return text;
}

std::string list_text(const std::vector<int64_t>& numbers) {
  std::string text;
  for (const int64_t number : numbers) text.append(text.empty() ? "" : ", ").append(std::to_string(number));
  return "[" + text + "]";
}

std::string parameters_text(const char* role, const std::vector<Parameter>& parameters) {
  std::string text;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& p = parameters[i];
    text.append("  ").append(role).append(" ").append(std::to_string(i));
    text += p.name == std::to_string(i) ? ": " : " (" + printable(p.name) + "): ";
    text += p.dtype.empty() ? p.kind : p.dtype + (p.dynamic ? " up to " : " ") + list_text(p.sizes);
    if (!std::is_sorted(p.dim_order.begin(), p.dim_order.end())) text += ", dim order " + list_text(p.dim_order);
    if (!p.fixed_at.empty()) text += ", fixed at " + printable(p.fixed_at);
    text.push_back('\n');
  }
  return text;
}

// One line, with the first items of a long list.
std::string metadata_text(const MethodReport& method) {
  constexpr size_t kShown = 8;
  std::string text = "metadata " + printable(method.name) + ":";
  for (size_t i = 0; i < std::min(method.outputs.size(), kShown); ++i) {
    const Parameter& p = method.outputs[i];
    text.append(i == 0 ? " " : ", ").append(p.name == std::to_string(i) ? "" : printable(p.name) + " = ");
    text += p.dtype.empty() ? printable(p.fixed_at) : p.dtype + " " + list_text(p.sizes);
  }
  if (method.outputs.size() > kShown) text += ", and " + std::to_string(method.outputs.size() - kShown) + " more";
  return text + "\n";
}

std::string faults_text(const MethodReport& method) {
  std::string text;
  const auto add = [&](const char* kind, const std::set<std::string>& names) {
    for (const std::string& name : names) text.append("  lacks ").append(kind).append(printable(name)).push_back('\n');
  };
  add("operator ", method.missing_operators);
  add("backend ", method.missing_backends);
  add(".ptd entry ", method.missing_data);
  return text.empty() && !method.error.empty() ? "  refused: " + printable(method.error) + "\n" : text;
}

std::string calls_text(const MethodReport& method) {
  Counts in_file = method.operators;
  in_file.insert(method.delegates.begin(), method.delegates.end());
  Counts names = in_file;
  names.insert(method.optimized_calls.begin(), method.optimized_calls.end());
  std::vector<Row> rows = {{"calls", "in the file"}};
  for (const auto& [name, count] : names) rows.push_back({printable(name)});
  rows.push_back({"total"});

  const auto add_column = [&](const Counts& counts) {
    int64_t total = 0;
    auto row = rows.begin();
    for (const auto& [name, ignored] : names) {
      const auto found = counts.find(name);
      (++row)->push_back(found != counts.end() ? std::to_string(found->second) : "-");
      total += found != counts.end() ? found->second : 0;
    }
    rows.back().push_back(std::to_string(total));
  };
  add_column(in_file);
  if (method.optimized) {
    rows[0].emplace_back("optimized");
    add_column(method.optimized_calls);
  }
  std::string text = table(rows);
  const std::string& fallback = method.decisions.fallback;
  if (!fallback.empty()) text += "  It runs as written: " + printable(fallback) + "\n";
  if (method.delegated_nodes.empty()) return text;
  rows = {{"within the file's XNNPACK delegates", "nodes"}};
  for (const auto& [name, count] : method.delegated_nodes) rows.push_back({name, std::to_string(count)});
  return text + table(rows);
}

// Rows that differ only in their instruction are shown once, with the first and a count.
std::string counted_table(Row titles, const std::vector<std::pair<int32_t, Row>>& entries) {
  if (entries.empty()) return "";
  const size_t left = titles.size();
  titles.insert(titles.end(), {"count", "first at"});
  std::vector<Row> rows = {titles};
  std::map<Row, std::pair<size_t, int64_t>> seen;  // Its place among the rows, and its count.
  for (const auto& [instruction, row] : entries) {
    auto& [place, count] = seen.try_emplace(row, rows.size(), 0).first->second;
    if (count++ == 0) {
      Row& added = rows.emplace_back(row);
      added.insert(added.end(), {"", "#" + std::to_string(instruction)});
    }
    rows[place][left] = std::to_string(count);
  }
  return table(rows, left);
}

std::string decisions_text(const optimizer::Report& decisions) {
  std::vector<std::pair<int32_t, Row>> layers;
  layers.reserve(decisions.layers.size());
  for (const auto& [instruction, kind, bounds, engine, refusal] : decisions.layers) {
    layers.emplace_back(instruction,
                        Row{std::string(kind), bounds.empty() ? "" : list_text({bounds.begin(), bounds.end()}),
                            std::string(engine) + (refusal.empty() ? "" : " (" + std::string(refusal) + ")")});
  }
  std::vector<std::pair<int32_t, Row>> misses;
  misses.reserve(decisions.misses.size());
  for (const auto& [instruction, rule, reason] : decisions.misses)
    misses.emplace_back(instruction, Row{std::string(rule), std::string(reason)});
  return counted_table({"layer", "result", "engine"}, layers) +
         counted_table({"near miss", "left alone because"}, misses);
}

std::string memory_text(const MethodReport& method, int threads) {
  std::string text = "\n  weights: " + bytes_text(method.weight_bytes);
  if (method.made_bytes != 0) text += ", and " + bytes_text(method.made_bytes) + " made by the optimizer";
  if (!method.as_written) return text + "\n  arenas: " + bytes_text(method.planned_bytes) + "\n";
  text += "\n  state: " + bytes_text(*method.state_bytes) + ", within the arenas\n";

  std::vector<Row> rows = {{"memory"}, {"arenas"}, {"tables"}, {"kept"}, {"scratch"}, {"total"}};
  const auto add_column = [&](const std::string& title, const Footprint& footprint) {
    auto row = rows.begin();
    row->push_back(title);
    for (const uint64_t bytes :
         {footprint.arenas, footprint.tables, footprint.kept, footprint.scratch, footprint.total()}) {
      (++row)->push_back(bytes_text(bytes));
    }
  };
  add_column("32-bit", *method.on_32_bits);
  add_column("host, " + std::to_string(threads) + (threads == 1 ? " thread" : " threads"),
             method.as_written->footprint);
  if (method.optimized) add_column("optimized", method.optimized->footprint);
  return text + table(rows);
}

}  // namespace

std::string bytes_text(uint64_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " B";
  const char* prefix = "KMGTPE";
  double amount = static_cast<double>(bytes) / 1024;
  for (; amount >= 1024; ++prefix) amount /= 1024;
  char text[32];
  std::snprintf(text, sizeof(text), "%.*f %ciB", amount < 10 ? 2 : 1, amount, *prefix);
  return text;
}

std::string to_text(const Report& report) {
  std::string text =
      report.runnable() ? "This build of Wick can run it.\n" : "This build of Wick CANNOT run all of it.\n";
  text += "file: " + bytes_text(report.file_bytes) + "\nweights: " + bytes_text(report.weight_bytes) + "\n";
  if (report.shared_state_bytes != 0)
    text += "state that methods share: " + bytes_text(report.shared_state_bytes) + "\n";
  for (const MethodReport& method : report.methods) {
    if (method.is_metadata) text += metadata_text(method);
  }
  for (const MethodReport& method : report.methods) {
    if (method.is_metadata && method.error.empty()) continue;
    text += "\nmethod " + printable(method.name) + "\n" + faults_text(method);
    text += parameters_text("input", method.inputs) + parameters_text("output", method.outputs);
    text += calls_text(method) + decisions_text(method.decisions) + memory_text(method, report.threads);
  }
  return text;
}

}  // namespace wick::inspect
