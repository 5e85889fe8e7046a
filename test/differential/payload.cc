#include "test/differential/payload.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "backends/xnnpack/payload_generated.h"

namespace wick::differential {
namespace {

namespace fb = xnnpack::payload;
using fb::Datatype;
using fb::NodeKind;
using Dims = std::vector<uint32_t>;

constexpr uint32_t kNoValue = 0xffffffff;
constexpr uint32_t kInputFlag = 1;
constexpr uint32_t kOutputFlag = 2;
constexpr uint32_t kTransposedFlag = 0x1;
constexpr uint32_t kAlignCornersFlag = 0x8;
constexpr uint32_t kKeepDimsFlag = 0x40;
constexpr std::array<int, 4> kChannelsLast = {0, 2, 3, 1};

struct Operand {
  Datatype datatype;
  Dims dims;
  uint32_t constant = 0;
  uint32_t position = kNoValue;
  uint32_t flags = 0;
  std::vector<float> scales;  // One, unless the datatype is by channel.
  int zero_point = 0;
  int channel_dim = 0;
};

struct Step {
  NodeKind kind;
  flatbuffers::Offset<void> table;
  std::optional<std::pair<float, float>> bounds;
};

// "add" of "aten::add.out".
std::string verb_of(const Node& node) {
  const size_t start = node.name.rfind(':') + 1;
  return node.name.substr(start, node.name.find('.') - start);
}

bool is(const Node& node, const char* quantization) {
  return node.name == std::string("quantized_decomposed::") + quantization;
}

double real_at(const Node& node, int at) {
  return node.arguments[at].kind == Argument::kDouble ? node.arguments[at].doubles[0]
                                                      : static_cast<double>(node.integer(at));
}

// Of a clamp, under any of its names.
std::optional<std::pair<float, float>> bounds_of(const Node& node) {
  if (verb_of(node) == "relu") return {{0, INFINITY}};
  if (verb_of(node) != "clamp" && verb_of(node) != "hardtanh") return std::nullopt;
  const std::pair<float, float> bounds(node.has(1) ? real_at(node, 1) : -HUGE_VAL,
                                       node.has(2) ? real_at(node, 2) : HUGE_VAL);
  return bounds.first < bounds.second ? std::optional(bounds) : std::nullopt;
}

// A tensor whose two layouts are the same bytes counts as row-major at a payload's edge.
bool enters_channels_last(const Value& value) {
  return value.channels_last && value.sizes[1].bound() > 1 && (value.sizes[2] * value.sizes[3]).bound() > 1;
}

void require(bool condition) {
  if (!condition) throw Unfit();
}

class Partitioner {
 public:
  Partitioner(const Graph& graph, size_t first) : graph_(graph), first_(first), next_(first) {}

  // Takes up to `most` nodes, and throws Unfit at the first that XNNPACK lacks.
  void take(size_t most) {
    while (taken() < most && next_ < graph_.nodes.size()) {
      const size_t count = add_quantized_layer();
      next_ += count > 0 ? count : add_node();
    }
  }
  size_t taken() const { return next_ - first_; }

  Payload finish() {
    payload_.nodes = taken();
    for (size_t at = first_; at < next_; ++at) {
      const int id = graph_.nodes[at].results[0];
      if (uses_of(id, next_) == 0) continue;
      Operand& operand = operands_[operand_of(id, enters_channels_last(value(id)))];
      operand.flags = kOutputFlag;
      operand.position = payload_.inputs.size() + payload_.outputs.size();
      payload_.outputs.push_back(id);
    }
    payload_.bytes = serialize();
    return payload_;
  }

 private:
  const Value& value(int id) const { return graph_.values[id]; }
  const Node* ahead(size_t count) const {
    return next_ + count < graph_.nodes.size() ? &graph_.nodes[next_ + count] : nullptr;
  }
  bool is_constant(int id) const { return value(id).role == Value::kConstant; }

  int64_t uses_of(int id, size_t from = 0) const {
    int64_t uses = std::ranges::count(graph_.outputs, id);
    for (size_t at = from; at < graph_.nodes.size(); ++at) uses += std::ranges::count(graph_.nodes[at].operands(), id);
    return uses;
  }
  bool feeds_only(const Node& node, const Node* user, int argument = 0) const {
    return user != nullptr && !node.results.empty() && std::ssize(user->arguments) > argument &&
           user->arguments[argument].tensors == std::vector{node.results[0]} && uses_of(node.results[0]) == 1;
  }

