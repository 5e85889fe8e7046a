// Building and rewriting a graph.
#include "backends/optimizer/graph.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "runtime/host/mapped_file.h"
#include "runtime/host/weight_memory.h"

namespace wick::optimizer {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

bool is_list(const Operand& operand) {
  return operand.kind == Kind::kIntList || operand.kind == Kind::kTensorList ||
         operand.kind == Kind::kOptionalTensorList;
}

// A dynamic result is never folded, since its size is part of what is computed.
bool gives_constants(const Node& node) {
  const auto is_constant = [](const Operand* operand) { return operand->is_constant; };
  const auto is_static_tensor = [](const Operand* operand) { return operand->is_tensor() && !operand->dynamic; };
  return node.op != nullptr && std::all_of(node.inputs.begin(), node.inputs.end(), is_constant) &&
         std::all_of(node.outputs.begin(), node.outputs.end(), is_static_tensor) && node.is_pure();
}

void substitute_output(Node& node, Operand* old, Operand* by) {
  for (Operand* argument : node.arguments) std::replace(argument->items.begin(), argument->items.end(), old, by);
  for (auto* list : {&node.arguments, &node.outputs}) std::replace(list->begin(), list->end(), old, by);
}

}  // namespace

Operand* Graph::copy_of(const Operand& prototype) {
  is_tidy_ = false;
  return &operands_.emplace_back(prototype);
}

Operand* Graph::tensor(ScalarType dtype, Sizes sizes, bool dynamic) {
  if (sizes.size() > kMaxRank) {
    fail("a tensor has too many dimensions");
    sizes.resize(kMaxRank);
  }
  std::vector<uint8_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  return copy_of(
      {.kind = Kind::kTensor, .dtype = dtype, .sizes = std::move(sizes), .dim_order = order, .dynamic = dynamic});
}

Operand* Graph::tensor_like(const Operand& other) {
  Operand* like = tensor(other.dtype, other.sizes, other.dynamic);
  like->dim_order = other.dim_order;
  return like;
}

Operand* Graph::operand(const Argument& argument) {
  const auto literal = [this](Value value) {
    return copy_of({.kind = value.kind(), .literal = value, .is_constant = true});
  };
  return std::visit(Overloaded{
                        [&](Operand* existing) { return existing != nullptr ? existing : literal({}); },
                        [&](std::nullopt_t) { return literal({}); },
                        [&](const NoArgument&) { return literal({}); },
                        [&](ScalarType dtype) { return literal(Value(Scalar(static_cast<int>(dtype)))); },
                        [&](const std::string& text) {
                          const auto kept = std::make_shared<std::string>(text);
                          Operand* string = literal({Kind::kString, kept->data(), static_cast<uint32_t>(kept->size())});
                          string->owner = kept;
                          return string;
                        },
                        [&](const Ints& integers) {
                          Operand list{.kind = Kind::kIntList};
                          for (const int64_t integer : integers) list.items.push_back(literal(Value(Scalar(integer))));
                          return copy_of(list);
                        },
                        [&](const std::vector<Operand*>& items) {
                          const bool of_numbers =
                              !items.empty() && items[0] != nullptr && items[0]->literal.is_scalar();
                          Operand list{.kind = of_numbers ? Kind::kIntList : Kind::kOptionalTensorList};
                          for (Operand* item : items) list.items.push_back(operand(item));
                          return copy_of(list);
                        },
                        [&](auto number) { return literal(Value(Scalar(number))); },
                    },
                    argument);
}

Operand* Graph::adopt(ScalarType dtype, Sizes sizes, std::shared_ptr<const void> bytes) {
  Operand* constant = tensor(dtype, std::move(sizes));
  if (bytes == nullptr) fail("there is no memory for a constant");
  constant->data = static_cast<const std::byte*>(bytes.get());
  constant->owner = std::move(bytes);
  constant->is_constant = constant->data != nullptr;
  return constant;
}

Operand* Graph::constant(ScalarType dtype, Sizes sizes, FunctionRef<void(std::byte*)> fill) {
  const std::shared_ptr<std::byte> bytes = allocate_weights(View(dtype, nullptr, sizes).nbytes());
  if (bytes != nullptr) fill(bytes.get());
  return adopt(dtype, std::move(sizes), bytes);
}

