// A Report for programs. docs/inspect.md lists the keys, which may only be added to.
#include "tools/inspect/report.h"
#include "tools/runner/text.h"

namespace wick::inspect {
namespace {

using tools::json_string;
using Json = std::string;
using Fields = std::vector<std::pair<std::string, Json>>;

constexpr const char* kNull = "null";

// On one line if that is short. No string holds a line break, so each one is the start of a line.
Json enclose(char open, const std::vector<Json>& items, char close) {
  constexpr size_t kShort = 100;
  size_t length = 0;
  for (const Json& item : items) length += item.find('\n') == Json::npos ? item.size() + 2 : kShort;
  const bool is_short = length < kShort;
  Json json(1, open);
  for (const Json& item : items) {
    if (&item != items.data()) json += is_short ? ", " : ",";
    if (!is_short) json += "\n  ";
    for (const char letter : item) json.append(1, letter).append(letter == '\n' ? 2 : 0, ' ');
  }
  return json + (is_short ? "" : "\n") + close;
}

Json object(const Fields& fields) {
  std::vector<Json> items;
  for (const auto& [key, value] : fields) items.push_back(json_string(key) + ": " + value);
  return enclose('{', items, '}');
}

template <class Items, class Write>
Json array(const Items& items, const Write& write) {
  std::vector<Json> written;
  written.reserve(items.size());
  for (const auto& item : items) written.push_back(write(item));
  return enclose('[', written, ']');
}

Json number(uint64_t value) { return std::to_string(value); }
Json flag(bool value) { return value ? "true" : "false"; }
Json text_or_null(const std::string& text) { return text.empty() ? kNull : json_string(text); }

Json counts(const Counts& counts) {
  Fields fields;
  for (const auto& [name, count] : counts) fields.emplace_back(name, number(count));
  return object(fields);
}

Json parameter(const Parameter& p) {
  if (p.dtype.empty())
    return object(
        {{"kind", json_string(p.kind)}, {"fixed_at", text_or_null(p.fixed_at)}, {"name", json_string(p.name)}});
  return object({{"kind", json_string(p.kind)},
                 {"dtype", json_string(p.dtype)},
                 {"sizes", array(p.sizes, number)},
                 {"dynamic", flag(p.dynamic)},
                 {"dim_order", array(p.dim_order, number)},
                 {"name", json_string(p.name)}});
}

Json footprint(const Footprint& f) {
  return object({{"arenas", number(f.arenas)},
                 {"tables", number(f.tables)},
                 {"kept", number(f.kept)},
                 {"scratch", number(f.scratch)},
                 {"total", number(f.total())}});
}

Json layer(const optimizer::Report::Layer& l) {
  return object({{"instruction", number(l.instruction)},
                 {"kind", json_string(std::string(l.kind))},
                 {"sizes", array(l.bounds, number)},
                 {"engine", json_string(std::string(l.engine))},
                 {"refusal", text_or_null(std::string(l.refusal))}});
}

Json miss(const optimizer::Report::Miss& m) {
  return object({{"instruction", number(m.instruction)},
                 {"rule", json_string(std::string(m.rule))},
                 {"reason", json_string(std::string(m.reason))}});
}

Json method(const MethodReport& m) {
  return object({{"name", json_string(m.name)},
                 {"error", text_or_null(m.error)},
                 {"is_metadata", flag(m.is_metadata)},
                 {"missing", object({{"operators", array(m.missing_operators, json_string)},
                                     {"backends", array(m.missing_backends, json_string)},
                                     {"data", array(m.missing_data, json_string)}})},
                 {"inputs", array(m.inputs, parameter)},
                 {"outputs", array(m.outputs, parameter)},
                 {"operators", counts(m.operators)},
                 {"delegates", counts(m.delegates)},
                 {"delegated_nodes", counts(m.delegated_nodes)},
                 {"optimized_calls", m.optimized ? counts(m.optimized_calls) : kNull},
                 {"why_not_optimized", text_or_null(m.decisions.fallback)},
                 {"layers", array(m.decisions.layers, layer)},
                 {"near_misses", array(m.decisions.misses, miss)},
                 {"weight_bytes", number(m.weight_bytes)},
                 {"optimizer_weight_bytes", number(m.made_bytes)},
                 {"planned_bytes", number(m.planned_bytes)},
                 {"state_bytes", m.state_bytes ? number(*m.state_bytes) : kNull},
                 {"memory", object({{"32_bit", m.on_32_bits ? footprint(*m.on_32_bits) : kNull},
                                    {"host", m.as_written ? footprint(m.as_written->footprint) : kNull},
                                    {"optimized", m.optimized ? footprint(m.optimized->footprint) : kNull}})}});
}

}  // namespace

std::string to_json(const Report& report) {
  return object({{"runnable", flag(report.runnable())},
                 {"file_bytes", number(report.file_bytes)},
                 {"weight_bytes", number(report.weight_bytes)},
                 {"shared_state_bytes", number(report.shared_state_bytes)},
                 {"threads", number(report.threads)},
                 {"methods", array(report.methods, method)}}) +
         "\n";
}

}  // namespace wick::inspect