  uint32_t add(Operand operand) {
    operands_.push_back(std::move(operand));
    return operands_.size() - 1;
  }

  Operand describe(int id, bool channels_last) const {
    const Value& tensor = value(id);
    require(count_of(tensor.sizes).least() > 0 && (!channels_last || tensor.sizes.size() == 4));
    require(tensor.dtype == WICK_FLOAT32 || tensor.dtype == WICK_FLOAT16 || tensor.dtype == WICK_INT8);
    Operand operand{tensor.dtype == WICK_INT8      ? Datatype::Int8
                    : tensor.dtype == WICK_FLOAT16 ? Datatype::Float16
                                                   : Datatype::Float32};
    for (size_t d = 0; d < tensor.sizes.size(); ++d)
      operand.dims.push_back(tensor.sizes[channels_last ? kChannelsLast[d] : d].bound());
    if (operand.dims.empty()) operand.dims = {1};
    return operand;
  }

  uint32_t add_constant(Operand operand, wick_dtype dtype, const std::vector<double>& elements) {
    operand.constant = constants_.size();
    constants_.push_back(encode(dtype, elements));
    return add(std::move(operand));
  }

  // The operand for a value in one layout. It is transposed from the other, or becomes an input.
  uint32_t operand_of(int id, bool channels_last) {
    if (const auto found = known_.find({id, channels_last}); found != known_.end()) return found->second;
    const auto other = known_.find({id, !channels_last});
    if (other == known_.end()) {
      Operand operand = describe(id, enters_channels_last(value(id)));
      if (!is_constant(id)) {
        operand.flags = kInputFlag;
        operand.position = payload_.inputs.size();
        payload_.inputs.push_back(id);
      }
      known_[{id, enters_channels_last(value(id))}] =
          is_constant(id) ? add_constant(operand, value(id).dtype, value(id).data->front().elements) : add(operand);
      return operand_of(id, channels_last);
    }
    const uint32_t turned = result(id, channels_last);
    operands_[turned].scales = operands_[other->second].scales;
    operands_[turned].zero_point = operands_[other->second].zero_point;
    const Dims order = channels_last ? Dims{0, 2, 3, 1} : Dims{0, 3, 1, 2};
    step(NodeKind::Transpose, fb::CreateWithDimsDirect(builder_, &order, other->second, turned));
    return turned;
  }

  uint32_t result(int id, bool channels_last) { return known_[{id, channels_last}] = add(describe(id, channels_last)); }

  uint32_t floats(int id, bool channels_last = false) {
    require(is_floating(value(id).dtype));
    return operand_of(id, channels_last);
  }

  // Gives int8 codes the scale of the call that quantizes or dequantizes them, which must be their only one.
  void set_grid(int id, const Node& call) {
    for (const bool channels_last : {false, true}) {
      if (!known_.contains({id, channels_last})) continue;
      Operand& operand = operands_[known_[{id, channels_last}]];
      const std::vector<float> scales = {static_cast<float>(real_at(call, 1))};
      require(operand.scales.empty() || (operand.scales == scales && operand.zero_point == call.integer(2)));
      operand.scales = scales;
      operand.zero_point = static_cast<int>(call.integer(2));
    }
  }

  template <class Table>
  void step(NodeKind kind, flatbuffers::Offset<Table> table) {
    steps_.push_back({kind, table.Union()});
  }

  // Puts a filter's channels last. `operand` has its datatype and scales.
  uint32_t add_filter(const Node& layer, int id, Operand operand, wick_dtype dtype) {
    require(is_constant(id));
    const Array& stored = value(id).data->front();
    operand.dims.assign(stored.sizes.begin(), stored.sizes.end());
    if (verb_of(layer) == "linear") return add_constant(operand, dtype, stored.elements);
    require(stored.sizes.size() == 4 && (layer.integer(6) == 0 || layer.integer(8) == 1));
    const bool is_inputs_first = layer.integer(6) != 0 || is_depthwise(layer);
    const std::array<int, 4> order = is_inputs_first ? std::array{1, 2, 3, 0} : kChannelsLast;
    std::vector<double> elements(stored.elements.size());
    for (size_t to = 0; to < elements.size(); ++to) {
      int64_t at[4];
      for (int64_t d = 3, rest = static_cast<int64_t>(to); d >= 0; rest /= stored.sizes[order[d--]])
        at[order[d]] = rest % stored.sizes[order[d]];
      elements[to] =
          stored.elements[((at[0] * stored.sizes[1] + at[1]) * stored.sizes[2] + at[2]) * stored.sizes[3] + at[3]];
    }
    for (int d = 0; d < 4; ++d) operand.dims[d] = stored.sizes[order[d]];
    operand.channel_dim = is_depthwise(layer) ? 3 : 0;
    return add_constant(operand, dtype, elements);
  }

