#include "optimizer/lift/lift.h"

#include <map>
#include <unordered_map>

#include "optimizer/lift/records.h"
#include "runtime/host/places.h"

namespace wick::optimizer {
namespace {

class Lifter {
 public:
  Lifter(const Plan& plan, const Dataflow& dataflow, const Instance& instance, Graph& graph)
      : plan_(plan), dataflow_(dataflow), instance_(instance), graph_(graph) {}

  void lift_method() {
    for (const int32_t index : dataflow_.state) graph_.state.push_back(define_state(index));
    for (const int32_t index : plan_.outline().inputs) {
      if (spec(index).value.is_tensor() && (cells_.contains(index) || spec(index).tensor.storage == Storage::kConstant))
        graph_.fail("an input is also something else");
      graph_.inputs.push_back(spec(index).value.is_tensor() ? write(index) : read(index));
    }
    lift(0, plan_.outline().instructions, plan_.outline().outputs);
  }

  void lift_stretch(const Stretches& stretches, const Stretch& stretch) {
    stretches_ = &stretches;
    lift(stretch.begin, stretch.end, stretch.results);
  }

 private:
  // One of the file's values. An update in place gives it a new operand, and its views new ones when they are read.
  struct Cell {
    Operand* operand = nullptr;
    bool is_state = false;
    Cell* base = nullptr;     // Of a view: what owns the bytes.
    Operand* seen = nullptr;  // The base's operand that this one is a view of.
    Operand* sizes = nullptr;
  };

  void lift(Index begin, Index end, std::span<const int32_t> outputs) {
    for (Index i = begin; i < end && graph_.failure().empty(); ++i) {
      const Instruction instruction = plan_.instruction(i);
      if (instruction.type > Instruction::kDelegate) continue;
      Node* node = instruction.type == Instruction::kOperator ? lift_operator(instruction) : lift_delegate(instruction);
      if (node != nullptr) node->origin = static_cast<int32_t>(i);
    }
    for (const int32_t index : outputs) {
      Operand* output = read(index);
      if (!output->items.empty()) graph_.fail("an output is a list");
      output->is_output = true;
      graph_.outputs.push_back(output);
    }
  }

  const ValueSpec& spec(int32_t index) const { return dataflow_.values[index]; }

  Operand* fresh(int32_t index) {
    const Value& value = spec(index).value;
    Cell& cell = cells_[index] = {};
    if (!value.is_tensor()) return cell.operand = graph_.copy_of({.kind = value.kind(), .literal = value});
    const TensorLayout& layout = spec(index).tensor.layout;
    const bool dynamic = layout.dynamic || (stretches_ != nullptr && stretches_->values[index].is_resized);
    cell.operand = graph_.tensor(layout.dtype, {layout.bounds.begin(), layout.bounds.end()}, dynamic);
    cell.operand->dim_order.assign(layout.dim_order.begin(), layout.dim_order.end());
    return cell.operand;
  }

  Operand* define_state(int32_t index) {
    const TensorSpec& tensor = spec(index).tensor;
    if (state_.touches(tensor)) graph_.fail("state tensors overlap");
    state_.add(tensor);
    Operand* state = fresh(index);
    cells_[index].is_state = state->is_state = true;
    state->data = tensor.data;
    if (has_place(tensor)) latest_[place_of(tensor)] = index;
    return state;
  }

  template <class Lift>
  Operand* list(int32_t index, const Lift& lift_item) {
    const Value& value = spec(index).value;
    Operand made{.kind = value.kind()};
    const auto add = [&](int64_t item) {
      if (item >= 0 && spec(static_cast<int32_t>(item)).value.kind() > Kind::kTensor)
        return graph_.fail("lists are nested");
      made.items.push_back(item < 0 ? graph_.operand(std::nullopt) : lift_item(static_cast<int32_t>(item)));
    };
    if (value.kind() == Kind::kIntList) {
      for (const int64_t item : value.items<int64_t>()) add(item);
    } else {
      for (const int32_t item : value.items<int32_t>()) add(item);
    }
    return graph_.copy_of(made);
  }

