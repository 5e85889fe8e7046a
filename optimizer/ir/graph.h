// A method, or a stretch between its jumps, as a graph that rules rewrite.
//
// A rule walks nodes(), looks at their meanings, and calls replace() on the last node of what it matched; the nodes
// that nothing needs any more then go by themselves. Operands never change, state included, so a rule may read any of
// them at any later place. Planning adds the copies that this then takes.
#pragma once

#include <deque>
#include <string>
#include <variant>

#include "optimizer/ir/constant_store.h"
#include "optimizer/ir/node.h"
#include "optimizer/ir/report.h"
#include "runtime/host/dataflow.h"

namespace wick::optimizer {

// No argument is one. If all alternatives are types that it knows, libstdc++ 12 destroys a variant whose copy has run
// out of memory as if it held a value.
struct NoArgument {
  explicit NoArgument() = default;
  ~NoArgument() {}
};

// An existing operand, or a literal. A null Operand* is None, in a list too.
using Argument = std::variant<Operand*, std::nullopt_t, bool, int64_t, double, ScalarType, std::string, Ints,
                              std::vector<Operand*>, NoArgument>;

class Graph {
 public:
  Graph(ConstantStore& constants, Workers workers, Report& report)
      : constants_(constants), workers_(workers), report_(report) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  // In the order in which they run. It is a copy, so a rule may rewrite while it walks.
  std::vector<Node*> nodes() const { return {order_.begin(), order_.end()}; }

  // New row-major tensors, to be some node's output. Nothing is known of how a dynamic one varies within its bounds.
  Operand* tensor(ScalarType dtype, const Sizes& bounds, bool dynamic = false);
  Operand* tensor_of(ScalarType dtype, Extents shape, bool dynamic);
  // In the same dim order too.
  Operand* tensor_like(const Operand& other);
  Operand* operand(const Argument& argument);
  Operand* copy_of(const Operand& prototype);
  Inputs literals(const Sizes& numbers);

  // A new row-major constant, all of which `fill` writes. It is aligned to kAlignment and has kSpareBytes after it.
  Operand* constant(ScalarType dtype, const Sizes& sizes, FunctionRef<void(std::byte*)> fill);
  Operand* constant(const std::vector<float>& elements, const Sizes& sizes);
  // The same for a packed form of `source`, whose elements are known. The instance's methods share it if source,
  // `recipe`, dtype and sizes are the same, and the file's pages under `source` are released.
  Operand* packed(const Operand& source, std::string_view recipe, ScalarType dtype, const Sizes& sizes,
                  FunctionRef<void(std::byte*)> fill);
  // Computes a constant tensor now, if that has not been done, and gives its `data`. Null if it is no constant, or if
  // an operator refuses.
  const std::byte* materialize(Operand* tensor);
  // The `count` elements of a float32 constant, or `missing` for each if it is null.
  std::optional<std::vector<float>> floats(Operand* tensor, Index count, float missing);
  // A number, or the value that every element of a constant is by construction: one element, or a Fill and its views.
  std::optional<Scalar> uniform_value(Operand* operand);
  // That, if it has one element.
  std::optional<double> scalar(Operand* operand);

  // These add a node before `next`, or with null at the end. An output that already has a producer changes hands.
  Node* insert(Node* next, const Operator& op, const std::vector<Argument>& arguments);
  Node* insert(Node* next, Meaning meaning, const std::vector<Operand*>& outputs);
  Node* insert_delegate(Node* next, const DelegateSpec& spec, std::shared_ptr<const void> owner,
                        const std::vector<Operand*>& inputs, const std::vector<Operand*>& outputs);
  // A call of `record`, which takes the meaning's bytes, its tensors, its ints and the outputs. Each Input gets a slot.
  Node* insert_bound(Node* next, const Operator& record, Meaning meaning, const std::vector<Operand*>& outputs);
  // Says what a node's call means.
  void explain(Node* node, Meaning meaning);

  // Gives the first output of `old` to a new node in its place.
  Node* replace(Node* old, Meaning meaning);
  // Makes everything that uses `old` use `by`, which must be equal to it in value and layout.
  void replace_uses(Operand* old, Operand* by);
  // The same for those uses that `which` picks: a user and one of its links, or null for the method's outputs.
  void replace_uses(Operand* old, Operand* by, FunctionRef<bool(const Node*, size_t)> which);
  // Erases the node if nothing needs it, and then its producers likewise.
  void erase_if_unused(Node* node);
  void erase(Node* node);
  // Has its producer write a new operand in its place, which it gives. Null if it has no producer.
  Operand* disown(Operand* output);
  // Cuts a materialized constant from its producer.
  void detach(Operand* constant);
  // Erases what is unused, and frees the constants that are.
  void tidy();
  // Grows with each node that comes or goes.
  size_t revision() const { return revision_; }

  // Notes a near miss of a rule. Gives nothing, for the rule to return.
  std::nullopt_t miss(const Node& node, std::string_view rule, std::string_view reason);
  Report& report() { return report_; }
  // Set when the method cannot be lifted, or when memory runs out. It then runs as written.
  const std::string& failure() const { return failure_; }
  void fail(std::string reason);
  Workers workers() const { return workers_; }

  std::vector<Operand*> inputs;
  std::vector<Operand*> outputs;
  std::vector<Operand*> state;  // In the order of Dataflow::state.

 private:
  Node& add_node(Node* next);
  void add_use(Node& node, Operand*& field, Access access);
  void link(Node& node, Operand*& field);
  void unlink(Node& node, size_t link);
  Operand* adopt(ScalarType dtype, const Sizes& sizes, std::shared_ptr<const void> bytes);

  ConstantStore& constants_;
  Workers workers_;
  Report& report_;
  std::deque<Operand> operands_;
  std::deque<Node> nodes_;
  std::list<Node*> order_;
  std::string failure_;
  uint32_t symbols_ = 0;
  size_t revision_ = 0;
  size_t tidy_revision_ = 0;  // Most passes find nothing to change.
};

// One node a line.
std::string to_text(const Graph& graph);

}  // namespace wick::optimizer