  bool is_depthwise(const Node& layer) const { return layer.integer(6) == 0 && value(layer.tensor(1)).sizes[1] == 1; }

  // With `scales`, it is rounded to int32.
  uint32_t add_bias(const Node& layer, wick_dtype dtype, const std::vector<float>& scales = {}) {
    if (!layer.has(2)) return kNoValue;
    require(is_constant(layer.tensor(2)));
    std::vector<double> elements = value(layer.tensor(2)).data->front().elements;
    Operand operand{dtype == WICK_FLOAT16 ? Datatype::Float16 : Datatype::Float32,
                    {static_cast<uint32_t>(elements.size())}};
    if (!scales.empty()) {
      operand.datatype = scales.size() == 1 ? Datatype::Int32 : Datatype::ChannelInt32;
      operand.scales = scales;
      for (size_t i = 0; i < elements.size(); ++i) elements[i] = std::round(elements[i] / scales[i % scales.size()]);
    }
    return add_constant(operand, dtype, elements);
  }

  void add_layer(const Node& layer, uint32_t input, uint32_t filter, uint32_t bias, uint32_t output) {
    if (verb_of(layer) == "linear")
      return step(NodeKind::Linear, fb::CreateLinear(builder_, input, filter, bias, output));
    const auto at = [&](int argument, int dim) { return static_cast<uint32_t>(layer.integer(argument, dim)); };
    require(at(7, 0) < at(3, 0) && at(7, 1) < at(3, 1));
    const Dims& dims = operands_[filter].dims;
    step(layer.integer(6) != 0 ? NodeKind::Deconvolution
         : is_depthwise(layer) ? NodeKind::Depthwise
                               : NodeKind::Convolution,
         fb::CreateConvolution(builder_, at(4, 0), at(4, 1), at(4, 0), at(4, 1), dims[1], dims[2], at(3, 0), at(3, 1),
                               at(5, 0), at(5, 1), at(8, 0), at(7, 0), at(7, 1), input, filter, bias, output));
  }

  static bool is_layer(const Node* node) {
    return node != nullptr && (verb_of(*node) == "linear" || verb_of(*node) == "convolution");
  }

  uint32_t add_int8_filter(const Node& layer, const Node& dequantization, bool by_channel) {
    Operand operand{Datatype::Int8};
    if (is(dequantization, "dequantize_per_tensor.out")) {
      require(dequantization.integer(2) == 0 && !by_channel);
      operand.scales = {static_cast<float>(real_at(dequantization, 1))};
    } else {
      require(is(dequantization, "dequantize_per_channel.out") && is_constant(dequantization.tensor(1)));
      require(dequantization.integer(3) == (verb_of(layer) == "linear" ? 0 : layer.integer(6)));
      const std::vector<double>& scales = value(dequantization.tensor(1)).data->front().elements;
      operand = {.datatype = Datatype::ChannelInt8, .scales = {scales.begin(), scales.end()}};
    }
    return add_filter(layer, dequantization.tensor(0), operand, WICK_INT8);
  }

