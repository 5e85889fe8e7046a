// The spellings of Wick's own quantized operators.
#include "optimizer/ir/codes.h"

#include <algorithm>

#include "kernels/quantized/rounding.h"
#include "optimizer/raise/spelling.h"
#include "portable_ops/quantized/panels.h"

namespace wick::optimizer {
namespace {

Meaning decode(const Spelled& call) {
  const Sizes shape = call.out().bounds();
  const auto is_stored = [](const Operand* x) { return x->data != nullptr && x->is_constant && x->is_row_major(); };
  quantized::Weights weights;
  Diagnostic unused;
  const bool is_valid = is_stored(call[0]) && is_stored(call[1]) && call.out().is_dense(ScalarType::kFloat32) &&
                        !call.out().dynamic && call[2]->integers() == Ints(shape.begin(), shape.end()) &&
                        ops::read_panels(call[0]->view(), call[1]->view(), shape, weights, unused) == Status::kOk;
  return is_valid ? Decode{call[0], call[1]} : Meaning();
}

Meaning embedding(const Spelled& call) {
  std::vector<std::optional<Extent>> known(call[3]->shape.begin(), call[3]->shape.end());
  const Ints shape = call[2]->integers().value_or(Ints());
  if (call.out().rank() > 0 && shape.size() == 2 && shape[1] == call.out().bound(-1))
    known.emplace_back(Extent::fixed(call.out().bound(-1)));
  learn_extents(call.out(), known);
  return {};
}

Meaning round(const Spelled& call, int64_t dims) {
  const Operand& x = call.x();
  const bool is_valid = x.is_float() && call.out().is_float() && same_bounds(x, call.out()) && dims >= 0 &&
                        std::max<int64_t>(dims, 1) <= x.rank();
  return is_valid ? Round{call[0], static_cast<int>(dims), quantized::kLeastScale} : Meaning();
}

// Reads the arguments of an integer layer in their order. It stays valid for as long as each is.
class Reader {
 public:
  Reader(const Spelled& call, size_t first) : call_(call), next_(first) {
    require(call.x().is_dense(ScalarType::kInt8) && call.out().is_dense(ScalarType::kInt8) && call.x().numel() > 0 &&
            call.x().rank() == call.out().rank());
  }

  bool require(bool condition) { return is_valid_ = is_valid_ && condition; }
  Meaning finish(Meaning meaning) const { return is_valid_ ? std::move(meaning) : Meaning(); }

  int32_t number(int64_t low, int64_t high) { return within(call_[next_++]->integer(), low, high); }
  int32_t code() { return number(INT8_MIN, INT8_MAX); }

  int8::Scaling scaling() {
    return {0, number(INT32_MIN, INT32_MAX), number(int8::Scaling::kMinShift, int8::Scaling::kMaxShift)};
  }

  int8::Output output() {
    const int32_t zero_point = code();
    const int32_t low = code();
    return {zero_point, low, number(low, INT8_MAX)};
  }

  // From the kernel's size, unless that is given, and the stride, the padding and the dilation.
  std::vector<Window> windows(std::optional<Ints> kernel = std::nullopt) {
    const auto list = [&](size_t count) {
      Ints numbers = call_[next_++]->integers().value_or(Ints());
      require(numbers.size() == count);
      numbers.resize(count);
      return numbers;
    };
    if (!kernel) kernel = list(2);
    const Ints stride = list(2);
    const Ints padding = list(4);
    const Ints dilation = list(2);
    require(call_.x().rank() == 4);
    const auto at_least = [&](int64_t least, int64_t given) { return within(given, least, kLargestWindow - 1); };
    std::vector<Window> windows(2);
    for (size_t d = 0; d < 2; ++d) {
      windows[d] = {at_least(1, (*kernel)[d]), at_least(1, stride[d]), at_least(1, dilation[d]),
                    at_least(0, padding[d]), at_least(0, padding[2 + d])};
    }
    return windows;
  }

