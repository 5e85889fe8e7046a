// Whatever validate() and infer_shapes() accept must load, run, and agree with plain loops. Each draw is one node with
// random parameters and types, which is called at several shapes, some empty, and on values that are not all finite.
#include <algorithm>
#include <cmath>
#include <random>

#include "backends/xnnpack/plain_nodes.h"
#include "backends/xnnpack/shapes.h"
#include "backends/xnnpack/test_harness.h"
#include "kernels/small_float.h"

namespace wick::xnnpack {
namespace {

using test::Array;

constexpr int kDraws = 150;
constexpr int kCalls = 4;
constexpr float kLargestInput = 2;
constexpr float kLargestWeight = 0.5;

class Draw {
 public:
  Draw(Op op, uint32_t seed) : random_(seed), type_(one_of({Type::kFloat32, Type::kFloat16, Type::kInt8})) {
    node_.op = op;
    rank_ = is_convolution(op) || is_pool(op) || op == Op::kResize ? 4 : between(op == Op::kProduct ? 2 : 1, 5);
    node_.inputs = {add_input(type_, rank_)};
    draw_parameters();
    if (one_in(3)) node_.min = one_of({-0.5F, 0.0F, 0.25F});
    if (one_in(4)) node_.max = one_of({0.25F, 1.0F});
    finish_graph();
  }

  // Returns how many calls were compared.
  int check() {
    char text[200];
    Diagnostic error(text);
    if (validate(graph_, error) != Status::kOk) return 0;
    Harness harness;
    const std::string refusal = harness.load(graph_);
    EXPECT_EQ(refusal, "") << describe();
    int compared = 0;
    for (int call = 0; call < kCalls && refusal.empty(); ++call) {
      std::vector<Dims> shapes = draw_shapes();
      if (infer_shapes(graph_, shapes, error) != Status::kOk) continue;
      compare(harness, shapes);
      ++compared;
    }
    return compared;
  }