Operand* Graph::packed(const Operand& source, std::string_view recipe, ScalarType dtype, Sizes sizes,
                       FunctionRef<void(std::byte*)> fill) {
  // Only the file's addresses are sure to mean the same bytes later.
  if (source.owner != nullptr) return constant(dtype, std::move(sizes), fill);

  // Equal bytes are stored once whatever their shape, so the address alone does not name a tensor.
  std::string key(recipe);
  for (const View& each : {source.view(), View(dtype, nullptr, sizes)}) {
    key.append("/").append(name_of(each.dtype()));
    for (int d = 0; d < each.rank(); ++d)
      key += " " + std::to_string(each.size(d)) + ":" + std::to_string(each.stride(d));
  }
  std::weak_ptr<const void>& entry = constants_[{source.data, key}];
  if (std::shared_ptr<const void> known = entry.lock()) return adopt(dtype, std::move(sizes), std::move(known));
  const std::shared_ptr<std::byte> bytes = allocate_weights(View(dtype, nullptr, sizes).nbytes());
  if (bytes != nullptr) fill(bytes.get());
  entry = bytes;
  release_mapped_pages({source.data, static_cast<size_t>(source.nbytes())});
  return adopt(dtype, std::move(sizes), bytes);
}

void Graph::add_use(Node& node, Operand*& argument, Access access) {
  Operand* const operand = argument;
  if (is_list(*operand)) {
    for (Operand*& item : operand->items) add_use(node, item, access);
  } else if (access == Access::kWrite) {
    disown(operand);
    operand->producer = &node;
    node.outputs.push_back(operand);
  } else if (operand->is_tensor() || operand->literal.is_scalar()) {
    node.links_.push_back({&argument, operand->users.size()});
    operand->users.push_back(&node);
    operand->uses.push_back(node.inputs.size());
    node.inputs.push_back(operand);
    if (access == Access::kUpdate) node.updated.push_back(operand);
  }
}

Node* Graph::link(Node* next) {
  is_tidy_ = false;
  Node& node = nodes_.emplace_back();
  node.place_ = order_.insert(next != nullptr ? next->place_ : order_.end(), &node);
  return &node;
}

Node* Graph::insert(Node* next, std::string_view name, const std::vector<Argument>& arguments) {
  Node& node = *link(next);
  node.op = find_operator(operators_, name);
  for (const Argument& argument : arguments) {
    // Each node has lists of its own, so that rewriting one node's never changes another's.
    Operand* given = operand(argument);
    node.arguments.push_back(is_list(*given) ? copy_of(*given) : given);
  }
  if (node.op == nullptr || node.op->parameters.size() != arguments.size()) {
    fail("there is no operator " + std::string(name) + " with " + std::to_string(arguments.size()) + " arguments");
    node.op = nullptr;
    node.outputs.assign(1, node.arguments.back());
    return &node;
  }
  for (Index i = 0; i < std::ssize(arguments); ++i) add_use(node, node.arguments[i], access_of(*node.op, i));
  if (name == kView) node.view_offset = 0;
  const bool constant = gives_constants(node);
  for (Operand* output : node.outputs) output->is_constant = constant;
  return &node;
}

Node* Graph::insert_delegate(Node* next, const DelegateSpec& spec, std::shared_ptr<const void> owner,
                             const std::vector<Operand*>& inputs, const std::vector<Operand*>& outputs) {
  Node& node = *link(next);
  node.delegate = spec;
  node.owner = std::move(owner);
  node.arguments = inputs;
  node.arguments.insert(node.arguments.end(), outputs.begin(), outputs.end());
  for (size_t i = 0; i < node.arguments.size(); ++i)
    add_use(node, node.arguments[i], i < inputs.size() ? Access::kRead : Access::kWrite);
  for (Operand* output : outputs) output->is_constant = false;
  return &node;
}

Operand* Graph::reshape(Node* next, Operand* x, const Sizes& sizes) {
  return insert(next, kView, {x, Ints(sizes.begin(), sizes.end()), tensor(x->dtype, sizes)})->out();
}

