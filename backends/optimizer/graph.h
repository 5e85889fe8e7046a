// A method, or a stretch between its jumps, as a graph that passes rewrite. Every operand has at most one producer.
//
// A pass walks nodes(), matches with Node::is() and the producers and users of operands, and calls replace() on the
// last node of what it matched; the nodes that nothing needs any more then go by themselves.
//
// The file has only upper bounds, and equal bounds do not mean equal sizes, so fused operators derive and check shapes
// on each call.
#pragma once

#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "backends/optimizer/constant_store.h"
#include "runtime/host/dataflow.h"
#include "runtime/operator.h"
#include "runtime/plan.h"

namespace wick::optimizer {

using Sizes = std::vector<Index>;
using Ints = std::vector<int64_t>;

struct Node;

// A value of any kind. Passes read these fields, and change them only through the Graph.
struct Operand {
  Kind kind = Kind::kNone;
  Value literal;                // A number that has no producer, a string, or a list of floats or bools.
  std::vector<Operand*> items;  // Of a list of ints or tensors. None is an operand of kind kNone.

  ScalarType dtype = ScalarType::kFloat32;
  Sizes sizes;                     // Upper bounds, if `dynamic`; the file does not say which of them vary.
  std::vector<uint8_t> dim_order;  // Passes may set it on a tensor that they made.
  bool dynamic = false;
  const std::byte* data = nullptr;    // A constant's elements once they are known, or state's first value.
  std::shared_ptr<const void> owner;  // Of `data` or `literal`; null if that is in the file.

  std::optional<int32_t> borrowed;  // Of a stretch's input: the file's value that it is. It is never written.
  bool is_output = false;
  bool is_state = false;
  std::optional<uint64_t> shared_offset;  // Of state that is in the instance's shared arena.
  // Depends on no input or state. A computed one keeps its producer until the end, so that patterns can see through
  // it; ask for its elements with materialize().
  bool is_constant = false;

  Node* producer = nullptr;
  std::vector<Node*> users;  // Once for each use, directly or through a list, in no particular order.
  std::vector<size_t> uses;  // For each of those, which of the user's inputs it is.

  bool is_none() const { return kind == Kind::kNone; }
  bool is_tensor() const { return kind == Kind::kTensor; }
  bool is_used() const { return is_output || !users.empty(); }
  int rank() const { return static_cast<int>(sizes.size()); }
  Index size(int dim) const { return sizes[dim < 0 ? dim + rank() : dim]; }
  Index numel() const;
  Index nbytes() const { return numel() * element_size(dtype); }
  bool is_row_major() const;
  bool is_dense(ScalarType wanted) const { return is_tensor() && dtype == wanted && is_row_major(); }
  // At the bounds and in the dim order, over `data`.
  View view() const;

  // Empty unless it is of that kind and known at load.
  std::optional<Scalar> number() const;
  std::optional<int64_t> integer() const;
  std::optional<Ints> integers() const;

  // The producer, if it is() that operator.
  Node* made_by(std::string_view name) const;
  // The one node that uses it; null if several do, or if it is an output of the method.
  Node* sole_user() const;
  // The operand whose memory it is in: itself, unless it is a view.
  Operand* root();
  // Whether so many views lead to it that there must be no more, since root() walks them all.
  bool is_deep_view() const;
};

struct Node {
  const Operator* op = nullptr;  // Null for a delegate.
  DelegateSpec delegate{};
  std::shared_ptr<const void> owner;  // Of the delegate's payload, if a pass made it.
  std::vector<Operand*> arguments;  // The schema's, outputs included; for a delegate, its inputs and then its outputs.

  // The tensors and numbers among the arguments, with lists opened.
  std::vector<Operand*> inputs;
  std::vector<Operand*> outputs;
  std::vector<Operand*> updated;  // In place. They are among the inputs too.

  // Its one output lies in the memory of its first argument, this many bytes in.
  std::optional<Index> view_offset;
  // A pass may set this to an input that has the output's layout, if the operator can write over it as it reads.
  Operand* may_overwrite = nullptr;

  // It must stay where it is: it updates a tensor, or reads or makes one that is updated later.
  bool pinned = false;
  bool erased = false;