  static bool is_list(Kind kind) { return kind == Kind::kIntList || kind >= Kind::kTensorList; }

  Operand* sizes_of(const Operand& tensor) {
    const Sizes bounds = tensor.bounds();
    return graph_.operand(Ints(bounds.begin(), bounds.end()));
  }

  Operand* view(Operand* x, Operand* sizes, Operand* out) {
    return graph_.insert(nullptr, wickop_et_view, {x, sizes, out})->out();
  }

  void tie(int32_t view, int32_t source, Operand* sizes) {
    Cell& cell = cells_[view];
    cell.base = cells_[source].base != nullptr ? cells_[source].base : &cells_[source];
    cell.seen = cell.base->operand;
    cell.sizes = sizes;
  }

  Operand* current(Cell& cell) {
    if (cell.base == nullptr || cell.seen == cell.base->operand) return cell.operand;
    cell.seen = cell.base->operand;
    return cell.operand = view(cell.seen, cell.sizes, graph_.tensor_like(*cell.operand));
  }

  void note_update(Node& node, Cell& cell, Operand* result) {
    cell.operand = result;
    Cell& owner = cell.base != nullptr ? *cell.base : cell;
    node.updates_state |= owner.is_state;
    if (&owner == &cell) return;
    if (owner.operand->dynamic) graph_.fail("a dynamic tensor is updated through a view");
    cell.seen = owner.operand = view(result, sizes_of(*owner.operand), graph_.tensor_like(*owner.operand));
  }

  // What an earlier stretch has made of constants alone is made again, so that this one can fold it.
  Operand* read_from_earlier(int32_t index) {
    const Stretches::Value& known = stretches_->values[index];
    if (known.constant_base >= 0) return read_view(index, known.constant_base);
    if (known.constant_from >= 0) {
      lift_operator(plan_.instruction(known.constant_from), /*has_places=*/false);
      return cells_[index].operand;
    }
    Operand* input = graph_.inputs.emplace_back(fresh(index));
    input->borrowed = index;
    return input;
  }

  Operand* read(int32_t index) {
    if (is_list(spec(index).value.kind())) return list(index, [this](int32_t item) { return read(item); });
    if (const auto known = cells_.find(index); known != cells_.end()) return current(known->second);
    const TensorSpec& tensor = spec(index).tensor;
    if (stretches_ != nullptr &&
        (stretches_->values[index].varies || (has_place(tensor) && !latest_.contains(place_of(tensor))))) {
      return read_from_earlier(index);
    }
    if (has_place(tensor)) return read_planned(index);

    alignas(kAlignment) static constexpr std::byte kNoElements[kSpareBytes] = {};
    Operand* constant = fresh(index);
    constant->is_constant = true;
    if (constant->is_tensor()) constant->data = tensor.nbytes != 0 ? tensor.data : kNoElements;
    if (constant->is_tensor() && constant->data == nullptr) graph_.fail("a tensor is read but never written");
    return constant;
  }

  // A static view has no instruction: it is a second value on the bytes of the tensor that was last written there.
  Operand* read_planned(int32_t index) {
    const TensorSpec& tensor = spec(index).tensor;
    const auto found = latest_.find(place_of(tensor));
    if (found == latest_.end() && instance_.shares(tensor.arena)) {
      Operand* shared = define_state(index);
      shared->shared_offset = tensor.offset;
      return shared;
    }
    return read_view(index, found != latest_.end() ? found->second : -1);
  }

  Operand* read_view(int32_t index, int32_t source) {
    Operand* base = source >= 0 ? read(source) : nullptr;
    Operand* out = fresh(index);
    if (base == nullptr || base->dtype != out->dtype || base->numel() != out->numel() || base->dynamic ||
        out->dynamic) {
      graph_.fail("a tensor is read that is no plain view of one that was written");
      return out;
    }
    tie(index, source, sizes_of(*out));
    return view(base, cells_[index].sizes, out);
  }

