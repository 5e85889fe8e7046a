// The parts of a graph. Rules read these fields, and change them only through the Graph.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/function_ref.h"
#include "optimizer/ir/extent.h"
#include "runtime/plan.h"

namespace wick::optimizer {

struct Node;

// A value of any kind. It has at most one producer, and never changes: an update in place gives a new operand.
struct Operand {
  Kind kind = Kind::kNone;
  Value literal;                    // A number that has no producer, a string, or a list of floats or bools.
  std::vector<Operand*> items;      // Of a list of ints or tensors. None is an operand of kind kNone.
  std::optional<Extent> as_extent;  // Of an int that is computed: the size that it stands for.

  ScalarType dtype = ScalarType::kFloat32;
  Extents shape;
  std::vector<uint8_t> dim_order;
  bool dynamic = false;               // It can be resized. Otherwise all its extents are fixed.
  const std::byte* data = nullptr;    // A constant's elements once they are known, or state's first value.
  std::shared_ptr<const void> owner;  // Of `data` or `literal`; null if that is in the file.

  std::optional<int32_t> borrowed;  // Of a stretch's input: the file's value that it is.
  bool is_output = false;
  bool is_state = false;                  // As it is when a call starts.
  std::optional<uint64_t> shared_offset;  // Of state that is in the instance's shared arena.
  // Depends on no input or state. A computed one keeps its producer until the end, so that rules can see through it;
  // ask the Graph to materialize() its elements.
  bool is_constant = false;
  // Planning sets these for a tensor that lies in another's memory.
  Operand* host = nullptr;
  Index offset = 0;

  Node* producer = nullptr;
  std::vector<Node*> users;  // In no particular order, and perhaps more than once.
  std::vector<size_t> uses;  // For each of those, which of the user's links it is.

  bool is_none() const { return kind == Kind::kNone; }
  bool is_tensor() const { return kind == Kind::kTensor; }
  bool is_float() const { return is_tensor() && dtype == ScalarType::kFloat32; }
  bool is_used() const { return is_output || !users.empty(); }

  int rank() const { return static_cast<int>(shape.size()); }
  const Extent& extent(int dim) const { return shape[dim < 0 ? dim + rank() : dim]; }
  Index bound(int dim) const { return extent(dim).bound(); }
  Sizes bounds() const;
  // These two are at the bounds.
  Index numel() const;
  Index nbytes() const { return numel() * element_size(dtype); }
  bool is_row_major() const;
  bool is_dense(ScalarType wanted) const { return is_tensor() && dtype == wanted && is_row_major(); }
  // Its dimensions from the outermost in memory, which is ascending if it is row-major.
  Ints order() const;
  // At the bounds and in the dim order, over `data`.
  View view() const;
  // Lets the system drop the file's pages under a constant that has been packed. They come back if it is read again.
  void release_pages() const;

  // Empty unless it is of that kind and known at load.
  std::optional<Scalar> number() const;
  std::optional<int64_t> integer() const;
  std::optional<Ints> integers() const;

  // What its producer means, if that is an `Op`.
  template <class Op>
  const Op* made_by() const;
  // The one node that uses it; null if several do, or if it is an output of the method.
  Node* sole_user() const;
  Operand* root() { return host != nullptr ? host : this; }
};

bool same_bounds(const Operand& a, const Operand& b);
// Whether either can stand for the other in a call.
bool same_layout(const Operand& a, const Operand& b);
// Whether combining the two, element by element, is sure to give the shape of `to` if it is valid at all.
bool broadcasts_to(const Operand& from, const Operand& to);

// A field of a canonical operator that holds one of its operands, or null.
class Input {
 public:
  Input(Operand* operand = nullptr) : operand_(operand) {}

  operator Operand*() const { return operand_; }
  Operand* operator->() const { return operand_; }

  // Once its operator has been bound for running, there is no operand, and this is its place among the call's.
  int32_t slot = -1;

 private:
  friend class Graph;

