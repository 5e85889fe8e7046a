#include "test/differential/writer.h"

#include <algorithm>
#include <map>
#include <utility>

#include "test/differential/memory_plan.h"
#include "test/differential/payload.h"
#include "test/support/program_builder.h"

namespace wick::differential {
namespace {

using test::MethodSketch;
using test::TensorSketch;

class Writer {
 public:
  // With `only_call`, each size is fixed at what it is in that call.
  Writer(const std::vector<Value>& values, Spelling spelling, std::optional<int> only_call = {})
      : values_(values), spelling_(spelling), only_call_(only_call) {}

  std::string write(const Graph& graph) {
    for (int id = 0; id < std::ssize(values_); ++id) {
      if (values_[id].role != Value::kResult) define(id);
      if (values_[id].role == Value::kInput) method_.inputs.push_back(use(id));
      if (values_[id].role == Value::kState) memory_.lasting.push_back(use(id));
    }
    for (size_t at = 0; at < graph.nodes.size();) {
      const std::optional<Payload> payload = spelling_.delegates ? partition(graph, at) : std::nullopt;
      payload ? add_delegate(*payload) : add(graph.nodes[at]);
      at += payload ? payload->nodes : 1;
    }
    if (!blocks_.empty()) throw Unfit();
    for (const int id : graph.outputs) method_.outputs.push_back(use(id));
    plan_memory(method_, memory_, spelling_.reuses_memory);
    return test::write_program({method_});
  }

  std::string write(const Node& node) {
    for (const int id : node.operands()) define(id);
    add_call(node);
    return test::write_program({method_});
  }

 private:
  // What the next instruction can read.
  struct Scope {
    std::map<int, int> tensors;               // From the graph's values to the file's.
    std::vector<std::pair<Size, int>> sizes;  // Those that have been computed.
  };

  struct Block {
    Scope outside;
    int step;     // A branch's jump, or the start of a loop.
    int result;   // What a branch moves to, or the carry of a loop.
    int counter;  // These two are a loop's.
    int length;
  };

  int here() const { return static_cast<int>(method_.steps.size()); }
  TensorSketch& sketch_at(int index) { return std::get<TensorSketch>(method_.values[index]); }

  TensorSketch sketch_of(const Value& value) const {
    TensorSketch sketch{.dtype = static_cast<ScalarType>(value.dtype), .dynamic = !only_call_ && value.varies()};
    for (const Size& size : value.sizes) sketch.sizes.push_back(only_call_ ? size.in_call[*only_call_] : size.bound());
    if (value.channels_last) sketch.dim_order = {0, 2, 3, 1};
    if (value.role == Value::kConstant && !only_call_) sketch.bytes = encode(value.dtype, value.data->front().elements);
    return sketch;
  }

  int define(int id, const TensorSketch& sketch) { return scope_.tensors[id] = method_.add(sketch); }
  int define(int id) { return define(id, sketch_of(values_[id])); }

  int use(int id) const {
    if (id == Argument::kAbsent) return id;
    const auto found = scope_.tensors.find(id);
    if (found == scope_.tensors.end()) throw Unfit();
    return found->second;
  }

  int integer(int64_t number) { return method_.add(number); }

  int compute(const std::string& name, int a, int b) {
    const int result = integer(0);
    method_.call(name.starts_with("aten") ? name : "executorch_prim::" + name + ".Scalar", {a, b, result});
    return result;
  }

  // An int that holds `size` in each call, if the sizes of the tensors so far give it.
  std::optional<int> find_number(const Size& size) {
    if (only_call_ || !size.varies()) return integer(size.in_call[only_call_.value_or(0)]);
    for (const auto& [known, index] : scope_.sizes) {
      if (known == size) return index;
    }
    const std::optional<int> index = derive(size);
    if (index) scope_.sizes.emplace_back(size, *index);
    return index;
  }

  int number(const Size& size) {
    const std::optional<int> index = find_number(size);
    return index ? *index : throw Unfit();
  }