  Operand* write(int32_t index, bool takes_its_place = true) {
    if (is_list(spec(index).value.kind()))
      return list(index, [&](int32_t item) { return write(item, takes_its_place); });
    const TensorSpec& tensor = spec(index).tensor;
    if (spec(index).value.is_tensor() && cells_.contains(index) && tensor.nbytes != 0)
      graph_.fail("a tensor is written twice");
    if (takes_its_place && has_place(tensor)) {
      if (instance_.shares(tensor.arena) || state_.touches(tensor)) graph_.fail("an output lies on state");
      latest_[place_of(tensor)] = index;
    }
    return fresh(index);
  }

  Node* lift_operator(const Instruction& instruction, bool has_places = true) {
    const Operator* op = plan_.operator_at(instruction.subject, instance_.operators());
    if (op == &wickop_et_copy_index) graph_.fail("it fills a loop's stack");
    const std::span<const int32_t> indices = instruction.arguments;
    const bool is_view = op == &wickop_et_view;
    std::vector<Argument> arguments(op->parameters.size());
    std::vector<int32_t> updated;
    // All reads come first, since an output may reuse the place or the slot of an input.
    for (const bool writes : {false, true}) {
      for (Index i = 0; i < std::ssize(arguments); ++i) {
        const Access access = access_of(*op, i);
        if ((access == Access::kWrite) != writes) continue;
        arguments[i] = writes ? write(indices[i], has_places && !is_view) : read(indices[i]);
        if (access == Access::kUpdate) updated.push_back(indices[i]);
      }
    }
    if (!graph_.failure().empty()) return nullptr;
    if (is_view) {
      // This instruction is a view only of a row-major tensor. Of any other it makes a copy.
      if (std::get<Operand*>(arguments[0])->is_row_major() && std::get<Operand*>(arguments[2])->is_row_major()) {
        tie(indices[2], indices[0], std::get<Operand*>(arguments[1]));
      } else {
        op = &wickop_view_copy;
      }
    }
    Node* node = graph_.insert(nullptr, *op, arguments);
    for (size_t i = 0; i < updated.size() && graph_.failure().empty(); ++i) {
      if (!spec(updated[i]).value.is_tensor()) {
        graph_.fail("a list is updated in place");
      } else {
        note_update(*node, cells_[updated[i]], node->updates[i].result);
      }
    }
    return node;
  }

  Node* lift_delegate(const Instruction& instruction) {
    std::vector<Operand*> inputs;
    std::vector<Operand*> outputs;
    for (const int32_t index : instruction.arguments) {
      if (!spec(index).value.is_tensor()) {
        graph_.fail("a delegate's argument is no tensor");
        return nullptr;
      }
      if (std::ssize(inputs) < dataflow_.delegate_inputs[instruction.subject]) {
        inputs.push_back(read(index));
      } else {
        outputs.push_back(write(index));
      }
    }
    return graph_.insert_delegate(nullptr, dataflow_.delegates[instruction.subject], nullptr, inputs, outputs);
  }

  const Plan& plan_;
  const Dataflow& dataflow_;
  const Instance& instance_;
  Graph& graph_;
  const Stretches* stretches_ = nullptr;     // Only in a stretch.
  std::unordered_map<int32_t, Cell> cells_;  // By the plan's index.
  std::map<Place, int32_t> latest_;
  ByteSet state_;
};

}  // namespace

void lift(const Plan& plan, const Dataflow& dataflow, const Instance& instance, Graph& graph) {
  Lifter(plan, dataflow, instance, graph).lift_method();
}

void lift(const Plan& plan, const Dataflow& dataflow, const Instance& instance, const Stretches& stretches,
          const Stretch& stretch, Graph& graph) {
  Lifter(plan, dataflow, instance, graph).lift_stretch(stretches, stretch);
}

}  // namespace wick::optimizer
