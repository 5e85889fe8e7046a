#include "test/api/support.h"

#include "tools/runner/errors.h"
#include "tools/runner/npy.h"

namespace wick::test {
namespace {

using tools::Array;

Result<std::vector<Array>> run(Module& module, const std::string& method, const std::vector<Array>& arrays) {
  std::vector<Input> inputs;
  inputs.reserve(arrays.size());
  for (const Array& array : arrays) inputs.emplace_back(array.dtype, array.bytes.data(), array.sizes);
  const Result<std::vector<Output>> outputs = module.run(method, inputs);
  if (!outputs) return outputs.error();
  std::vector<Array> copies;
  for (const Output& output : *outputs) copies.push_back(Array::copy_of(output.raw()));
  return copies;
}

}  // namespace

MethodSketch negation() {
  MethodSketch method;
  method.outputs = {method.apply("aten::neg.out", {method.input({2, 3})}, {2, 3})};
  return method;
}

MethodSketch running_total() {
  MethodSketch method;
  const int x = method.input({2});
  const int position = method.inputs.emplace_back(method.add(TensorSketch{{1}, ScalarType::kInt64}));
  const int total = method.tensor({2});
  const int sum = method.apply("aten::add.out", {total, x, method.add(int64_t{1})}, {2});
  method.call("aten::copy_", {total, sum, method.add(false), total});
  method.outputs = {sum, method.apply("aten::index_select.out", {sum, method.add(int64_t{0}), position}, {1})};
  return method;
}

MethodSketch endless_loop() {
  MethodSketch method;
  method.outputs = {method.apply("aten::neg.out", {method.input({1})}, {1})};
  method.steps.push_back({Instruction::kJumpFalse, method.add(false), 0});
  return method;
}

Source source_of(const std::string& bytes) { return Source::buffer(bytes.data(), bytes.size()); }

const conformance::Case& find_case(const std::string& name) { return conformance::all_cases().at(name); }

Module load(const conformance::Case& c, Options options) {
  for (const std::string& file : c.data_files) options.data_files.push_back(source_of(c.files.at(file)));
  return Module(source_of(c.files.at("model.pte")), options);
}

std::vector<Array> perform(Module& module, const conformance::Case& c, const conformance::Call& call) {
  std::vector<Array> inputs;
  inputs.reserve(call.inputs.size());
  for (const std::string& file : call.inputs) inputs.push_back(tools::parse_npy(c.files.at(file)));
  return *run(module, call.method, inputs);
}

std::vector<Array> run_all_on_ones(Module& module) {
  tools::require(module.status());
  std::vector<Array> all;
  for (const std::string& method : module.methods()) {
    std::vector<Array> inputs;
    for (const Output& input : tools::value_of(module.describe_inputs(method))) {
      inputs.push_back(Array::ones(input.dtype(), input.sizes()));
    }
    for (Array& output : tools::value_of(run(module, method, inputs))) all.push_back(std::move(output));
  }
  return all;
}

std::string outcome(const Result<>& result) {
  static constexpr const char* kNames[] = {"OK",
                                           "INVALID_FILE",
                                           "UNSUPPORTED",
                                           "NOT_FOUND",
                                           "INVALID_INPUT",
                                           "INVALID_ARGUMENT",
                                           "OUT_OF_MEMORY",
                                           "LIMIT_EXCEEDED",
                                           "CANCELLED",
                                           "BUSY",
                                           "IO_ERROR",
                                           "BACKEND_FAILED"};
  return std::string("WICK_") + kNames[result.error().status] + (result ? "" : ": " + result.error().message);
}

}  // namespace wick::test