  // `order` leads from the stored weight to [outputs, inputs of a group, window...].
  Meaning layer(const Ints& order) {
    const Operand& weight = *call_[1];
    const Operand& scalings = *call_[2];
    const auto rank = static_cast<int>(order.size() - std::count(order.begin(), order.end(), -1));
    if (!require(weight.is_dense(ScalarType::kInt8) && weight.rank() == rank && weight.numel() > 0 &&
                 call_.x().rank() > 0 && scalings.is_dense(ScalarType::kInt32) &&
                 call_.graph.materialize(call_[1]) != nullptr && call_.graph.materialize(call_[2]) != nullptr)) {
      return {};
    }
    CodedLayer coded{{.x = call_[0], .weight = rearranged_constant(call_.graph, weight, order), .channels_last = true}};
    Convolution& layer = coded.layer;
    if (order.size() > 2) layer.windows = windows(Ints{layer.weight->bound(2), layer.weight->bound(3)});
    const Index inputs = call_.x().bound(-1);
    const Index outputs = layer.outputs();
    layer.groups = layer.windows.empty() ? 1 : inputs / layer.group_inputs();
    if (!require(layer.groups * layer.group_inputs() == inputs && outputs % layer.groups == 0 &&
                 (order[1] >= 0 || outputs == inputs) && call_.out().bound(-1) == outputs &&
                 scalings.bounds() == Sizes{outputs, 3})) {
      return {};
    }
    const auto* rows = reinterpret_cast<const int8::Scaling*>(scalings.data);
    coded.scalings.assign(rows, rows + outputs);
    for (const int8::Scaling& row : coded.scalings) within(row.shift, row.kMinShift, row.kMaxShift);
    coded.input_zero_point = code();
    coded.output = output();
    return finish(std::move(coded));
  }

 private:
  int32_t within(std::optional<int64_t> given, int64_t low, int64_t high) {
    return static_cast<int32_t>(require(given >= low && given <= high) ? given.value_or(low) : low);
  }

  const Spelled& call_;
  size_t next_;
  bool is_valid_ = true;
};

Meaning add(const Spelled& call) {
  Reader reader(call, 2);
  // Kernels read a little beyond their operands, which the end of a file may not allow.
  reader.require(call[1]->is_dense(ScalarType::kInt8) && !call[0]->is_constant && !call[1]->is_constant);
  const auto multiplier = [&] { return static_cast<int16_t>(reader.number(INT16_MIN, INT16_MAX)); };
  const int8::Sum sum{reader.code(),  multiplier(), reader.code(), multiplier(), reader.number(1, int8::Sum::kMaxShift),
                      reader.output()};
  return reader.finish(AddCodes{call[0], call[1], sum});
}

Meaning look_up(const Spelled& call) {
  Reader reader(call, 2);
  reader.require(call[1]->is_dense(ScalarType::kInt8) && call[1]->is_constant && call[1]->bounds() == Sizes{256});
  return reader.finish(LookUpCodes{call[0], call[1]});
}

Meaning multiply(const Spelled& call) {
  Reader reader(call, 2);
  MultiplyCodes op{call[0], call[1], {reader.code(), reader.code(), reader.scaling(), reader.output()}};
  if (op.a->numel() < op.b->numel()) {
    std::swap(op.a, op.b);
    std::swap(op.product.a_zero_point, op.product.b_zero_point);
  }
  Extents rows(op.a->rank(), Extent::fixed(1));
  if (!rows.empty()) rows.front() = op.a->shape.front(), rows.back() = op.a->shape.back();
  reader.require(call[1]->is_dense(ScalarType::kInt8) && !op.a->is_constant && !op.b->is_constant && !rows.empty() &&
                 (op.b->shape == op.a->shape || op.b->shape == rows));
  return reader.finish(op);
}

template <bool kAverages>
Meaning pool(const Spelled& call) {
  Reader reader(call, 1);
  PoolCodes pool{call[0], reader.windows()};
  if (kAverages) {
    pool.scaling = reader.scaling();
    pool.input_zero_point = reader.code();
    pool.output = reader.output();
  }
  return reader.finish(std::move(pool));
}

// clang-format off
constexpr Spelling kSpellings[] = {
    {"wick_quantized::weight_v1.out", decode},
    {"wick_quantized::embedding_v1.out", embedding},
    {"wick_quantized::round_blocks_v1.out", [](const Spelled& call) { return round(call, 0); }},
    {"wick_quantized::round_spans_v1.out", [](const Spelled& call) {
       return call[1]->integer() > 0 ? round(call, call[1]->integer().value_or(1)) : Meaning(); }},
    {"wick_int8::linear.out", [](const Spelled& call) { return Reader(call, 3).layer({0, 1}); }},
    {"wick_int8::conv2d.out", [](const Spelled& call) { return Reader(call, 3).layer({0, 3, 1, 2}); }},
    {"wick_int8::depthwise_conv2d.out", [](const Spelled& call) { return Reader(call, 3).layer({2, -1, 0, 1}); }},
    {"wick_int8::add.out", add},
    {"wick_int8::mul.out", multiply},
    {"wick_int8::lookup.out", look_up},
    {"wick_int8::avg_pool2d.out", pool<true>},
    {"wick_int8::max_pool2d.out", pool<false>},
};
// clang-format on

}  // namespace

std::span<const Spelling> spellings_of_codes() { return kSpellings; }

}  // namespace wick::optimizer
