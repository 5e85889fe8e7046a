// What is handed to XNNPACK or taken back from it, against the graphs as written.
#include <random>

#include "backends/xnnpack/payload_generated.h"
#include "optimizer/tests/test_layers.h"
#include "test/support/skipping.h"

namespace wick::optimizer {
namespace {

namespace payload = xnnpack::payload;
using namespace layers;
using test::Array;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Not;
constexpr ScalarType kFloat = ScalarType::kFloat32;
constexpr ScalarType kInt8 = ScalarType::kInt8;

// Images leave a region with their channels last.
auto is_one_region() {
  return testing::AnyOf(ElementsAre("delegate"), ElementsAre("delegate", "aten::permute_copy.out"));
}

// As on processors where XNNPACK has the float convolutions and the int8 layers.
class HandOver : public testing::Test {
  test::Skipping skipping_{"pixels,open_quantized_regions,fuse_codes"};
};
using Winograd = HandOver;

Sizes image_like(const Operand* x, Index height, Index width) { return {x->bound(0), x->bound(1), height, width}; }

// Gives the node, whose second result is the indices.
Node* max_pool(Builder& b, Operand* x, bool rounds_up = false) {
  const Sizes sizes = image_like(x, (x->bound(2) + (rounds_up ? 1 : 0)) / 2, (x->bound(3) + (rounds_up ? 1 : 0)) / 2);
  return add_node(b.graph, "aten::max_pool2d_with_indices.out",
                  {x, Ints{2, 2}, Ints{}, Ints{0, 0}, Ints{1, 1}, rounds_up, b.graph.tensor(kFloat, sizes, x->dynamic),
                   b.graph.tensor(ScalarType::kInt64, sizes, x->dynamic)});
}

Operand* join(Builder& b, Operand* x, Operand* y, int dim) {
  Sizes sizes = x->bounds();
  sizes[dim] += y->bound(dim);
  return add(b.graph, "aten::cat.out",
             {b.graph.copy_of({.kind = Kind::kTensorList, .items = {x, y}}), int64_t{dim},
              b.graph.tensor(kFloat, sizes, x->dynamic)});
}

TEST_F(HandOver, ConvolutionsOfRandomShapesAgree) {
  std::mt19937 random(1);
  const auto up_to = [&](Index most) { return 1 + static_cast<Index>(random() % most); };
  for (int trial = 0; trial < 40; ++trial) {
    const Index groups = up_to(3);
    Layer c{groups * up_to(3), up_to(4), up_to(3), up_to(2) - 1, up_to(2), groups, up_to(3) == 1};
    c.output_padding = c.transposed ? up_to(c.stride) - 1 : 0;
    Sizes sizes = {up_to(2), groups * up_to(3), 7 + up_to(5)};
    if (up_to(3) > 1) sizes.push_back(7 + up_to(5));
    Built test([&](Builder& b) { return relu(b, batch_norm(b, convolve(b, b.given(sizes), c))); });
    EXPECT_THAT(test.operators(), Each(testing::AnyOf("delegate", "aten::permute_copy.out", "wick::alias"))) << trial;
    EXPECT_TRUE(test.agrees()) << trial;
  }
}

// One of the things that follow a convolution in real networks.
Operand* random_layer(Builder& b, Operand* x, Index choice) {
  const Index height = x->bound(2);
  const Index width = x->bound(3);
  switch (choice) {
    case 0:
      return b.sum(convolve(b, x, {.outputs = x->bound(1)}), x);
    case 1:
      return batch_norm(b, relu(b, x));
    case 2:
      return b.op("aten::mul.out",
                  {x, b.unary("aten::sigmoid.out",
                              b.op("aten::mean.out", {x, Ints{-1, 2}, true, std::nullopt}, image_like(x, 1, 1)))},
                  x->bounds());
    case 3:
      return max_pool(b, x, true)->out();
    case 4:
    case 5:
      return b.op("aten::avg_pool2d.out", {x, Ints{3, 3}, Ints{1, 1}, Ints{1, 1}, false, choice == 4, std::nullopt},
                  x->bounds());
    case 6:
      return b.op("aten::upsample_nearest2d.vec_out", {x, Ints{2 * height, 3 * width}, std::nullopt},
                  image_like(x, 2 * height, 3 * width));
    case 7:
      return b.op("aten::upsample_bilinear2d.vec_out", {x, Ints{5, 4}, height % 2 == 0, std::nullopt},
                  image_like(x, 5, 4));
    case 8:
      return join(b, b.weights(x->bounds()), x, static_cast<int>(height % 4));
    case 9:
      return b.permute(x, {0, 3, 1, 2});
    case 10:
      return b.op("aten::constant_pad_nd.out", {x, Ints{1, 0, 0, 2}, 0.5}, image_like(x, height + 2, width + 1));
    case 11:
      return convolve(
          b, b.op("aten::constant_pad_nd.out", {x, Ints{0, 1, 2, 0}, 0.0}, image_like(x, height + 2, width + 1)));
    case 12:
      return b.op("aten::slice_copy.Tensor_out", {x, int64_t{2}, int64_t{height / 2}, std::nullopt, int64_t{1}},
                  image_like(x, height - height / 2, width));
    case 13:
      return relu(b, b.view(x, image_like(x, width, height)));
    case 14:
      return b.op("aten::sub.out", {b.weights({x->bound(1), 1, width}), x, int64_t{1}}, x->bounds());
    default: {
      Operand* gate = b.op("aten::clamp.out", {b.sum(x, b.scalar(3)), int64_t{0}, int64_t{6}}, x->bounds());
      return b.op("aten::div.out", {b.op("aten::mul.out", {x, gate}, x->bounds()), b.scalar(6)}, x->bounds());
    }
  }
}

TEST_F(HandOver, RandomNetworksBecomeOneRegion) {
  for (uint32_t seed = 0; seed < 40; ++seed) {
    Built test([&](Builder& b) {
      std::mt19937 random(seed);
      Operand* x = convolve(b, b.given({1 + seed % 2, 3, 5, 6}));
      for (int layer = 0; layer < 3; ++layer) x = random_layer(b, x, static_cast<Index>(random() % 16));
      return x;
    });
    const std::vector<std::string> operators = test.operators();
    EXPECT_EQ(std::count(operators.begin(), operators.end(), "delegate"), 1) << seed;
    EXPECT_THAT(operators, Each(testing::AnyOf("delegate", "aten::permute_copy.out", "wick::alias"))) << seed;
    EXPECT_TRUE(test.agrees({}, 1e-3)) << seed;
  }
}

TEST_F(HandOver, AClassifierFollowsDynamicShapes) {
  Built test([](Builder& b) {
    Operand* x = b.given({7, 3, 12, 14}, true);
    b.vary(x, 0);
    x = max_pool(b, relu(b, convolve(b, x)))->out();
    x = b.view(b.op("aten::mean.out", {x, Ints{2, 3}, true, std::nullopt}, image_like(x, 1, 1)), {7, 4});
    return b.op("aten::addmm.out", {b.weights({5}), x, b.permute(b.weights({5, 4}), {1, 0}), int64_t{1}, int64_t{1}},
                {7, 5});
  });
  EXPECT_THAT(test.operators(), Not(Contains("aten::convolution.out")));
  for (const Sizes& sizes : {Sizes{7, 3, 12, 14}, {1, 3, 2, 2}, {4, 3, 11, 5}})
    EXPECT_TRUE(test.agrees({random_floats(sizes)}));
}

Operand* prelu(Builder& b, Operand* x, const Sizes& slopes, double threshold = 0) {
  Operand* is_kept = b.op("aten::gt.Scalar_out", {x, threshold}, x->bounds(), ScalarType::kBool);
  return b.op("aten::where.self_out", {is_kept, x, b.op("aten::mul.out", {b.weights(slopes), x}, x->bounds())},
              x->bounds());
}

TEST_F(HandOver, APreluJoinsTheConvolutionsAroundIt) {
  for (const Sizes& slopes : {Sizes{1, 4, 1, 1}, {1, 1, 1, 1}, {1, 1, 1, 4}}) {
    Built test([&](Builder& b) { return convolve(b, prelu(b, convolve(b, b.given({2, 3, 5, 4})), slopes)); });
    EXPECT_THAT(test.operators(), is_one_region());
    EXPECT_TRUE(test.agrees());
  }
}

TEST_F(HandOver, WhatIsAlmostAPreluIsLeft) {
  Built test([](Builder& b) { return prelu(b, convolve(b, b.given({2, 3, 5, 4})), {1, 4, 1, 1}, 0.5); });
  EXPECT_THAT(test.operators(), Contains("wick::elementwise"));
  EXPECT_TRUE(test.agrees());
}

TEST_F(HandOver, ASignalFollowsItsLength) {
  for (const Index batch : {1, 3}) {
    Built test([&](Builder& b) {
      return convolve(b, relu(b, convolve(b, b.given({batch, 4, 30}, true), {.groups = 4})));
    });
    EXPECT_THAT(test.operators(), Not(Contains("wick::convolution")));
    for (const Index length : {30, 1, 17}) EXPECT_TRUE(test.agrees({random_floats({length % batch + 1, 4, length})}));
  }
}

TEST_F(HandOver, ChannelsLastTensorsNeedNoPermutation) {
  Built test([](Builder& b) {
    Operand* x = b.given({2, 3, 5, 6});
    Operand* y = convolve(b, x);
    x->dim_order = y->dim_order = {0, 2, 3, 1};
    return y;
  });
  EXPECT_THAT(test.operators(), ElementsAre("delegate"));
  EXPECT_TRUE(test.agrees({random_floats({2, 3, 5, 6}).as(kFloat, {0, 2, 3, 1})}));
}

TEST_F(HandOver, ASkipConnectionPassesAnOperatorThatStays) {
  Built test([](Builder& b) {
    Operand* x = convolve(b, b.given({1, 3, 5, 6}));
    return convolve(b, join(b, x, b.unary("aten::cos.out", convolve(b, x)), 1));
  });
  EXPECT_THAT(test.operators(), Contains("delegate").Times(2));
  EXPECT_TRUE(test.agrees());
}

TEST_F(HandOver, SumsAlongATransformerAreLeftToItsLinearLayers) {
  Built test([](Builder& b) {
    Operand* x = b.permute(convolve(b, b.given({1, 3, 9})), {0, 2, 1});
    return b.sum(x, b.op("aten::linear.out", {b.unary("aten::cos.out", x), b.weights({4, 4}), nullptr}, x->bounds()));
  });
  EXPECT_EQ(test.operators().back(), "wick::linear");
  EXPECT_TRUE(test.agrees());
}

TEST_F(HandOver, NearMissesStay) {
  const auto expect_to_stay = [](const char* name, const std::function<Operand*(Builder&, Operand*)>& build) {
    Built test([&](Builder& b) { return build(b, convolve(b, b.given({1, 3, 5, 7}))); });
    EXPECT_THAT(test.operators(), Contains(name));
    EXPECT_TRUE(test.agrees()) << name;
  };
  expect_to_stay("wick::convolution", [](Builder& b, Operand* x) { return convolve(b, x, {}, b.given({4, 4, 3, 3})); });
  expect_to_stay("wick::convolution", [](Builder& b, Operand* x) {
    return convolve(b, x, {.dilation = 2, .transposed = true, .output_padding = 1});
  });
  expect_to_stay("aten::max_pool2d_with_indices.out",
                 [](Builder& b, Operand* x) { return max_pool(b, x)->outputs[1]; });
  expect_to_stay("wick::pool", [](Builder& b, Operand* x) {
    return b.op("aten::avg_pool2d.out", {x, Ints{2, 2}, Ints{2, 2}, Ints{0, 0}, true, true, std::nullopt},
                image_like(x, 3, 4));
  });
  expect_to_stay("aten::upsample_nearest2d.vec_out", [](Builder& b, Operand* x) {
    return b.op("aten::upsample_nearest2d.vec_out", {x, Ints{7, 14}, std::nullopt}, image_like(x, 7, 14));
  });
}

TEST_F(HandOver, ResizesVaryingImagesToAFixedSize) {
  for (const bool is_bilinear : {false, true}) {
    Built test([&](Builder& b) {
      Operand* x = convolve(b, b.given({2, 3, 4, 4}, true));
      const Sizes shape = image_like(x, 8, 8);
      return is_bilinear ? b.op("aten::upsample_bilinear2d.vec_out", {x, Ints{8, 8}, false, std::nullopt}, shape)
                         : b.op("aten::upsample_nearest2d.vec_out", {x, Ints{8, 8}, std::nullopt}, shape);
    });
    for (const Sizes& sizes : {Sizes{2, 3, 4, 4}, Sizes{2, 3, 2, 4}, Sizes{1, 3, 4, 3}})
      EXPECT_TRUE(test.agrees({random_floats(sizes)})) << is_bilinear << testing::PrintToString(sizes);
  }
}

TEST_F(HandOver, ARefusalCostsOneLayer) {
  Built test([](Builder& b) {
    Operand* x = convolve(b, b.given({1, 3, 5, 7}));
    return convolve(b, convolve(b, x, {}, b.given({4, 4, 3, 3})));
  });
  EXPECT_THAT(test.engines(),
              testing::UnorderedElementsAre("convolution: xnnpack", "convolution: cpu", "convolution: xnnpack"));
  EXPECT_TRUE(test.agrees());
}

TEST_F(HandOver, AConvolutionMayReadStateBeforeItsUpdate) {
  Built test([](Builder& b) {
    Operand* memory = state(b.graph, kFloat, {1, 4, 5, 7});
    Operand* next = b.unary("aten::tanh.out", b.sum(convolve(b, memory), b.given(memory->bounds())));
    add(b.graph, "aten::copy_", {memory, next, false});
    return next;
  });
  EXPECT_THAT(test.engines(), ElementsAre("convolution: xnnpack"));
  for (int call = 0; call < 3; ++call) EXPECT_TRUE(test.agrees());
}

TEST_F(HandOver, APoolOfOnePixelJoinsItsConvolution) {
  Built test([](Builder& b) {
    const Sizes sizes = {1, 4, 3, 4};
    return add(b.graph, "aten::max_pool2d_with_indices.out",
               {convolve(b, b.given({1, 3, 5, 7})), Ints{1, 1}, Ints{2, 2}, Ints{0, 0}, Ints{1, 1}, false,
                b.graph.tensor(kFloat, sizes), b.graph.tensor(ScalarType::kInt64, sizes)});
  });
  EXPECT_THAT(test.operators(), is_one_region());
  EXPECT_TRUE(test.agrees());
}

TEST_F(HandOver, ABatchNormIsNotFoldedIntoAResultThatIsUsedElsewhere) {
  Built test([](Builder& b) {
    Operand* x = convolve(b, b.given({1, 3, 5, 6}));
    return b.sum(batch_norm(b, x), x);
  });
  EXPECT_THAT(test.operators(), is_one_region());
  EXPECT_TRUE(test.agrees());
}

TEST_F(Winograd, TakesLargeLayersWithTheirResidualAndClamp) {
  Built test([](Builder& b) {
    Operand* x = convolve(b, b.given({1, 2, 22, 19}), {.outputs = 32});
    return relu(b, b.sum(x, batch_norm(b, convolve(b, x, {.outputs = 32}))));
  });
  EXPECT_THAT(test.operators(), ElementsAre("delegate", "wick::winograd", "aten::permute_copy.out"));
  EXPECT_TRUE(test.agrees({}, 1e-3));
}

TEST_F(Winograd, FollowsDynamicShapes) {
  Built test([](Builder& b) { return convolve(b, b.given({2, 32, 16, 16}, true), {.outputs = 32, .padding = 0}); });
  EXPECT_THAT(test.operators(), Contains("wick::winograd"));
  for (const Sizes& sizes : {Sizes{2, 32, 16, 9}, {1, 32, 3, 3}})
    EXPECT_TRUE(test.agrees({random_floats(sizes)}, 1e-3));
}

TEST_F(Winograd, LeavesOtherWindowsAlone) {
  for (const Layer c : {Layer{.stride = 2}, {.dilation = 2}, {.taps = 5}, {.groups = 2}}) {
    Layer wide = c;
    wide.outputs = 64;
    Built test([&](Builder& b) { return convolve(b, b.given({1, 64, 32, 32}), wide); });
    EXPECT_THAT(test.operators(), is_one_region());
  }
}

Operand* dequantize(Builder& b, Operand* codes, double scale, int64_t zero_point = 0) {
  return b.op("quantized_decomposed::dequantize_per_tensor.out",
              {codes, scale, zero_point, int64_t{-128}, int64_t{127}, kInt8, std::nullopt}, codes->bounds());
}

Operand* rounded(Builder& b, Operand* x, double scale, int64_t zero_point, int64_t highest = 127) {
  Operand* codes = b.op("quantized_decomposed::quantize_per_tensor.out",
                        {x, scale, zero_point, int64_t{-128}, highest, kInt8}, x->bounds(), kInt8);
  return dequantize(b, codes, scale, zero_point);
}

Operand* int8_weights(Builder& b, const Sizes& sizes, int64_t zero_point = 0) {
  return dequantize(b, constant(b.graph, Array::random(kInt8, sizes, 1)), 1.0 / 64, zero_point);
}

TEST_F(HandOver, AMaximumOfPaddingAloneIsNoCode) {
  Built test([](Builder& b) {
    const Sizes sizes = {1, 4, 1, 7};
    return add(b.graph, "aten::max_pool2d_with_indices.out",
               {rounded(b, convolve(b, b.given({1, 3, 1, 7})), 0.05, 0), Ints{2, 1}, Ints{1, 1}, Ints{1, 0}, Ints{2, 1},
                false, b.graph.tensor(kFloat, sizes), b.graph.tensor(ScalarType::kInt64, sizes)});
  });
  EXPECT_THAT(test.operators(), is_one_region());
  EXPECT_TRUE(test.agrees());
}

TEST_F(HandOver, QuantizedNetworksAreWithinACodeOrTwo) {
  for (const int64_t filter_zero_point : {0, 3}) {
    Built test([&](Builder& b) {
      Operand* x = rounded(b, b.given({2, 4, 6, 5}), 1.0 / 128, 3);
      Operand* y = rounded(b, relu(b, convolve(b, x, {}, int8_weights(b, {4, 4, 3, 3}, filter_zero_point))), 1.0 / 128,
                           -128, 20);
      y = rounded(b, b.sum(x, y), 1.0 / 64, -30);
      return rounded(b, max_pool(b, y)->out(), 1.0 / 64, -30);
    });
    EXPECT_THAT(test.operators(), is_one_region());
    EXPECT_TRUE(test.agrees({}, 1.01 / 64));
  }
}

TEST_F(HandOver, LinearLayersKeepTheirInt8Weights) {
  for (const bool rounds_rows : {false, true}) {
    Built test([&](Builder& b) {
      Operand* x = b.given({2, 3, 16});
      if (rounds_rows) {
        const Node* choice = add_node(
            b.graph, "quantized_decomposed::choose_qparams_per_token_asymmetric.out",
            {x, kInt8, b.graph.tensor(ScalarType::kFloat64, {2, 3, 1}), b.graph.tensor(ScalarType::kInt64, {2, 3, 1})});
        std::vector<Argument> arguments = {x,    choice->outputs[0], choice->outputs[1], int64_t{-128}, int64_t{127},
                                           kInt8};
        arguments[0] = b.op("quantized_decomposed::quantize_per_token.out", arguments, x->bounds(), kInt8);
        arguments.emplace_back(kFloat);
        x = b.op("quantized_decomposed::dequantize_per_token.out", arguments, x->bounds());
      }
      return b.op("aten::mm.out", {b.view(x, {6, 16}), int8_weights(b, {16, 5})}, {6, 5});
    });
    EXPECT_THAT(test.operators(), ElementsAre("delegate"));
    EXPECT_TRUE(test.agrees());
  }
}

// A payload from two inputs to one output: softmax(linear(first, second)), then perhaps rounded to int8 and back.
std::vector<uint8_t> payload_of(payload::Datatype datatype, bool rounds) {
  using payload::NodeKind;
  flatbuffers::FlatBufferBuilder b;
  const std::vector<uint32_t> dims = {1, 1};
  const auto plain = [&](payload::Datatype type, uint32_t id, uint32_t flags = 0) {
    return payload::CreatePlainDirect(b, type, &dims, 0, id, flags, id);
  };
  const auto value = [&](uint32_t id, uint32_t flags = 0) {
    return payload::CreateValue(b, payload::ValueKind::Plain, plain(datatype, id, flags).Union());
  };
  const auto codes = payload::CreateQuantized(b, plain(payload::Datatype::Int8, 5), payload::Scheme::PerTensor,
                                              payload::CreatePerTensor(b, 0.125F, 0).Union());
  const std::vector values = {value(0, 1), value(1, 1),
                              value(2, 2), value(3),
                              value(4),    payload::CreateValue(b, payload::ValueKind::Quantized, codes.Union())};
  const auto node = [&](NodeKind kind, uint32_t input, uint32_t output) {
    return payload::CreateNode(b, kind, payload::CreateOneInput(b, input, output).Union());
  };
  std::vector nodes = {payload::CreateNode(b, NodeKind::Linear, payload::CreateLinear(b, 0, 1, ~0U, 3).Union()),
                       node(NodeKind::Softmax, 3, rounds ? 4 : 2)};
  if (rounds) nodes.insert(nodes.end(), {node(NodeKind::Convert, 4, 5), node(NodeKind::Convert, 5, 2)});
  b.Finish(payload::CreateRootDirect(b, &nodes, &values), "XN01");
  return {b.GetBufferPointer(), b.GetBufferPointer() + b.GetSize()};
}

Differential delegated(const std::vector<uint8_t>& payload, ScalarType dtype,
                       const std::vector<uint8_t>& order = {0, 1}) {
  return Differential([&](Graph& graph) {
    const bool is_row_major = order[0] == 0;
    Operand* out = graph.tensor(dtype, is_row_major ? Sizes{6, 5} : Sizes{5, 6}, true);
    out->dim_order = order;
    graph.insert_delegate(nullptr, {"XnnpackBackend", std::as_bytes(std::span(payload))}, nullptr,
                          {input(graph, dtype, {6, 4}, true), input(graph, dtype, {5, 4})}, {out});
    output(graph, out);
  });
}

TEST(OpenDelegates, FloatNodesBecomeOperators) {
  const std::vector<uint8_t> payload = payload_of(payload::Datatype::Float32, false);
  for (const std::vector<uint8_t>& order : {std::vector<uint8_t>{0, 1}, {1, 0}}) {
    Differential test = delegated(payload, kFloat, order);
    EXPECT_THAT(test.operators(), testing::AllOf(Contains("wick::linear"), Not(Contains("delegate"))));
    for (const Index rows : {6, 2}) EXPECT_TRUE(test.agrees({random_floats({rows, 4})}));
  }
}

TEST_F(HandOver, QuantizedNodesOfAPayloadStay) {
  const std::vector<uint8_t> payload = payload_of(payload::Datatype::Float32, true);
  Differential test = delegated(payload, kFloat);
  EXPECT_THAT(test.operators(), ElementsAre("wick::linear", testing::_, "delegate"));
  EXPECT_TRUE(test.agrees());
}

TEST(OpenDelegates, SixteenBitPayloadsStayClosed) {
  const std::vector<uint8_t> payload = payload_of(payload::Datatype::BFloat16, false);
  Differential test = delegated(payload, ScalarType::kBFloat16);
  EXPECT_THAT(test.operators(), ElementsAre("delegate"));
  EXPECT_TRUE(test.agrees());
}

}  // namespace
}  // namespace wick::optimizer