  std::optional<int> derive(const Size& size) {
    Sizes sources;
    for (const auto& [id, index] : scope_.tensors) {
      const Sizes& sizes = values_[id].sizes;
      const auto found = std::ranges::find(sizes, size);
      if (found != sizes.end()) return compute("aten::sym_size.int", index, integer(found - sizes.begin()));
      std::ranges::copy_if(sizes, std::back_inserter(sources), &Size::varies);
    }
    for (const Size& a : sources) {
      const int64_t slope = (size.bound() - size.least()) / (a.bound() - a.least());
      if (const Size rest = size - a * slope; !rest.varies()) {
        const int product = slope == 1 ? number(a) : compute("mul", number(a), integer(slope));
        return rest == 0 ? product : compute("add", product, number(rest));
      }
      const int64_t divisor = std::max<int64_t>(a.bound() / std::max<int64_t>(size.bound(), 1), 1);
      if (a / divisor == size) return compute("floordiv", number(a), integer(divisor));
      for (const Size& b : sources) {
        if (a - b == size) return compute("sub", number(a), number(b));
        const int64_t factor = size.bound() / (a.bound() * b.bound());
        if (a * b * factor == size) return compute("mul", compute("mul", number(a), number(b)), integer(factor));
      }
    }
    return std::nullopt;
  }

  int argument(const Argument& argument, bool may_infer = false) {
    std::vector<int32_t> tensors(argument.tensors.size());
    std::ranges::transform(argument.tensors, tensors.begin(), [&](int id) { return use(id); });
    switch (argument.kind) {
      case Argument::kNone:
        return method_.add(std::nullopt);
      case Argument::kBool:
        return method_.add(argument.ints[0] != 0);
      case Argument::kInt:
        return number(argument.ints[0]);
      case Argument::kDouble:
        return method_.add(argument.doubles[0]);
      case Argument::kString:
        return method_.add(argument.text);
      case Argument::kDoubles:
        return method_.add(MethodSketch::Doubles{argument.doubles});
      case Argument::kTensor:
        return tensors[0];
      case Argument::kTensors:
        return method_.add(MethodSketch::Tensors{tensors});
      case Argument::kOptionalTensors:
        return method_.add(MethodSketch::OptionalTensors{tensors});
      case Argument::kInts:
        break;
    }
    MethodSketch::Ints list;
    may_infer = may_infer && std::ranges::count(argument.ints, Size(-1)) == 0;
    for (const Size& size : argument.ints) {
      const std::optional<int> index = find_number(size);
      if (!index && !std::exchange(may_infer, false)) throw Unfit();
      list.values.push_back(index ? *index : integer(-1));
    }
    return method_.add(list);
  }

  void add(const Node& node) {
    if (node.name == kIf) return open_branch(node);
    if (node.name == kElse || node.name == kEndIf) return close_branch(node);
    if (node.name == kScan) return open_loop(node);
    if (node.name == kEndScan) return close_loop(node);
    if (node.name == kView && spelling_.aliases_views && !values_[node.tensor(0)].channels_last) return add_alias(node);
    add_call(node);
  }

  void add_call(const Node& node) {
    std::vector<int32_t> arguments;
    arguments.reserve(node.arguments.size());
    for (const Argument& one : node.arguments) arguments.push_back(argument(one, node.name == kView));
    std::vector<int32_t> results(node.results.size());
    std::ranges::transform(node.results, results.begin(), [&](int id) { return define(id); });
    // After the outs comes the return value, which repeats them.
    if (node.name.starts_with("aten::split")) {
      arguments.insert(arguments.end(), 2, method_.add(MethodSketch::Tensors{results}));
    } else {
      arguments.insert(arguments.end(), results.begin(), results.end());
      arguments.push_back(results.empty()       ? arguments[0]
                          : results.size() == 1 ? results[0]
                                                : method_.add(MethodSketch::Tensors{results}));
    }
    method_.call(node.name, arguments);
  }

