// Prints a graph, for those who write rules.
#include <unordered_map>

#include "optimizer/ir/graph.h"

namespace wick::optimizer {
namespace {

class Printer {
 public:
  template <class... Values>
  void add(const char* format, const Values&... values) {
    char buffer[256];
    Diagnostic formatter(buffer);
    formatter.add(format, values...);
    text += formatter.message();
  }

  void add_all(const std::vector<Operand*>& operands, bool with_types = false) {
    for (const Operand* operand : operands) {
      add_operand(*operand, with_types);
      text += ", ";
    }
    if (!operands.empty()) text.resize(text.size() - 2);
  }

  std::string text;

 private:
  // %1 is computed at each call, $1 is a constant and @1 is state. A tilde marks the bound of a size that may vary.
  void add_operand(const Operand& operand, bool with_type) {
    if (operand.is_tensor() || operand.producer != nullptr || operand.borrowed) {
      const size_t number = numbers_.emplace(&operand, numbers_.size()).first->second;
      add(operand.is_constant ? "${}" : operand.is_state ? "@{}" : "%{}", number);
      if (operand.is_tensor() && (with_type || operand.producer == nullptr)) {
        add(":{}[", operand.dtype);
        for (const Extent& extent : operand.shape)
          add("{}{}{}", &extent != operand.shape.data() ? ", " : "", extent.size() ? "" : "~", extent.bound());
        text += operand.is_row_major() ? "]" : "](permuted)";
      }
    } else if (operand.number()) {
      add("{}", *operand.number());
    } else if (operand.kind == Kind::kString) {
      add("'{}'", operand.literal.string());
    } else if (operand.kind == Kind::kIntList || !operand.items.empty()) {
      text += '[';
      add_all(operand.items);
      text += ']';
    } else {
      add("{}", operand.kind);
    }
  }

  std::unordered_map<const Operand*, size_t> numbers_;
};

}  // namespace

std::string to_text(const Graph& graph) {
  Printer printer;
  printer.text = "inputs ";
  printer.add_all(graph.inputs);
  for (const Node* node : graph.nodes()) {
    printer.text += "\n  ";
    printer.add_all(node->outputs, true);
    printer.add(" = {}(", node->name());
    printer.add_all(node->call.exists() ? node->call.arguments : node->inputs);
    printer.text += ')';
    if (node->call.exists() && node->meaning) printer.add(" is {}", node->meaning.name());
  }
  printer.text += "\noutputs ";
  printer.add_all(graph.outputs);
  return printer.text + "\n";
}

}  // namespace wick::optimizer
