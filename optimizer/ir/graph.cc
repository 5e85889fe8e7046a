// Building and rewriting a graph.
#include "optimizer/ir/graph.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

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
  return node.call.op != nullptr && node.is_pure() && node.updates.empty() &&
         std::all_of(node.inputs.begin(), node.inputs.end(), is_constant) &&
         std::all_of(node.outputs.begin(), node.outputs.end(), is_static_tensor);
}

void mark_constants(const Node& node) {
  const bool constant = gives_constants(node);
  for (Operand* output : node.outputs) output->is_constant = constant;
}

void substitute_output(Node& node, Operand* old, Operand* by) {
  for (Operand* argument : node.call.arguments) std::replace(argument->items.begin(), argument->items.end(), old, by);
  for (auto* list : {&node.call.arguments, &node.outputs}) std::replace(list->begin(), list->end(), old, by);
  for (Node::Update& update : node.updates) update.result = update.result == old ? by : update.result;
}

}  // namespace

Graph::~Graph() = default;

Operand* Graph::copy_of(const Operand& prototype) { return &operands_.emplace_back(prototype); }

Operand* Graph::tensor_of(ScalarType dtype, Extents shape, bool dynamic) {
  if (shape.size() > kMaxRank) {
    fail("a tensor has too many dimensions");
    shape.erase(shape.begin() + kMaxRank, shape.end());
  }
  dynamic = dynamic || std::any_of(shape.begin(), shape.end(), [](const Extent& extent) { return !extent.size(); });
  Operand& made = operands_.emplace_back(Operand{.kind = Kind::kTensor, .dtype = dtype, .dynamic = dynamic});
  made.dim_order.resize(shape.size());
  std::iota(made.dim_order.begin(), made.dim_order.end(), 0);
  made.shape = std::move(shape);
  return &made;
}

Operand* Graph::tensor(ScalarType dtype, const Sizes& bounds, bool dynamic) {
  Extents shape;
  shape.reserve(bounds.size());
  for (const Index bound : bounds) shape.push_back(dynamic ? Extent::varying(bound, ++symbols_) : Extent::fixed(bound));
  return tensor_of(dtype, std::move(shape), dynamic);
}

Operand* Graph::tensor_like(const Operand& other) {
  Operand* like = tensor_of(other.dtype, other.shape, other.dynamic);
  like->dim_order = other.dim_order;
  return like;
}

Inputs Graph::literals(const Sizes& numbers) {
  Inputs made;
  for (const Index number : numbers) made.emplace_back(operand(int64_t{number}));
  return made;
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
                              items.empty() || (items[0] != nullptr && items[0]->literal.is_scalar());
                          Operand list{.kind = of_numbers ? Kind::kIntList : Kind::kOptionalTensorList};
                          for (Operand* item : items) list.items.push_back(operand(item));
                          return copy_of(list);
                        },
                        [&](auto number) { return literal(Value(Scalar(number))); },
                    },
                    argument);
}

Operand* Graph::adopt(ScalarType dtype, const Sizes& sizes, std::shared_ptr<const void> bytes) {
  Operand* constant = tensor(dtype, sizes);
  if (bytes == nullptr) fail("there is no memory for a constant");
  constant->data = static_cast<const std::byte*>(bytes.get());
  constant->owner = std::move(bytes);
  constant->is_constant = constant->data != nullptr;
  return constant;
}

Operand* Graph::constant(ScalarType dtype, const Sizes& sizes, FunctionRef<void(std::byte*)> fill) {
  const std::shared_ptr<std::byte> bytes = allocate_weights(View(dtype, nullptr, sizes).nbytes());
  if (bytes != nullptr) fill(bytes.get());
  return adopt(dtype, sizes, bytes);
}

Operand* Graph::constant(const std::vector<float>& elements, const Sizes& sizes) {
  return constant(ScalarType::kFloat32, sizes, [&](std::byte* bytes) {
    std::copy(elements.begin(), elements.end(), reinterpret_cast<float*>(bytes));
  });
}