  void add_alias(const Node& node) {
    const int source = use(node.tensor(0));
    TensorSketch sketch = sketch_of(values_[node.results[0]]);
    sketch.unplanned = sketch.dynamic || sketch_at(source).dynamic || sketch_at(source).unplanned;
    if (sketch.unplanned) {
      const int sizes = argument(node.arguments[1], true);
      method_.call("executorch_prim::et_view.default", {source, sizes, define(node.results[0], sketch)});
    } else {
      sketch.bytes = sketch_at(source).bytes;
      define(node.results[0], sketch);
    }
    memory_.aliases.emplace(use(node.results[0]), source);
  }

  void add_delegate(const Payload& payload) {
    std::vector<int32_t> arguments(payload.inputs.size());
    std::ranges::transform(payload.inputs, arguments.begin(), [&](int id) { return use(id); });
    for (const int id : payload.outputs) arguments.push_back(define(id));
    method_.delegate("XnnpackBackend", arguments, payload.bytes);
  }

  void open_branch(const Node& node) {
    blocks_.push_back({.outside = scope_, .step = here()});
    method_.steps.push_back({Instruction::kJumpFalse, use(node.tensor(0))});
  }

  void close_branch(const Node& node) {
    if (blocks_.empty()) throw Unfit();
    Block& block = blocks_.back();
    const bool is_first = node.name == kElse;
    if (is_first) block.result = method_.add(sketch_of(values_[node.results[0]]));
    memory_.aliases.emplace(block.result, use(node.tensor(1)));
    method_.steps.push_back({Instruction::kMove, use(node.tensor(1)), block.result});
    if (is_first) method_.steps.push_back({Instruction::kJumpFalse, method_.add(false)});
    method_.steps[std::exchange(block.step, here() - 1)].target = here();
    scope_ = block.outside;
    if (is_first) return;
    scope_.tensors[node.results[0]] = block.result;
    sketch_at(block.result).unplanned = true;
    blocks_.pop_back();
  }

  void copy(int to, int from) { method_.call("aten::copy_", {to, from, method_.add(false), to}); }

  void open_loop(const Node& node) {
    const int rows = use(node.tensor(0));
    Block block{.outside = scope_, .counter = integer(0), .length = compute("aten::sym_size.int", rows, integer(0))};
    if (node.has(1)) copy(block.result = define(node.results[2]), use(node.tensor(1)));
    block.step = here();
    const int row = define(node.results[1]);
    method_.call("aten::select_copy.int_out", {rows, integer(0), block.counter, row, row});
    blocks_.push_back(block);
  }

  void close_loop(const Node& node) {
    if (blocks_.empty()) throw Unfit();
    const Block block = blocks_.back();
    blocks_.pop_back();
    TensorSketch sketch = sketch_of(values_[node.results[0]]);
    sketch.dynamic = true;  // It grows by a row in each round.
    const int stack = method_.add(sketch);
    const int is_done = method_.add(false);
    method_.call("executorch_prim::et_copy_index.tensor", {stack, use(node.tensor(1)), block.counter});
    if (node.has(2)) copy(block.result, use(node.tensor(2)));
    method_.call("executorch_prim::add.Scalar", {block.counter, integer(1), block.counter});
    method_.call("executorch_prim::eq.Scalar", {block.counter, block.length, is_done});
    method_.steps.push_back({Instruction::kJumpFalse, is_done, block.step});
    method_.call("executorch_prim::sub.Scalar", {block.counter, block.length, block.counter});
    scope_ = block.outside;
    scope_.tensors[node.results[0]] = stack;
    if (node.has(2)) scope_.tensors[node.results[1]] = block.result;
  }

  const std::vector<Value>& values_;
  Spelling spelling_;
  std::optional<int> only_call_;
  MethodSketch method_;
  MemoryNeeds memory_;
  Scope scope_;
  std::vector<Block> blocks_;
};

}  // namespace

std::string write_file(const Graph& graph) { return Writer(graph.values, graph.spelling).write(graph); }

std::string write_lone_call(const std::vector<Value>& values, const Node& node, int call) {
  return Writer(values, {}, call).write(node);
}

}  // namespace wick::differential