  // Takes the calls that the stock quantizer puts around a layer, and gives their number.
  size_t add_quantized_layer() {
    const bool is_dynamic = verb_of(*ahead(0)).starts_with("choose_qparams");
    const size_t lead = is_dynamic ? 2 : 0;
    const Node* layer = ahead(lead + 2);
    if (!is_layer(layer) || !verb_of(*ahead(lead)).starts_with("dequantize") || !feeds_only(*ahead(lead), layer) ||
        !feeds_only(*ahead(lead + 1), layer, 1))
      return 0;
    const bool is_image = verb_of(*layer) == "convolution";
    if (is_dynamic) {
      require(!is_image && feeds_only(*ahead(1), ahead(2)) && uses_of(ahead(0)->results[0]) == 2 &&
              uses_of(ahead(0)->results[1]) == 2);
      const uint32_t input = floats(ahead(0)->tensor(0));
      const uint32_t codes = add({Datatype::DynamicInt8, operands_[input].dims});
      step(NodeKind::Convert, fb::CreateOneInput(builder_, input, codes));
      add_layer(*layer, codes, add_int8_filter(*layer, *ahead(3), true), add_bias(*layer, WICK_FLOAT32),
                result(layer->results[0], false));
      return 5;
    }
    const auto bounds = feeds_only(*layer, ahead(3)) ? bounds_of(*ahead(3)) : std::nullopt;
    const size_t length = bounds ? 5 : 4;
    const Node* last = ahead(length - 1);
    if (!is(*ahead(0), "dequantize_per_tensor.out") || !feeds_only(*ahead(length - 2), last) ||
        !is(*last, "quantize_per_tensor.out"))
      return 0;
    const uint32_t input = operand_of(ahead(0)->tensor(0), is_image);
    set_grid(ahead(0)->tensor(0), *ahead(0));
    const uint32_t filter = add_int8_filter(*layer, *ahead(1), false);
    std::vector<float> scales = operands_[filter].scales;
    for (float& scale : scales) scale *= operands_[input].scales[0];
    add_layer(*layer, input, filter, add_bias(*layer, WICK_INT32, scales), result(last->results[0], is_image));
    set_grid(last->results[0], *last);
    steps_.back().bounds = bounds;
    return length;
  }

  // Gives the number of nodes that it took: a clamp may become the bounds of the one before.
  size_t add_node() {
    const Node& node = *ahead(0);
    require(node.name.find("::") != std::string::npos && !node.results.empty() && !node.operands().empty());
    require(!value(node.results[0]).sizes.empty() &&
            !std::ranges::all_of(node.operands(), [&](int id) { return is_constant(id); }));
    for (const Argument& argument : node.arguments)
      require(node.name == kView || std::ranges::none_of(argument.ints, &Size::varies));
    for (size_t i = 1; i < node.results.size(); ++i) require(uses_of(node.results[i]) == 0);
    const bool takes_bounds = (is_layer(&node) || node.name == "aten::add.out") && feeds_only(node, ahead(1));
    const auto bounds = takes_bounds ? bounds_of(*ahead(1)) : std::nullopt;
    const int out = ahead(bounds ? 1 : 0)->results[0];
    if (!add_elementwise(node, out) && !add_image_node(node, out)) add_row_major_node(node, out);
    if (bounds) steps_.back().bounds = bounds;
    return bounds ? 2 : 1;
  }

  bool add_elementwise(const Node& node, int out) {
    static const std::map<std::string, NodeKind> kUnary = {
        {"abs", NodeKind::Abs},   {"neg", NodeKind::Negate}, {"sigmoid", NodeKind::Sigmoid},
        {"tanh", NodeKind::Tanh}, {"sqrt", NodeKind::Sqrt},  {"rsqrt", NodeKind::Rsqrt},
        {"exp", NodeKind::Exp},   {"log", NodeKind::Log},    {"sin", NodeKind::Sin},
        {"cos", NodeKind::Cos},   {"gelu", NodeKind::Gelu},  {"hardswish", NodeKind::Hardswish}};
    static const std::map<std::string, NodeKind> kBinary = {
        {"add", NodeKind::Add},    {"sub", NodeKind::Subtract},    {"mul", NodeKind::Multiply},
        {"div", NodeKind::Divide}, {"maximum", NodeKind::Maximum}, {"minimum", NodeKind::Minimum}};
    const std::string verb = verb_of(node);
    const std::vector<int> operands = node.operands();
    const bool last = known_.contains({operands[0], true}) &&
                      std::ranges::all_of(operands, [&](int id) { return value(id).sizes.size() % 4 == 0; });
    const auto in = [&](int at) { return floats(node.tensor(at), last && !value(node.tensor(at)).sizes.empty()); };
    if (kUnary.contains(verb) || bounds_of(node)) {
      const bool is_approximate = verb == "gelu" && node.arguments[1].text == "tanh";
      step(bounds_of(node)  ? NodeKind::Clamp
           : is_approximate ? NodeKind::TanhGelu
                            : kUnary.at(verb),
           fb::CreateOneInput(builder_, in(0), result(out, last)));
      steps_.back().bounds = bounds_of(node);
    } else if (verb == "leaky_relu" || verb == "elu") {
      require(verb != "elu" || (real_at(node, 1) > 0 && real_at(node, 2) == 1 && real_at(node, 3) == 1));
      step(verb == "elu" ? NodeKind::Elu : NodeKind::LeakyRelu,
           fb::CreateWithParameter(builder_, real_at(node, 1), in(0), result(out, last)));
    } else if (kBinary.contains(verb)) {
      require(operands.size() == 2 && value(operands[0]).dtype == value(operands[1]).dtype);
      require(node.arguments.size() == 2 || real_at(node, 2) == 1);
      step(kBinary.at(verb), fb::CreateTwoInputs(builder_, in(0), in(1), result(out, last)));
    } else if (is(node, "quantize_per_tensor.out") || is(node, "dequantize_per_tensor.out")) {
      step(NodeKind::Convert, fb::CreateOneInput(builder_, operand_of(operands[0], last), result(out, last)));
      set_grid(is_floating(value(out).dtype) ? operands[0] : out, node);
    } else {
      return false;
    }
    return true;
  }