Operand* Graph::packed(const Operand& source, std::string_view recipe, ScalarType dtype, const Sizes& sizes,
                       FunctionRef<void(std::byte*)> fill) {
  // Only the file's addresses are sure to mean the same bytes later.
  if (source.owner != nullptr) return constant(dtype, sizes, fill);

  // Equal bytes are stored once whatever their shape, so the address alone does not name a tensor.
  std::string key(recipe);
  for (const View& each : {source.view(), View(dtype, nullptr, sizes)}) {
    key.append("/").append(name_of(each.dtype()));
    for (int d = 0; d < each.rank(); ++d)
      key += " " + std::to_string(each.size(d)) + ":" + std::to_string(each.stride(d));
  }
  std::weak_ptr<const void>& entry = constants_[{source.data, key}];
  if (std::shared_ptr<const void> known = entry.lock()) return adopt(dtype, sizes, std::move(known));
  const std::shared_ptr<std::byte> bytes = allocate_weights(View(dtype, nullptr, sizes).nbytes());
  if (bytes != nullptr) fill(bytes.get());
  entry = bytes;
  source.release_pages();
  return adopt(dtype, sizes, bytes);
}

void Graph::link(Node& node, Operand*& field) {
  node.links_.push_back({&field, field->users.size()});
  field->users.push_back(&node);
  field->uses.push_back(node.links_.size() - 1);
}

// The operand's last use takes the place of this one.
void Graph::unlink(Node& node, size_t link) {
  const auto [field, position] = node.links_[link];
  Operand& operand = **field;
  operand.users[position] = operand.users.back();
  operand.uses[position] = operand.uses.back();
  operand.users[position]->links_[operand.uses[position]].position = position;
  operand.users.pop_back();
  operand.uses.pop_back();
}

void Graph::add_use(Node& node, Operand*& field, Access access) {
  Operand* operand = field;
  if (is_list(*operand)) {
    for (Operand*& item : operand->items) add_use(node, item, access);
    return;
  }
  if (access != Access::kWrite && (operand->is_tensor() || operand->literal.is_scalar())) {
    link(node, field);
    node.inputs.push_back(operand);
  }
  if (access == Access::kRead) return;
  if (access == Access::kUpdate) node.updates.push_back({node.inputs.size() - 1, operand = tensor_like(*operand)});
  if (!operand->is_tensor()) operand->as_extent = Extent::varying(0, ++symbols_);
  disown(operand);
  operand->producer = &node;
  node.outputs.push_back(operand);
}

Node& Graph::add_node(Node* next) {
  ++revision_;
  Node& node = nodes_.emplace_back();
  node.place_ = order_.insert(next != nullptr ? next->place_ : order_.end(), &node);
  if (order_.size() > 1) node.origin = (next != nullptr ? next : *std::prev(node.place_))->origin;
  return node;
}

Node* Graph::insert(Node* next, const Operator& op, const std::vector<Argument>& arguments) {
  Node& node = add_node(next);
  node.call.op = &op;
  node.call.arguments.reserve(arguments.size());
  for (const Argument& argument : arguments) {
    // Each node has lists of its own, so that rewriting one node's never changes another's.
    Operand* given = operand(argument);
    node.call.arguments.push_back(is_list(*given) && argument.index() == 0 ? copy_of(*given) : given);
  }
  for (Index i = 0; i < std::ssize(arguments); ++i) add_use(node, node.call.arguments[i], access_of(op, i));
  mark_constants(node);
  return &node;
}

Node* Graph::insert(Node* next, Meaning meaning, const std::vector<Operand*>& outputs) {
  Node& node = add_node(next);
  explain(&node, std::move(meaning));
  for (Operand* output : outputs) add_use(node, output, Access::kWrite);
  mark_constants(node);
  return &node;
}

Node* Graph::insert_delegate(Node* next, const DelegateSpec& spec, std::shared_ptr<const void> owner,
                             const std::vector<Operand*>& inputs, const std::vector<Operand*>& outputs) {
  Node& node = add_node(next);
  node.call = {nullptr, spec, std::move(owner), inputs};
  std::vector<Operand*>& arguments = node.call.arguments;
  arguments.insert(arguments.end(), outputs.begin(), outputs.end());
  for (size_t i = 0; i < arguments.size(); ++i)
    add_use(node, arguments[i], i < inputs.size() ? Access::kRead : Access::kWrite);
  mark_constants(node);
  return &node;
}

Node* Graph::insert_bound(Node* next, const Operator& record, Meaning meaning, const std::vector<Operand*>& outputs) {
  Operand* tensors = copy_of({.kind = Kind::kTensorList});
  Operand* numbers = copy_of({.kind = Kind::kIntList});
  meaning.type_->for_each_input(meaning.op_.get(), [&](Input& input) {
    if (input == nullptr) return;
    std::vector<Operand*>& list = (input->is_tensor() ? tensors : numbers)->items;
    input.slot = static_cast<int32_t>(list.size());
    list.push_back(std::exchange(input.operand_, nullptr));
  });
  const std::shared_ptr<const void> op = std::move(meaning.op_);
  Operand* bytes = copy_of({.kind = Kind::kString, .literal = {Kind::kString, op.get(), 0}, .owner = op});
  return insert(next, record, {bytes, tensors, numbers, copy_of({.kind = Kind::kTensorList, .items = outputs})});
}