  Operand* operand_;
};

using Inputs = std::vector<Input>;
using InputVisitor = FunctionRef<void(Input&)>;

inline void visit_inputs(InputVisitor visit, Input& input) { visit(input); }
template <class Part>
auto visit_inputs(InputVisitor visit, Part& part) -> decltype(part.for_each_input(visit)) {
  part.for_each_input(visit);
}
template <class Item>
void visit_inputs(InputVisitor visit, std::vector<Item>& items) {
  for (Item& item : items) visit_inputs(visit, item);
}

// Lists the fields of a struct that hold operands: Inputs, structs with such a list, and vectors of either.
#define WICK_INPUTS(...)                                                                              \
  void for_each_input(::wick::optimizer::InputVisitor visit) {                                        \
    [visit](auto&... fields) { (::wick::optimizer::visit_inputs(visit, fields), ...); }(__VA_ARGS__); \
  }

// The same for a canonical operator, which has a name too.
#define WICK_OPERATOR(name, ...)                  \
  static constexpr std::string_view kName = name; \
  WICK_INPUTS(__VA_ARGS__)

// Holds a canonical operator of any type, so that a target can bring its own.
class Meaning {
 public:
  Meaning() = default;
  template <class Op, class = decltype(Op::kName)>
  Meaning(Op op) : type_(&kTypeOf<Op>), op_(new Op(std::move(op)), kTypeOf<Op>.destroy) {}

  explicit operator bool() const { return type_ != nullptr; }
  std::string_view name() const { return type_->name; }
  template <class Op>
  const Op* as() const {
    return type_ == &kTypeOf<Op> ? static_cast<const Op*>(op_.get()) : nullptr;
  }

 private:
  friend class Graph;

  struct Type {
    std::string_view name;
    void (*for_each_input)(void* op, InputVisitor visit);
    void (*destroy)(void* op);
  };
  template <class Op>
  static constexpr Type kTypeOf = {Op::kName,
                                   [](void* op, InputVisitor visit) { static_cast<Op*>(op)->for_each_input(visit); },
                                   [](void* op) { delete static_cast<Op*>(op); }};

  const Type* type_ = nullptr;
  std::unique_ptr<void, void (*)(void*)> op_{nullptr, nullptr};
};

// An instruction, as the executor runs it.
struct Call {
  bool exists() const { return op != nullptr || !delegate.backend.empty(); }

  const Operator* op = nullptr;  // Null for a delegate.
  DelegateSpec delegate{};
  std::shared_ptr<const void> owner;  // Of the delegate's payload, if it is not in the file.
  std::vector<Operand*> arguments;  // The schema's, outputs included; for a delegate, its inputs and then its outputs.
};

// A node has a call, a meaning or both. Rules see only meanings. A target must replace a node that has no call, and
// one that has can always run as it is.
struct Node {
  // A result that lies where an input was, and takes its place.
  struct Update {
    size_t input;
    Operand* result;
  };

  Call call;
  Meaning meaning;
  int32_t origin = 0;        // The file's instruction that it came from.
  std::string_view refusal;  // Why a target declined it, for the report.

  // The tensors and numbers that it reads, with lists opened: those of its call, if it has one.
  std::vector<Operand*> inputs;
  std::vector<Operand*> outputs;
  std::vector<Update> updates;
  bool updates_state = false;

  // Its output is its first input with some elements changed, and it copies nothing if the two are in one place.
  bool patches = false;
  // Its output lies in the memory of its first input, this many bytes in, and it only sets that tensor's sizes.
  std::optional<Index> view_offset;
  // A target may set this to an input that has the output's layout, if the call can write over it as it reads.
  Operand* may_overwrite = nullptr;
  bool erased = false;

  std::string_view name() const;
  template <class Op>
  const Op* as() const {
    return erased ? nullptr : meaning.as<Op>();
  }
  // Its outputs follow from its inputs, and it does nothing else.
  bool is_pure() const { return !updates_state && (call.op == nullptr || call.op->is_pure); }
  // Whether its further outputs, such as a norm's statistics or a pool's indices, all go unused.
  bool gives_only_first_output() const;
  // Whether it will be computed at load, so that nothing is gained by rewriting it.
  bool is_constant() const { return !outputs.empty() && outputs[0]->is_constant; }
  Operand* out() const { return outputs[0]; }

 private:
  friend class Graph;
  // With these, dropping or redirecting a use takes constant time, however many an operand or a node has.
  struct Link {
    Operand** field;  // In the call or in the meaning.
    size_t position;  // In the operand's `users`.
  };

  std::list<Node*>::iterator place_;
  std::vector<Link> links_;  // One for each of `inputs`, and then those of a meaning beside a call.
};

template <class Op>
const Op* Operand::made_by() const {
  return producer != nullptr && producer->out() == this ? producer->as<Op>() : nullptr;
}

}  // namespace wick::optimizer
