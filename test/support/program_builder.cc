#include "test/support/program_builder.h"

#include <algorithm>
#include <numeric>

#include "schema/file.h"

namespace wick::test {
namespace {

using flatbuffers::Offset;

class Writer {
 public:
  std::string program(const std::vector<MethodSketch>& sketches) {
    blobs_ = {schema::CreateBlob(builder_)};  // No constant can be number 0.
    const auto methods = each<schema::Method>(sketches, [&](const MethodSketch& sketch) { return method(sketch); });
    const auto blobs = builder_.CreateVector(blobs_);
    schema::FinishProgramBuffer(builder_, schema::CreateProgram(builder_, 0, methods, blobs, blobs));
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  template <class Table, class Item, class Write>
  Offset<flatbuffers::Vector<Offset<Table>>> each(const std::vector<Item>& items, const Write& write) {
    std::vector<Offset<Table>> tables(items.size());
    std::transform(items.begin(), items.end(), tables.begin(), write);
    return builder_.CreateVector(tables);
  }

  // Constants and payloads share one list.
  uint32_t blob(const void* bytes, size_t size) {
    builder_.ForceVectorAlignment(size, 1, 16);
    blobs_.push_back(schema::CreateBlob(builder_, builder_.CreateVector(static_cast<const uint8_t*>(bytes), size)));
    return static_cast<uint32_t>(blobs_.size() - 1);
  }

  Offset<schema::Method> method(const MethodSketch& sketch) {
    const auto values = each<schema::Value>(sketch.values, [&](const MethodSketch::Content& content) {
      return std::visit([&](const auto& held) { return value(held); }, content);
    });
    const auto steps = each<schema::Instruction>(sketch.steps, [&](const auto& step) { return instruction(step); });
    const auto chain = schema::CreateChain(builder_, steps);
    const auto operators = each<schema::Operator>(sketch.operators, [&](const std::string& name) {
      const size_t dot = name.find('.');
      const std::string overload = dot == std::string::npos ? "" : name.substr(dot + 1);
      return schema::CreateOperatorDirect(builder_, name.substr(0, dot).c_str(), overload.c_str());
    });
    const auto delegates = each<schema::Delegate>(sketch.delegates, [&](const MethodSketch::Delegate& delegate) {
      const uint32_t index = blob(delegate.payload.data(), delegate.payload.size());
      const auto payload = schema::CreatePayloadReference(builder_, false, index);
      return schema::CreateDelegateDirect(builder_, delegate.backend.c_str(), payload);
    });
    const auto name = builder_.CreateString(sketch.name);
    const auto inputs = builder_.CreateVector(sketch.inputs);
    const auto outputs = builder_.CreateVector(sketch.outputs);
    const auto chains = builder_.CreateVector(&chain, 1);
    const auto arenas = builder_.CreateVector(std::vector<int64_t>{0, static_cast<int64_t>(sketch.arena_size)});
    return schema::CreateMethod(builder_, name, values, inputs, outputs, chains, operators, delegates, arenas);
  }

  Offset<schema::Instruction> instruction(const MethodSketch::Step& step) {
    const Offset<void> action = step.type <= Instruction::kDelegate
                                    ? schema::CreateCallDirect(builder_, step.subject, &step.arguments).Union()
                                    : schema::CreateTransfer(builder_, step.subject, step.target).Union();
    return schema::CreateInstruction(builder_, static_cast<schema::Action>(step.type + 1), action);
  }

  template <class Table>
  Offset<schema::Value> boxed(schema::Content kind, Offset<Table> table) {
    return schema::CreateValue(builder_, kind, table.Union());
  }

  Offset<schema::Value> value(std::nullopt_t) { return boxed(schema::Content::Null, schema::CreateNull(builder_)); }
  Offset<schema::Value> value(bool flag) { return boxed(schema::Content::Bool, schema::CreateBool(builder_, flag)); }
  Offset<schema::Value> value(int64_t n) { return boxed(schema::Content::Int, schema::CreateInt(builder_, n)); }
  Offset<schema::Value> value(double x) { return boxed(schema::Content::Double, schema::CreateDouble(builder_, x)); }
  Offset<schema::Value> value(const std::string& text) {
    return boxed(schema::Content::String, schema::CreateStringDirect(builder_, text.c_str()));
  }
  Offset<schema::Value> value(const MethodSketch::Ints& list) {
    return boxed(schema::Content::IntList, schema::CreateIntListDirect(builder_, &list.values));
  }
  Offset<schema::Value> value(const MethodSketch::Tensors& list) {
    return boxed(schema::Content::TensorList, schema::CreateTensorListDirect(builder_, &list.values));
  }
  Offset<schema::Value> value(const MethodSketch::OptionalTensors& list) {
    return boxed(schema::Content::OptionalTensorList, schema::CreateTensorListDirect(builder_, &list.values));
  }
  Offset<schema::Value> value(const MethodSketch::Doubles& list) {
    return boxed(schema::Content::DoubleList, schema::CreateDoubleListDirect(builder_, &list.numbers));
  }
  Offset<schema::Value> value(const TensorSketch& tensor) {
    uint32_t data_index = 0;
    Offset<schema::Placement> placement;
    if (tensor.offset) {
      placement = schema::CreatePlacement(builder_, 1, static_cast<uint32_t>(*tensor.offset), *tensor.offset >> 32);
    } else if (tensor.bytes) {
      data_index = blob(tensor.bytes->data(), tensor.bytes->size());
    } else if (!tensor.unplanned) {
      data_index = blob(tensor.elements.data(), tensor.elements.size() * sizeof(float));
    }
    std::vector<uint8_t> order = tensor.dim_order;
    if (order.empty()) {
      order.resize(tensor.sizes.size());
      std::iota(order.begin(), order.end(), 0);
    }
    return boxed(schema::Content::Tensor,
                 schema::CreateTensorDirect(builder_, static_cast<int8_t>(tensor.dtype), 0, &tensor.sizes, &order,
                                            data_index, placement, 0,
                                            tensor.dynamic ? schema::Dynamism::Bounded : schema::Dynamism::Static));
  }

  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Offset<schema::Blob>> blobs_;
};

bool is_planned(const TensorSketch& tensor) { return tensor.elements.empty() && !tensor.bytes && !tensor.unplanned; }

}  // namespace

int MethodSketch::add(Content content) {
  if (auto* tensor = std::get_if<TensorSketch>(&content); tensor != nullptr && is_planned(*tensor)) {
    uint64_t bytes = element_size(tensor->dtype);
    for (const int32_t size : tensor->sizes) bytes *= size;
    tensor->offset = tensor->offset.value_or(arena_size);
    arena_size = std::max(arena_size, (*tensor->offset + bytes + 15) / 16 * 16);
  }
  values.push_back(std::move(content));
  return static_cast<int>(values.size() - 1);
}

int MethodSketch::integers(const std::vector<int64_t>& numbers) {
  Ints list;
  for (const int64_t number : numbers) list.values.push_back(add(number));
  return add(list);
}

void MethodSketch::call(const std::string& name, std::vector<int32_t> arguments) {
  const auto index = std::find(operators.begin(), operators.end(), name) - operators.begin();
  if (index == std::ssize(operators)) operators.push_back(name);
  steps.push_back({Instruction::kOperator, static_cast<int32_t>(index), 0, std::move(arguments)});
}

int MethodSketch::apply(const std::string& name, std::vector<int32_t> arguments, std::vector<int32_t> sizes) {
  const int out = arguments.emplace_back(tensor(std::move(sizes)));
  call(name, std::move(arguments));
  return out;
}

void MethodSketch::delegate(const std::string& backend, std::vector<int32_t> arguments, std::string payload) {
  steps.push_back({Instruction::kDelegate, static_cast<int32_t>(delegates.size()), 0, std::move(arguments)});
  delegates.push_back({backend, std::move(payload)});
}

std::string write_program(const std::vector<MethodSketch>& methods) { return Writer().program(methods); }

}  // namespace wick::test