  bool add_image_node(const Node& node, int out) {
    const std::string verb = verb_of(node);
    const auto in = [&] { return floats(node.tensor(0), true); };
    const auto at = [&](int argument, int dim) { return static_cast<uint32_t>(node.integer(argument, dim)); };
    if (verb == "convolution") {
      add_layer(node, in(), add_filter(node, node.tensor(1), {Datatype::Float32}, WICK_FLOAT32),
                add_bias(node, WICK_FLOAT32), result(out, true));
    } else if (verb == "max_pool2d_with_indices" || verb == "avg_pool2d") {
      const bool is_max = verb != "avg_pool2d";
      require(!node.arguments[2].ints.empty() && node.integer(is_max ? 5 : 4) == 0);
      require(at(2, 0) <= at(1, 0) && at(2, 1) <= at(1, 1));
      require(is_max || (node.integer(5) == 0 && !node.has(6) && at(1, 0) * at(1, 1) > 1));
      step(is_max ? NodeKind::MaxPool : NodeKind::AveragePool,
           fb::CreatePool(builder_, at(3, 0), at(3, 1), at(3, 0), at(3, 1), at(1, 0), at(1, 1), at(2, 0), at(2, 1),
                          is_max ? at(4, 0) : 0, is_max ? at(4, 1) : 0, in(), result(out, true)));
    } else if (verb == "mean") {
      require(node.arguments[1].ints == Sizes{-1, -2} && node.integer(2) != 0);
      step(NodeKind::ImageMean, fb::CreateOneInput(builder_, in(), result(out, true), kKeepDimsFlag));
    } else if (verb == "upsample_bilinear2d") {
      require(!value(out).varies());
      step(NodeKind::Resize, fb::CreateResize(builder_, value(out).sizes[2].bound(), value(out).sizes[3].bound(), in(),
                                              result(out, true), node.integer(2) != 0 ? kAlignCornersFlag : 0));
    } else {
      return false;
    }
    return true;
  }

  void add_row_major_node(const Node& node, int out) {
    const std::string verb = verb_of(node);
    const Value& source = value(node.operands()[0]);
    const auto rank = std::ssize(source.sizes);
    const auto in = [&](int at = 0) { return floats(node.operands()[at]); };
    const auto dim_at = [&](int argument, int item = 0) {
      return static_cast<uint32_t>((node.integer(argument, item) + rank) % rank);
    };
    const uint32_t output = result(out, false);
    Dims dims = operands_[output].dims;
    if (verb == "linear") {
      const uint32_t filter = add_filter(node, node.tensor(1), describe(node.tensor(1), false), source.dtype);
      add_layer(node, in(), filter, add_bias(node, source.dtype), output);
    } else if (verb == "mm") {
      require(is_constant(node.tensor(1)));
      step(NodeKind::Linear, fb::CreateLinear(builder_, in(), in(1), kNoValue, output, kTransposedFlag));
    } else if (verb == "bmm") {
      step(NodeKind::Product, fb::CreateProduct(builder_, in(), in(1), output));
    } else if (verb == "_softmax") {
      require(dim_at(1) == rank - 1);
      step(NodeKind::Softmax, fb::CreateOneInput(builder_, in(), output));
    } else if (verb == "permute_copy") {
      for (int d = 0; d < rank; ++d) dims[d] = dim_at(1, d);
      step(NodeKind::Transpose, fb::CreateWithDimsDirect(builder_, &dims, in(), output));
    } else if (verb == "view_copy" || verb == "unsqueeze_copy") {
      for (size_t d = 0; d < dims.size(); ++d) dims[d] = value(out).sizes[d].varies() ? 0 : dims[d];
      require(std::ranges::count(dims, 0U) <= 1);
      step(NodeKind::Reshape, fb::CreateWithDimsDirect(builder_, &dims, in(), output));
    } else if (verb == "slice_copy") {
      require(!source.varies() && node.integer(4) == 1);
      Dims offsets(rank);
      const int64_t start = node.has(2) ? node.integer(2) : 0;
      offsets[dim_at(1)] = std::max<int64_t>(start < 0 ? start + source.sizes[dim_at(1)].bound() : start, 0);
      step(NodeKind::Slice, fb::CreateSliceDirect(builder_, &offsets, &dims, in(), output));
    } else if (verb == "constant_pad_nd") {
      Dims ends[2] = {Dims(rank), Dims(rank)};
      for (int i = 0; i < std::ssize(node.arguments[1].ints); ++i) {
        require(node.integer(1, i) >= 0);
        ends[i % 2][rank - 1 - i / 2] = node.integer(1, i);
      }
      step(NodeKind::Pad, fb::CreatePadDirect(builder_, &ends[0], &ends[1], real_at(node, 2), in(), output));
    } else {
      const auto count = std::ssize(node.operands());
      require(verb == "cat" && count >= 2 && count <= 5);
      constexpr NodeKind kJoins[] = {NodeKind::Join2, NodeKind::Join3, NodeKind::Join4, NodeKind::Join5};
      const auto part = [&](int at) { return at < count ? in(at) : kNoValue; };
      step(kJoins[count - 2], fb::CreateJoin(builder_, dim_at(1), part(0), part(1), part(2), part(3), output, part(4)));
    }
  }