Node* Graph::replace(Node* old, std::string_view name, const std::vector<Argument>& arguments) {
  Node* node = insert(old, name, arguments);
  erase_if_unused(old);
  return node;
}

void Graph::replace_uses(Operand* old, Operand* by) {
  is_tidy_ = false;
  const std::vector<Node*> users = std::exchange(old->users, {});
  const std::vector<size_t> uses = std::exchange(old->uses, {});
  for (size_t i = 0; i < users.size(); ++i) {
    Node& user = *users[i];
    Node::Link& link = user.links_[uses[i]];
    user.inputs[uses[i]] = *link.argument = by;
    link.position = by->users.size();
    by->users.push_back(&user);
    by->uses.push_back(uses[i]);
    std::replace(user.updated.begin(), user.updated.end(), old, by);
    if (user.may_overwrite == old) user.may_overwrite = by;
  }
  if (std::exchange(old->is_output, false)) {
    std::replace(outputs.begin(), outputs.end(), old, by);
    by->is_output = true;
  }
  if (old->producer != nullptr) erase_if_unused(old->producer);
}

void Graph::erase(Node* node) {
  is_tidy_ = false;
  node->erased = true;
  order_.erase(node->place_);
  for (size_t i = 0; i < node->inputs.size(); ++i) {
    // The operand's last use takes the place of this one.
    Operand& input = *node->inputs[i];
    const size_t position = node->links_[i].position;
    input.users[position] = input.users.back();
    input.uses[position] = input.uses.back();
    input.users[position]->links_[input.uses[position]].position = position;
    input.users.pop_back();
    input.uses.pop_back();
  }
  for (Operand* output : node->outputs) {
    if (output->producer == node) output->producer = nullptr;
  }
}

void Graph::erase_if_unused(Node* node) {
  for (std::vector<Node*> pending = {node}; !pending.empty();) {
    Node* candidate = pending.back();
    pending.pop_back();
    if (candidate->erased ||
        std::any_of(candidate->outputs.begin(), candidate->outputs.end(), std::mem_fn(&Operand::is_used)) ||
        !candidate->is_pure())
      continue;
    erase(candidate);
    for (const Operand* input : candidate->inputs) {
      if (input->producer != nullptr) pending.push_back(input->producer);
    }
  }
}

void Graph::disown(Operand* output) {
  Node* producer = std::exchange(output->producer, nullptr);
  if (producer == nullptr) return;
  // The producer may be needed for its other outputs, so it gets a spare one to write.
  Operand* spare =
      output->is_tensor() ? tensor_like(*output) : copy_of({.kind = output->kind, .literal = output->literal});
  spare->producer = producer;
  spare->is_constant = output->is_constant;
  substitute_output(*producer, output, spare);
}

void Graph::detach(Operand* constant) {
  Node* producer = constant->producer;
  disown(constant);
  if (producer != nullptr) erase_if_unused(producer);
}

void Graph::tidy() {
  if (is_tidy_) return;
  const std::vector<Node*> all = nodes();
  std::unordered_set<const Operand*> updated_later;
  for (auto at = all.rbegin(); at != all.rend(); ++at) {
    Node& node = **at;
    erase_if_unused(&node);
    if (node.erased) continue;
    for (Operand* operand : node.updated) updated_later.insert(operand->root());
    const auto changes = [&](Operand* operand) { return updated_later.contains(operand->root()); };
    node.pinned = !updated_later.empty() && (std::any_of(node.inputs.begin(), node.inputs.end(), changes) ||
                                             std::any_of(node.outputs.begin(), node.outputs.end(), changes));
  }
  for (Node* node : all) {
    if (node->erased) continue;
    const bool constant = !node->pinned && gives_constants(*node);
    for (Operand* output : node->outputs) output->is_constant = constant;
  }
  for (Operand& operand : operands_) {
    if (!operand.is_tensor() || operand.owner == nullptr || operand.is_used()) continue;
    operand.owner = nullptr;
    operand.data = nullptr;
  }
  is_tidy_ = true;
}

void Graph::fail(std::string reason) {
  if (failure_.empty()) failure_ = std::move(reason);
}

}  // namespace wick::optimizer