  std::string_view name() const { return op != nullptr ? op->name : delegate.backend; }
  // False for pinned and erased nodes, so that no pattern matches them.
  bool is(std::string_view wanted) const { return !pinned && !erased && name() == wanted; }
  // A reshape of a row-major tensor, which copies nothing. Its arguments are the tensor, the sizes and the output.
  bool is_reshape() const;
  // One of PyTorch's own operators or a delegate, whose outputs follow from its inputs and which does nothing else.
  bool is_pure() const;
  // Whether its further outputs, such as a norm's statistics or a pool's indices, all go unused.
  bool gives_only_first_output() const;
  Operand* argument(size_t position) const { return arguments[position]; }
  Operand* out() const { return outputs[0]; }

 private:
  friend class Graph;
  // With these, dropping or redirecting a use takes constant time, however many an operand or a node has.
  struct Link {
    Operand** argument;  // In `arguments`, or in a list there.
    size_t position;     // In the operand's `users`.
  };

  std::list<Node*>::iterator place_;
  std::vector<Link> links_;  // For each of `inputs`.
};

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
  static constexpr std::string_view kView = "executorch_prim::et_view.default";

  Graph(Registry operators, ConstantStore& constants, Workers workers)
      : operators_(operators), constants_(constants), workers_(workers) {}

  // In the order in which they run. It is a copy, so a pass may rewrite while it walks.
  std::vector<Node*> nodes() const { return {order_.begin(), order_.end()}; }

  // A new row-major tensor, to be some node's output.
  Operand* tensor(ScalarType dtype, Sizes sizes, bool dynamic = false);
  Operand* tensor_like(const Operand& other);
  Operand* operand(const Argument& argument);
  Operand* copy_of(const Operand& prototype);

  // A new row-major constant, all of which `fill` writes. It is aligned to kAlignment and has kSpareBytes after it.
  Operand* constant(ScalarType dtype, Sizes sizes, FunctionRef<void(std::byte*)> fill);
  // The same for a packed form of `source`, whose elements are known. The instance's methods share it if source,
  // `recipe`, dtype and sizes are the same, and the file's pages under `source` are released.
  Operand* packed(const Operand& source, std::string_view recipe, ScalarType dtype, Sizes sizes,
                  FunctionRef<void(std::byte*)> fill);
  // Computes a constant tensor now, if that has not been done, and gives its `data`. Null if it is no constant, or if
  // an operator refuses.
  const std::byte* materialize(Operand* tensor);
  // A number, or the value that every element of a constant is by construction (one element, or `full` and its views).
  std::optional<Scalar> uniform_value(Operand* operand);

  // Adds a node before `next`, or with null at the end. An output that already has a producer changes hands.
  Node* insert(Node* next, std::string_view name, const std::vector<Argument>& arguments);
  Node* insert_delegate(Node* next, const DelegateSpec& spec, std::shared_ptr<const void> owner,
                        const std::vector<Operand*>& inputs, const std::vector<Operand*>& outputs);
  // `x` as the static `sizes`, without a copy.
  Operand* reshape(Node* next, Operand* x, const Sizes& sizes);

  // Inserts a node in the place of `old`, which goes once nothing needs it; give the new one the old one's outputs.
  Node* replace(Node* old, std::string_view name, const std::vector<Argument>& arguments);
  // Makes everything that uses `old` use `by`, which must be equal to it in value and layout.
  void replace_uses(Operand* old, Operand* by);
  // Erases the node if nothing needs it, and then its producers likewise. This also happens after each pass.
  void erase_if_unused(Node* node);
  void erase(Node* node);
  // Cuts a materialized constant from its producer.
  void detach(Operand* constant);
  // Erases what is unused, frees constants that are, and works out again which nodes are pinned.
  void tidy();

  // Set when a pass asks for an operator that is not linked, or for too much memory. The method then runs as written.
  const std::string& failure() const { return failure_; }
  void fail(std::string reason);
  Workers workers() const { return workers_; }

  std::vector<Operand*> inputs;
  std::vector<Operand*> outputs;
  std::vector<Operand*> state;  // In the order of Dataflow::state.

 private:
  Node* link(Node* next);
  void disown(Operand* output);
  void add_use(Node& node, Operand*& argument, Access access);
  Operand* adopt(ScalarType dtype, Sizes sizes, std::shared_ptr<const void> bytes);

  Registry operators_;
  ConstantStore& constants_;
  Workers workers_;
  std::deque<Operand> operands_;
  std::deque<Node> nodes_;
  std::list<Node*> order_;
  std::string failure_;
  bool is_tidy_ = false;  // Most passes find nothing to change.
};

// One node a line.
std::string to_text(const Graph& graph);

}  // namespace wick::optimizer