 private:
  Index between(Index low, Index high) { return low + static_cast<Index>(random_() % (high - low + 1)); }
  bool one_in(Index count) { return between(1, count) == 1; }
  float up_to(float limit) { return limit * (static_cast<float>(between(-1000, 999)) + 0.5F) / 1000; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  Index any_size() { return one_in(16) ? 0 : between(1, one_in(6) ? 19 : 4); }
  Dims each_between(Index count, Index low, Index high) {
    Dims dims(count);
    for (Index& size : dims) size = between(low, high);
    return dims;
  }

  Id add_variable(Type type, Index rank) {
    Operand operand = variable(rank, type, one_of({1.0F / 64, 1.0F / 64, 0.011F}));
    operand.zero_point = type == Type::kInt8 ? one_of({0, 0, -20, 7}) : 0;
    return graph_.add(operand);
  }
  Id add_input(Type type, Index rank) {
    const Id id = add_variable(type, rank);
    graph_.inputs.push_back({static_cast<uint32_t>(graph_.inputs.size()), id, argument_dtype(type)});
    return id;
  }
  void add_output(Id id) {
    const auto position = static_cast<uint32_t>(graph_.inputs.size() + graph_.outputs.size());
    graph_.outputs.push_back({position, id, argument_dtype(graph_.operands[id].type)});
  }
  void add_constant(Operand operand, std::vector<double> values) {
    constants_.push_back({operand.dims, std::move(values)});
    node_.inputs.push_back(graph_.add(std::move(operand)));
  }

  void add_floats(const Dims& dims, float limit) {
    std::vector<Half> halves(element_count(dims));
    for (Half& half : halves) half = Half(up_to(limit));
    std::vector<float> floats(halves.size());
    std::transform(halves.begin(), halves.end(), floats.begin(), [](Half x) { return static_cast<float>(x); });
    add_constant(type_ == Type::kFloat16 && one_in(2) ? constant(dims, halves, type_) : constant(dims, floats),
                 {floats.begin(), floats.end()});
  }

  // Returns the scale of each channel.
  std::vector<float> add_codes(const Dims& dims, Index channel_dim, Type type) {
    const bool has_nibbles = type == Type::kChannelInt4;
    const Index limit = has_nibbles ? 7 : 127;
    std::vector<float> scales(dims[channel_dim], kLargestWeight / static_cast<float>(limit));
    for (float& scale : scales) scale /= type == Type::kInt8 ? 1 : static_cast<float>(between(1, 3));
    const Index run = element_count({dims.begin() + channel_dim + 1, dims.end()});
    std::vector<uint8_t> bytes;
    std::vector<double> values;
    for (Index i = 0; i < element_count(dims); ++i) {
      const Index code = between(-limit, limit);
      values.push_back(static_cast<double>(code) * scales[i / run % dims[channel_dim]]);
      if (has_nibbles && i % dims.back() % 2 == 1) {
        bytes.back() |= (code + 8) << 4;
      } else {
        bytes.push_back(has_nibbles ? code + 8 : code);
      }
    }
    Operand filter = constant(dims, bytes, type);
    filter.scale = scales[0];
    filter.channel_dim = channel_dim;
    if (type != Type::kInt8) filter.scales = blob_of(scales);
    add_constant(std::move(filter), std::move(values));
    return scales;
  }

  void add_int32_bias(const std::vector<float>& scales) {
    std::vector<int32_t> sums;
    std::vector<double> values;
    for (const float scale : scales) {
      const double unit = double{scale} * graph_.operands[0].scale;
      sums.push_back(static_cast<int32_t>(up_to(1) / unit));
      values.push_back(sums.back() * unit);
    }
    add_constant(constant({std::ssize(sums)}, sums, Type::kInt32), std::move(values));
  }

  void draw_weights() {
    const bool is_linear = node_.op == Op::kLinear;
    node_.groups = is_linear ? 1 : node_.op == Op::kDepthwise ? between(1, 19) : one_of({1, 1, 2, 3});
    node_.transposed = is_linear && one_in(4);
    const Index inputs = node_.op == Op::kDepthwise ? 1 : between(1, is_linear ? 20 : 5);
    const Index outputs = node_.groups * between(1, node_.groups > 1 ? 2 : 19);
    channels_ = inputs * node_.groups;
    Dims dims = {outputs, node_.height.size, node_.width.size, inputs};
    if (is_linear) dims = {outputs, inputs};
    const Index channel_dim = node_.op == Op::kDepthwise ? 3 : node_.transposed ? 1 : 0;
    std::swap(dims[0], dims[channel_dim]);

    if (type_ != Type::kInt8 && one_in(4)) {
      Dims bounds(rank_, 19);
      node_.inputs[0] = graph_.add({.type = Type::kDynamicInt8, .dims = bounds, .row_dims = is_linear ? 1 : 3});
      graph_.nodes.push_back({Op::kConvert, {0}, node_.inputs[0]});
      const double half_step = kLargestInput / 255;
      slack_ = half_step * kLargestWeight * static_cast<double>(element_count(dims)) / static_cast<double>(outputs);
    }
    std::vector<float> scales;
    if (type_ == Type::kInt8 || slack_ > 0 || (is_linear && one_in(2))) {
      scales =
          add_codes(dims, channel_dim,
                    one_of({Type::kInt8, Type::kChannelInt8, is_linear ? Type::kChannelInt4 : Type::kChannelInt8}));
    } else {
      add_floats(dims, kLargestWeight);
    }
    if (one_in(4)) return;
    type_ == Type::kInt8 ? add_int32_bias(scales) : add_floats({outputs}, 1);
  }

  Window any_window() {
    Window w{.size = between(1, 5), .stride = between(1, 4)};
    if (node_.op != Op::kAveragePool && one_in(4)) w.dilation = between(2, 3);
    const Index most_padding = node_.op == Op::kAveragePool ? w.size - 1 : 3;
    if (one_in(2)) w.before = between(0, most_padding);
    w.after = one_in(2) ? w.before : between(0, most_padding);
    if (node_.op == Op::kDeconvolution) w.adjustment = between(0, w.stride - 1);
    return one_in(6) ? Window{.stride = between(1, 2)} : w;
  }

  void draw_parameters() {
    const Op op = node_.op;
    node_.parameter = one_of({0.25F, 1.0F, -1.5F});
    if (is_convolution(op) || is_pool(op)) {
      node_.height = any_window();
      node_.width = any_window();
    }
    if (has_filter(op)) draw_weights();
    if (is_binary(op)) node_.inputs.push_back(add_input(type_, between(1, rank_)));
    switch (op) {
      case Op::kProduct:
        node_.inputs.push_back(add_input(type_, between(2, rank_)));
        node_.transposed = one_in(2);
        break;
      case Op::kResize:
        node_.dims = each_between(2, 1, 9);
        node_.align_corners = one_in(2);
        break;
      case Op::kMean:
        for (Index d = 0; d < rank_; ++d) {
          if (one_in(2)) node_.dims.push_back(d);
        }
        node_.keep_dims = one_in(2);
        break;
      case Op::kReshape:
        node_.dims = each_between(between(1, 3), 1, 2);
        node_.dims[between(0, std::ssize(node_.dims) - 1)] = 0;
        break;
      case Op::kTranspose:
        for (Index d = 0; d < rank_; ++d) node_.dims.insert(node_.dims.begin() + between(0, d), d);
        break;
      case Op::kSlice:
        node_.before = each_between(rank_, 0, 1);
        node_.dims = each_between(rank_, one_in(4) ? 0 : 1, 2);
        break;
      case Op::kPad:
        node_.before = each_between(rank_, 0, 1);
        node_.after = each_between(rank_, 0, 2);
        break;
      case Op::kConcatenate:
        node_.dims = {between(0, rank_ - 1)};
        for (Index more = between(0, 6); more > 0; --more) node_.inputs.push_back(add_input(type_, rank_));
        break;
      default:
        break;
    }
  }

  // A second output, which is never empty, makes XNNPACK run when the first is.
  void finish_graph() {
    const Id beside = add_input(Type::kFloat32, 1);
    Id result = node_.output =
        add_variable(node_.op == Op::kConvert ? one_of({Type::kFloat32, Type::kFloat16, Type::kInt8}) : type_, rank_);
    if (one_in(8) && has_filter(node_.op)) graph_.operands[result].scale = 1e-7F;  // As a dead layer is calibrated.
    graph_.nodes.push_back(node_);
    if (one_in(2)) {
      result = graph_.add(graph_.operands[result]);
      graph_.nodes.push_back({Op::kCopy, {node_.output}, result});
    }
    add_output(result);
    graph_.nodes.push_back({Op::kNegate, {beside}, add_variable(Type::kFloat32, 1)});
    add_output(graph_.nodes.back().output);
  }

  // The shapes of the inputs and the constants. Most fit the node.
  std::vector<Dims> draw_shapes() {
    std::vector<Dims> shapes;
    shapes.reserve(graph_.operands.size());
    for (const Operand& operand : graph_.operands) shapes.push_back(operand.dims);
    Dims& first = shapes[0];
    do {
      for (Index& size : first) size = any_size() + (node_.op == Op::kSlice ? 2 : 0);
      if (is_convolution(node_.op) || is_pool(node_.op)) first = {first[0] % 4, between(1, 8), between(1, 8), first[3]};
    } while (element_count(first) > 1000);
    if (has_filter(node_.op)) first.back() = channels_;
    for (size_t i = 1; i < node_.inputs.size() && !has_filter(node_.op); ++i) {
      Dims& other = shapes[node_.inputs[i]];
      other.assign(first.end() - std::ssize(other), first.end());
      if (node_.op == Op::kConcatenate) {
        other[node_.dims[0]] = between(0, 3);
        continue;
      }
      for (Index& size : other) size = one_in(3) ? 1 : size;
      if (node_.op != Op::kProduct) continue;
      other.rbegin()[node_.transposed ? 0 : 1] = first.back();
      other.rbegin()[node_.transposed ? 1 : 0] = any_size();
    }
    return shapes;
  }

  Array any_array(const Port& port, const Dims& shape, bool is_finite) {
    std::vector<float> values(element_count(shape));
    for (float& value : values) {
      value = port.dtype == ScalarType::kInt8 ? static_cast<float>(between(-128, 127)) : up_to(kLargestInput);
      if (!is_finite && one_in(12)) value = one_of({NAN, NAN, kInfinity, -kInfinity, 0.0F});
    }
    return Array::of(shape, values).as(port.dtype);
  }

  static Reals reals_of(const Array& array, const Operand& operand) {
    Reals reals{array.sizes(), array.values<double>()};
    if (operand.type != Type::kInt8) return reals;
    for (double& value : reals.values) value = (value - operand.zero_point) * operand.scale;
    return reals;
  }

  bool agrees(double got, double wanted) const {
    const Operand& out = graph_.operands[node_.output];
    if (out.type == Type::kInt8) {
      const double code = std::clamp(wanted / out.scale + out.zero_point, -128.0, 127.0);
      // Float32 cannot tell a sum from zero as finely as a dead layer's scale would.
      return std::isnan(wanted) || std::abs(got - (code - out.zero_point) * out.scale) <= 1.01 * out.scale + 1e-6;
    }
    if (std::isnan(wanted) || std::isnan(got)) return std::isnan(got) == std::isnan(wanted);
    const bool has_halves = type_ == Type::kFloat16 || out.type == Type::kFloat16;
    return got == wanted || (std::isfinite(wanted) &&
                             std::abs(got - wanted) <= (has_halves ? 1e-2 : 1e-5) * (1 + std::abs(wanted)) + slack_);
  }

  void compare(Harness& harness, const std::vector<Dims>& shapes) {
    // No code stands for NaN, and interpolation spreads it to the pixels that it weighs with zero.
    const bool is_finite = type_ == Type::kInt8 || slack_ > 0 || node_.op == Op::kResize || one_in(2);
    std::vector<Array> arrays;
    std::vector<Reals> inputs;
    for (const Port& port : graph_.inputs) {
      arrays.push_back(any_array(port, shapes[port.operand], is_finite));
      inputs.push_back(reals_of(arrays.back(), graph_.operands[port.operand]));
    }
    inputs.pop_back();
    inputs.insert(inputs.end(), constants_.begin(), constants_.end());
    for (const Port& port : graph_.outputs) arrays.emplace_back(port.dtype, shapes[port.operand]);
    const std::string where = describe() + " on " + testing::PrintToString(shapes[0]);
    ASSERT_EQ(harness.run(arrays), "") << where;

    const std::vector<double> got = reals_of(arrays.rbegin()[1], graph_.operands[node_.output]).values;
    const std::vector<double> wanted = evaluate_plainly(node_, inputs, shapes[node_.output]);
    for (size_t i = 0; i < wanted.size(); ++i) {
      ASSERT_TRUE(agrees(got[i], wanted[i])) << where << ": element " << i << " is " << got[i] << ", not " << wanted[i];
    }
  }

  std::string describe() const {
    char text[300];
    Diagnostic words(text);
    const Window& h = node_.height;
    const Window& w = node_.width;
    words.set("{} of {} and {} in [{}, {}], windows {} {}", node_.op, graph_.input(node_, 0).type,
              graph_.input(node_, node_.inputs.size() > 1 ? 1 : 0).type, double{node_.min}, double{node_.max},
              (Dims{h.size, h.stride, h.dilation, h.before, h.after}),
              (Dims{w.size, w.stride, w.dilation, w.before, w.after}));
    return std::string(words.message());
  }

  std::mt19937 random_;
  Type type_;
  Index rank_ = 0;
  Index channels_ = 0;  // That the filter takes.
  double slack_ = 0;    // The most that dynamic quantization can change a result.
  Node node_;
  Graph graph_;
  std::vector<Reals> constants_;
};

class RandomNodes : public testing::TestWithParam<int> {};

TEST_P(RandomNodes, AgreeWithPlainLoops) {
  const auto op = static_cast<Op>(GetParam());
  const int draws = has_filter(op) || is_pool(op) ? 4 * kDraws : kDraws;
  // --gtest_shuffle and --gtest_repeat give other draws.
  const int first = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * draws : 0;
  int compared = 0;
  for (int seed = first; seed < first + draws; ++seed) {
    SCOPED_TRACE(seed);
    compared += Draw(op, seed).check();
    if (HasFailure()) return;
  }
  EXPECT_GT(compared, draws);
}

INSTANTIATE_TEST_SUITE_P(EveryOp, RandomNodes, testing::Range(0, static_cast<int>(Op::kConcatenate) + 1));

}  // namespace
}  // namespace wick::xnnpack
