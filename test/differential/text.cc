// Prints a graph. A size that varies is written as its values in the calls, such as 9|1|4.
#include <algorithm>
#include <cmath>

#include "test/differential/graph.h"

namespace wick::differential {
namespace {

template <class Item, class Write>
std::string joined(const std::vector<Item>& items, const Write& write, const char* separator = ", ") {
  std::string text;
  for (const Item& item : items) text += (text.empty() ? "" : separator) + write(item);
  return text;
}

std::string summary_of(const Array& array) {
  constexpr size_t kMostListed = 6;
  const std::vector<double>& all = array.elements;
  const auto write = [](double element) { return text_of(element); };
  if (all.size() <= kMostListed) return "{" + joined(all, write) + "}";
  if (!std::ranges::all_of(all, [](double element) { return std::isfinite(element); })) return "not finite";
  if (std::ranges::count(all, all[0]) == std::ssize(all)) return "all " + write(all[0]);
  return all.back() == 0 && is_floating(array.dtype) ? "zero-padded" : "mixed";
}

class Printer {
 public:
  explicit Printer(const Graph& graph) : graph_(graph) {}

  std::string print() const {
    std::string text;
    for (int id = 0; id < std::ssize(graph_.values); ++id) {
      if (graph_.values[id].role != Value::kResult) text += "  " + declaration(id) + contents(graph_.values[id]) + "\n";
    }
    for (const Node& node : graph_.nodes) {
      text +=
          "  " + joined(node.results, [&](int id) { return declaration(id); }) + (node.results.empty() ? "" : " = ");
      text += node.name + "(" + joined(node.arguments, [&](const Argument& one) { return argument(one); }) + ")\n";
    }
    text += "  return " + names(graph_.outputs) + "\n  # calls: " + std::to_string(graph_.calls.size());
    if (graph_.spelling.aliases_views) text += ", views are aliases";
    if (graph_.spelling.reuses_memory) text += ", memory is reused";
    if (graph_.spelling.delegates) text += ", delegated";
    return text + "\n";
  }

 private:
  std::string name(int id) const {
    constexpr const char* kRoles[] = {"v", "input", "constant", "state"};
    return id == Argument::kAbsent ? "None" : kRoles[graph_.values[id].role] + std::to_string(id);
  }
  std::string names(const std::vector<int>& ids) const {
    return joined(ids, [&](int id) { return name(id); });
  }

  std::string sizes(const Sizes& all) const {
    return joined(all, [&](const Size& size) {
      if (!size.varies()) return std::to_string(size.bound());
      const auto in_call = [&](int call) { return std::to_string(size.in_call[call]); };
      const bool is_reached = std::ranges::any_of(graph_.calls, [&](int c) { return size.in_call[c] == size.bound(); });
      return joined(graph_.calls, in_call, "|") +
             (is_reached && graph_.calls.size() > 1 ? "" : "<=" + std::to_string(size.bound()));
    });
  }

  std::string declaration(int id) const {
    const Value& value = graph_.values[id];
    return name(id) + ": " + wick_dtype_name(value.dtype) + "[" + sizes(value.sizes) + "]" +
           (value.channels_last ? " channels-last" : "");
  }

  std::string contents(const Value& value) const {
    if (value.role == Value::kState) return "";
    if (value.role == Value::kConstant) return " = " + summary_of(value.data->front());
    return " = " + joined(
                       graph_.calls, [&](int call) { return summary_of((*value.data)[call]); }, " | ");
  }

  std::string argument(const Argument& one) const {
    if (one.kind == Argument::kNone) return "None";
    if (one.kind == Argument::kBool) return one.ints[0] == 0 ? "False" : "True";
    if (one.kind == Argument::kString) return '"' + one.text + '"';
    const std::string items =
        sizes(one.ints) + names(one.tensors) + joined(one.doubles, [](double x) { return text_of(x); });
    const bool is_single = one.kind == Argument::kInt || one.kind == Argument::kDouble || one.kind == Argument::kTensor;
    return is_single ? items : "[" + items + "]";
  }

  const Graph& graph_;
};

}  // namespace

std::string text_of(const Graph& graph) { return Printer(graph).print(); }

}  // namespace wick::differential