void Graph::explain(Node* node, Meaning meaning) {
  for (; node->links_.size() > node->inputs.size(); node->links_.pop_back()) unlink(*node, node->links_.size() - 1);
  node->meaning = std::move(meaning);
  if (!node->meaning) return;
  node->meaning.type_->for_each_input(node->meaning.op_.get(), [&](Input& input) {
    if (input == nullptr) return;
    link(*node, input.operand_);
    if (!node->call.exists()) node->inputs.push_back(input);
  });
}

Node* Graph::replace(Node* old, Meaning meaning) {
  Node* node = insert(old, std::move(meaning), {old->out()});
  erase_if_unused(old);
  return node;
}

void Graph::replace_uses(Operand* old, Operand* by) {
  replace_uses(old, by, [](const Node*, size_t) { return true; });
}

void Graph::replace_uses(Operand* old, Operand* by, FunctionRef<bool(const Node*, size_t)> which) {
  ++revision_;
  for (size_t i = old->users.size(); i-- > 0;) {
    Node& user = *old->users[i];
    const size_t link = old->uses[i];
    if (!which(&user, link)) continue;
    unlink(user, link);
    *user.links_[link].field = by;
    user.links_[link].position = by->users.size();
    by->users.push_back(&user);
    by->uses.push_back(link);
    if (link < user.inputs.size()) user.inputs[link] = by;
    if (user.may_overwrite == old) user.may_overwrite = by;
  }
  if (old->is_output && which(nullptr, 0)) {
    std::replace(outputs.begin(), outputs.end(), old, by);
    old->is_output = false;
    by->is_output = true;
  }
  if (old->producer != nullptr) erase_if_unused(old->producer);
}

void Graph::erase(Node* node) {
  ++revision_;
  node->erased = true;
  node->call.owner = nullptr;
  order_.erase(node->place_);
  for (size_t link = 0; link < node->links_.size(); ++link) unlink(*node, link);
  for (Operand* output : node->outputs) {
    if (output->producer == node) output->producer = nullptr;
  }
}

void Graph::erase_if_unused(Node* node) {
  for (std::vector<Node*> pending = {node}; !pending.empty();) {
    Node* candidate = pending.back();
    pending.pop_back();
    if (candidate->erased || !candidate->is_pure() ||
        std::any_of(candidate->outputs.begin(), candidate->outputs.end(), std::mem_fn(&Operand::is_used))) {
      continue;
    }
    erase(candidate);
    for (const Node::Link& link : candidate->links_) {
      if ((*link.field)->producer != nullptr) pending.push_back((*link.field)->producer);
    }
  }
}

Operand* Graph::disown(Operand* output) {
  Node* producer = std::exchange(output->producer, nullptr);
  if (producer == nullptr) return nullptr;
  // The producer may be needed for its other outputs, so it gets a spare one to write.
  Operand* spare =
      output->is_tensor() ? tensor_like(*output) : copy_of({.kind = output->kind, .literal = output->literal});
  spare->producer = producer;
  spare->is_constant = output->is_constant;
  substitute_output(*producer, output, spare);
  return spare;
}

void Graph::detach(Operand* constant) {
  Node* producer = constant->producer;
  disown(constant);
  if (producer != nullptr) erase_if_unused(producer);
}

void Graph::tidy() {
  if (tidy_revision_ == revision_) return;
  for (Node* node : nodes()) {
    if (node->outputs.empty() || !node->out()->is_used()) erase_if_unused(node);
  }
  for (Operand& operand : operands_) {
    if (!operand.is_tensor() || operand.owner == nullptr || operand.is_used()) continue;
    operand.owner = nullptr;
    operand.data = nullptr;
  }
  tidy_revision_ = revision_;
}

std::nullopt_t Graph::miss(const Node& node, std::string_view rule, std::string_view reason) {
  report_.misses.push_back({node.origin, rule, reason});
  return std::nullopt;
}

void Graph::fail(std::string reason) {
  if (failure_.empty()) failure_ = std::move(reason);
}

}  // namespace wick::optimizer
