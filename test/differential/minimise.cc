#include "test/differential/minimise.h"

#include <algorithm>
#include <utility>

#include "test/differential/check.h"
#include "test/differential/writer.h"

namespace wick::differential {
namespace {

// Each cut makes the change that is numbered `at`, or returns false if there is none such. None can be undone by
// another, so the search ends.
using Cut = bool (*)(Graph& graph, size_t at);

template <class T>
bool erase_at(std::vector<T>& items, size_t at, size_t least) {
  if (at >= items.size() || items.size() <= least) return false;
  items.erase(items.begin() + at);
  return true;
}

void replace_uses(Graph& graph, int old_id, int new_id) {
  std::ranges::replace(graph.outputs, old_id, new_id);
  for (Node& node : graph.nodes) {
    for (Argument& argument : node.arguments) std::ranges::replace(argument.tensors, old_id, new_id);
  }
}

bool drop_call(Graph& graph, size_t at) { return erase_at(graph.calls, at, 1); }
bool drop_output(Graph& graph, size_t at) { return erase_at(graph.outputs, at, 1); }

bool drop_write(Graph& graph, size_t at) {
  return at < graph.nodes.size() && graph.nodes[at].results.empty() && erase_at(graph.nodes, at, 0);
}

bool drop_quirk(Graph& graph, size_t at) {
  bool* const quirks[] = {&graph.spelling.delegates, &graph.spelling.reuses_memory, &graph.spelling.aliases_views};
  return at < std::size(quirks) && std::exchange(*quirks[at], false);
}

bool drop_dim_orders(Graph& graph, size_t at) {
  bool changed = false;
  for (Value& value : graph.values) changed |= at == 0 && std::exchange(value.channels_last, false);
  return changed;
}

bool fix_sizes(Graph& graph, size_t at) {
  if (at > 0 || graph.calls.size() > 1 || std::ranges::none_of(graph.values, &Value::varies)) return false;
  const int call = graph.calls[0];
  const auto fix = [&](Sizes& sizes) {
    for (Size& size : sizes) size = size.in_call[call];
  };
  for (Value& value : graph.values) {
    fix(value.sizes);
    if (value.role == Value::kInput) value.data = std::make_shared<std::vector<Array>>(kCalls, (*value.data)[call]);
  }
  for (Node& node : graph.nodes) {
    for (Argument& argument : node.arguments) fix(argument.ints);
  }
  return true;
}

bool end_early(Graph& graph, size_t at) {
  if (at >= graph.values.size() || graph.values[at].role != Value::kResult) return false;
  const size_t before = graph.nodes.size();
  graph.outputs = {static_cast<int>(at)};
  return pruned(graph).nodes.size() < before;
}

bool skip_node(Graph& graph, size_t at) {
  if (at >= graph.nodes.size() || graph.nodes[at].results.empty()) return false;
  const int result = graph.nodes[at].results[0];
  for (const int operand : graph.nodes[at].operands()) {
    const Value& value = graph.values[operand];
    if (value.sizes != graph.values[result].sizes || value.dtype != graph.values[result].dtype) continue;
    replace_uses(graph, result, operand);
    return pruned(graph).nodes.size() < graph.nodes.size();
  }
  return false;
}

// Makes a result into an input, with the elements that the reference gives it.
bool start_late(Graph& graph, size_t at) {
  if (at >= graph.values.size()) return false;
  const int id = static_cast<int>(graph.values.size() - 1 - at);
  if (graph.values[id].role != Value::kResult) return false;
  Graph head = graph;
  head.outputs = {id};
  head = pruned(head);
  const std::string file = write_file(head);
  Session reference(file, true, 1);
  auto data = std::make_shared<std::vector<Array>>(kCalls);
  for (const int call : graph.calls) {
    const Outcome outcome = reference.run(inputs_in_call(head, call));
    if (!outcome.refusal.empty()) return false;
    (*data)[call] = outcome.outputs[0];
  }
  Value input = graph.values[id];
  input.role = Value::kInput;
  input.data = data;
  graph.values.push_back(input);
  replace_uses(graph, id, static_cast<int>(graph.values.size() - 1));
  return pruned(graph).nodes.size() < graph.nodes.size();
}

std::optional<Graph> after(Cut cut, Graph graph, size_t at) {
  try {
    if (!cut(graph, at)) return std::nullopt;
    graph = pruned(graph);
    write_file(graph);
    return graph;
  } catch (const Unfit&) {
    return std::nullopt;
  }
}

}  // namespace

Graph minimise(Graph graph, const std::function<bool(const Graph&)>& still_fails) {
  constexpr Cut kCuts[] = {drop_call,  drop_write, end_early, drop_output,    drop_quirk,
                           start_late, skip_node,  fix_sizes, drop_dim_orders};
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Cut cut : kCuts) {
      for (size_t at = 0; at < graph.values.size() + graph.nodes.size() + kCalls;) {
        std::optional<Graph> smaller = after(cut, graph, at);
        if (smaller && still_fails(*smaller)) {
          graph = std::move(*smaller);
          changed = true;
        } else {
          ++at;
        }
      }
    }
  }
  return graph;
}

}  // namespace wick::differential