  flatbuffers::Offset<fb::Value> serialize(uint32_t id) {
    const Operand& operand = operands_[id];
    const auto plain = fb::CreatePlainDirect(builder_, operand.datatype, &operand.dims, operand.constant,
                                             operand.position, operand.flags, id);
    const auto quantized = [&](fb::Scheme scheme, auto table) {
      return fb::CreateValue(builder_, fb::ValueKind::Quantized,
                             fb::CreateQuantized(builder_, plain, scheme, table.Union()).Union());
    };
    if (operand.datatype == Datatype::DynamicInt8) return quantized(fb::Scheme::PerRow, fb::CreatePerRow(builder_, 1));
    if (operand.scales.empty()) return fb::CreateValue(builder_, fb::ValueKind::Plain, plain.Union());
    if (operand.datatype == Datatype::Int8 || operand.datatype == Datatype::Int32) {
      return quantized(fb::Scheme::PerTensor, fb::CreatePerTensor(builder_, operand.scales[0], operand.zero_point));
    }
    return quantized(fb::Scheme::PerChannel,
                     fb::CreatePerChannelDirect(builder_, &operand.scales, operand.channel_dim));
  }

  // As a bare flatbuffer, with its constants inside.
  std::string serialize() {
    std::vector<flatbuffers::Offset<fb::Node>> nodes;
    std::vector<flatbuffers::Offset<fb::Value>> values;
    std::vector<flatbuffers::Offset<fb::InlineConstant>> constants;
    for (const auto& [kind, table, bounds] : steps_) {
      const auto limits = bounds ? fb::CreateBounds(builder_, bounds->first, bounds->second) : 0;
      nodes.push_back(fb::CreateNode(builder_, kind, table, limits));
    }
    while (values.size() < operands_.size()) values.push_back(serialize(values.size()));
    for (const std::string& bytes : constants_) {
      const auto stored = builder_.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
      constants.push_back(fb::CreateInlineConstant(builder_, stored));
    }
    builder_.Finish(fb::CreateRootDirect(builder_, &nodes, &values, &constants), "XN01");
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

  const Graph& graph_;
  size_t first_;
  size_t next_;
  Payload payload_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Operand> operands_;
  std::vector<Step> steps_;
  std::vector<std::string> constants_ = {""};  // No constant can be number 0.
  std::map<std::pair<int, bool>, uint32_t> known_;
};

}  // namespace

std::optional<Payload> partition(const Graph& graph, size_t first) {
  Partitioner trial(graph, first);
  try {
    trial.take(graph.nodes.size());
  } catch (const Unfit&) {
    if (trial.taken() == 0) return std::nullopt;
  }
  // Again, without what the trial added for the node that it could not take.
  Partitioner partitioner(graph, first);
  partitioner.take(trial.taken());
  return partitioner.finish();
}

}  // namespace wick::differential
