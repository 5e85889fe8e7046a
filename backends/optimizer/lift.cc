#include "backends/optimizer/lift.h"

#include <map>
#include <unordered_map>

#include "backends/optimizer/places.h"

namespace wick::optimizer {
namespace {

class Lifter {
 public:
  Lifter(const Plan& plan, const Dataflow& dataflow, const Instance& instance, Graph& graph)
      : plan_(plan), dataflow_(dataflow), instance_(instance), graph_(graph) {}

  void lift_method() {
    for (const int32_t index : dataflow_.state) graph_.state.push_back(define_state(index));
    for (const int32_t index : plan_.outline().inputs) {
      if (spec(index).value.is_tensor() &&
          (current_[index] != nullptr || spec(index).tensor.storage == Storage::kConstant)) {
        graph_.fail("an input is also something else");
      }
      graph_.inputs.push_back(spec(index).value.is_tensor() ? write(index) : read(index));
    }
    lift(0, plan_.outline().instructions, plan_.outline().outputs);
  }

  void lift_stretch(const Stretch& stretch, const std::vector<bool>& varies) {
    varies_ = &varies;
    lift(stretch.begin, stretch.end, stretch.results);
  }

 private:
  void lift(Index begin, Index end, std::span<const int32_t> outputs) {
    for (Index i = begin; i < end && graph_.failure().empty(); ++i) {
      const Instruction instruction = plan_.instruction(i);
      if (instruction.type == Instruction::kOperator) lift_operator(instruction);
      if (instruction.type == Instruction::kDelegate) lift_delegate(instruction);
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
    if (!value.is_tensor()) return current_[index] = graph_.copy_of({.kind = value.kind(), .literal = value});
    const TensorLayout& layout = spec(index).tensor.layout;
    Operand* tensor = graph_.tensor(layout.dtype, {layout.bounds.begin(), layout.bounds.end()}, layout.dynamic);
    tensor->dim_order.assign(layout.dim_order.begin(), layout.dim_order.end());
    return current_[index] = tensor;
  }

  Operand* define_state(int32_t index) {
    const TensorSpec& tensor = spec(index).tensor;
    if (!state_.add(tensor)) graph_.fail("state tensors overlap");
    Operand* state = fresh(index);
    state->is_state = true;
    state->data = tensor.data;
    if (has_place(tensor)) latest_[place_of(tensor)] = state;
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

  Operand* read(int32_t index) {
    if (is_list(spec(index).value.kind())) return list(index, [this](int32_t item) { return read(item); });
    if (current_[index] != nullptr) return current_[index];
    const TensorSpec& tensor = spec(index).tensor;
    if (varies_ != nullptr && ((*varies_)[index] || (has_place(tensor) && !latest_.contains(place_of(tensor))))) {
      Operand* input = graph_.inputs.emplace_back(fresh(index));
      input->borrowed = index;
      return input;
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
    Operand* view = fresh(index);
    Operand* base = found != latest_.end() ? found->second : nullptr;
    if (base == nullptr || base->dtype != view->dtype || base->numel() != view->numel() || base->dynamic ||
        view->dynamic) {
      graph_.fail("a tensor is read that is no plain view of one that was written");
    } else {
      graph_.insert(nullptr, Graph::kView, {base, Ints(view->sizes.begin(), view->sizes.end()), view});
    }
    return view;
  }

  Operand* write(int32_t index) {
    if (is_list(spec(index).value.kind())) return list(index, [this](int32_t item) { return write(item); });
    const TensorSpec& tensor = spec(index).tensor;
    if (spec(index).value.is_tensor() && current_[index] != nullptr && tensor.nbytes != 0)
      graph_.fail("a tensor is written twice");
    if (has_place(tensor) && (instance_.shares(tensor.arena) || state_.touch(tensor)))
      graph_.fail("an output lies on state");
    Operand* written = fresh(index);
    if (has_place(tensor)) latest_[place_of(tensor)] = written;
    return written;
  }

  void lift_operator(const Instruction& instruction) {
    const Operator& op = *dataflow_.operators[instruction.subject];
    if (op.name == "executorch_prim::et_copy_index.tensor") return graph_.fail("it fills a loop's stack");
    if (op.name == Graph::kView && read(instruction.arguments[0])->is_deep_view())
      return graph_.fail("its views are nested too deeply");
    // This instruction is a view only of a row-major tensor. Of any other it makes a copy.
    const bool copies =
        op.name == Graph::kView && !(read(instruction.arguments[0])->is_row_major() &&
                                     View(spec(instruction.arguments[2]).tensor.layout, nullptr).is_row_major());
    std::vector<Argument> arguments(op.parameters.size());
    // All reads come first, since an output may reuse the place or the slot of an input.
    for (const bool writes : {false, true}) {
      for (Index i = 0; i < std::ssize(arguments); ++i) {
        if ((access_of(op, i) == Access::kWrite) != writes) continue;
        const int32_t index = instruction.arguments[i];
        arguments[i] = !writes ? read(index) : op.name == Graph::kView ? fresh(index) : write(index);
      }
    }
    graph_.insert(nullptr, copies ? "aten::view_copy.out" : op.name, arguments);
  }

  void lift_delegate(const Instruction& instruction) {
    std::vector<Operand*> inputs;
    std::vector<Operand*> outputs;
    for (const int32_t index : instruction.arguments) {
      if (!spec(index).value.is_tensor()) return graph_.fail("a delegate's argument is no tensor");
      if (std::ssize(inputs) < dataflow_.delegate_inputs[instruction.subject]) {
        inputs.push_back(read(index));
      } else {
        outputs.push_back(write(index));
      }
    }
    graph_.insert_delegate(nullptr, dataflow_.delegates[instruction.subject], nullptr, inputs, outputs);
  }

  const Plan& plan_;
  const Dataflow& dataflow_;
  const Instance& instance_;
  Graph& graph_;
  const std::vector<bool>* varies_ = nullptr;      // Only in a stretch.
  std::unordered_map<int32_t, Operand*> current_;  // By the plan's index.
  std::map<Place, Operand*> latest_;
  DisjointTensors state_;
};

}  // namespace

void lift(const Plan& plan, const Dataflow& dataflow, const Instance& instance, Graph& graph) {
  Lifter(plan, dataflow, instance, graph).lift_method();
}

void lift(const Plan& plan, const Dataflow& dataflow, const Instance& instance, const Stretches& stretches,
          const Stretch& stretch, Graph& graph) {
  Lifter(plan, dataflow, instance, graph).lift_stretch(stretch, stretches.varies);
}

}  // namespace wick::optimizer
