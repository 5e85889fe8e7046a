#include "backends/optimizer/passes/xnnpack/regions.h"

#include <numeric>

#include "backends/xnnpack/region.h"
#include "backends/xnnpack/validate.h"
#include "runtime/method.h"

namespace wick::optimizer {

xnnpack::Graph* region_of(const Node& node) {
  return node.is(xnnpack::kRegionBackendId) ? &xnnpack::region_of(node.delegate) : nullptr;
}

Node* insert_region(Graph& graph, Node* next, xnnpack::Graph region, const std::vector<Operand*>& inputs,
                    const std::vector<Operand*>& outputs) {
  const auto owner = std::make_shared<xnnpack::Graph>(std::move(region));
  return graph.insert_delegate(next, xnnpack::spec_of(*owner), owner, inputs, outputs);
}

bool is_valid(xnnpack::Graph& region) {
  Diagnostic unused;  // What XNNPACK cannot take stays with the operators.
  return xnnpack::validate(region, unused) == Status::kOk;
}

bool is_float_tensor(const Operand* operand) {
  return operand->is_tensor() && operand->dtype == ScalarType::kFloat32 && operand->rank() >= 1 &&
         operand->sizes.size() <= xnnpack::kMaxDims && xnnpack::element_count(operand->sizes) > 0;
}

xnnpack::Operand constant_of(const View& elements, Type type) {
  xnnpack::Operand constant{
      .type = type, .dims = {elements.sizes().begin(), elements.sizes().end()}, .is_constant = true};
  std::byte* bytes = nullptr;
  Diagnostic unused;
  if (constant.data.allocate(elements.nbytes(), bytes, unused) == Status::kOk) {
    copy_elements(View(elements.dtype(), bytes, elements.sizes()), elements, {});
  }
  return constant;
}

Ints ascending(int count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Ints inverse_of(const Ints& permutation) {
  Ints inverse(permutation.size());
  for (Index i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return inverse;
}

Ints dim_order_of(const Operand& tensor) {
  return tensor.is_row_major() ? ascending(tensor.rank()) : Ints(tensor.dim_order.begin(), tensor.dim_order.end());
}

Operand* insert_permutation(Graph& graph, Node* next, Operand* x, const Ints& order) {
  Operand* out = graph.tensor(x->dtype, arranged(x->sizes, order), x->dynamic);
  return graph.insert(next, "aten::permute_copy.out", {x, order, out})->out();
}

}  // namespace wick::optimizer
