#include <cstring>
#include <functional>
#include <random>

#include "backends/xnnpack/payload_generated.h"
#include "backends/xnnpack/test_harness.h"

namespace wick::xnnpack {
namespace {

using payload::Datatype;
using payload::NodeKind;
using test::Array;
using testing::ElementsAre;
using testing::HasSubstr;
using Sizes = std::vector<uint32_t>;

constexpr float kFilter[] = {1, 2, 3, -1, -1, -1};
constexpr float kBias[] = {0.5, 0};

// The payload of out = transpose(max(linear(in), -5)), with all that a test may spoil.
struct Recipe final : NamedData {
  enum class Constants { kNamed, kAfterHeader, kInline };

  Status find(std::string_view key, ConstBytes& bytes, Diagnostic& error) const override {
    WICK_REQUIRE(error, key == "filter" || key == "bias", kNotFound, "no data is named {}", key);
    bytes =
        key == "bias" ? std::as_bytes(std::span<const float>(kBias)) : std::as_bytes(std::span<const float>(kFilter));
    return Status::kOk;
  }

  DelegateSpec build() {
    flatbuffers::FlatBufferBuilder b;
    const auto value = [&](const Sizes& dims, uint32_t id, uint32_t constant, uint32_t flags = 0,
                           uint32_t position = 0) {
      const auto plain = payload::CreatePlainDirect(b, id == 11 ? filter_type : Datatype::Float32, &dims, constant,
                                                    position, flags, id);
      return payload::CreateValue(b, payload::ValueKind::Plain, plain.Union());
    };
    const std::vector values = {value(input_dims, 10, 0, 1, input_position), value(filter_dims, 11, filter_constant),
                                value(bias_dims, 12, 2), value({4, 2}, middle_id, 0),
                                value({2, 4}, 14, 0, 2, output_position)};
    std::vector nodes = {
        payload::CreateNode(b, NodeKind::Linear, payload::CreateLinear(b, 10, filter_id, 12, 13, linear_flags).Union(),
                            payload::CreateBounds(b, min, 100)),
        payload::CreateNode(b, last_kind, payload::CreateWithDimsDirect(b, &permutation, 13, last_output).Union())};
    if (reversed) std::swap(nodes[0], nodes[1]);

    std::vector<uint8_t> data(sizeof(kFilter) + sizeof(kBias));
    std::memcpy(data.data(), kFilter, sizeof(kFilter));
    std::memcpy(data.data() + sizeof(kFilter), kBias, sizeof(kBias));
    const std::vector<uint8_t> bias(data.begin() + sizeof(kFilter), data.end());
    const bool named = constants == Constants::kNamed;
    const std::vector ranges = {payload::CreateConstant(b),
                                payload::CreateConstantDirect(b, 0, sizeof(kFilter), named ? filter_key : nullptr),
                                payload::CreateConstantDirect(b, bias_offset, sizeof(kBias), named ? "bias" : nullptr)};
    const std::vector buffers = {payload::CreateInlineConstant(b), payload::CreateInlineConstantDirect(b, &data),
                                 payload::CreateInlineConstantDirect(b, &bias)};
    const bool has_header = constants != Constants::kInline;
    b.Finish(
        payload::CreateRootDirect(b, &nodes, &values, has_header ? nullptr : &buffers, has_header ? &ranges : nullptr),
        identifier);

    bytes.assign(b.GetBufferPointer(), b.GetBufferPointer() + b.GetSize());
    if (has_header) {
      const uint32_t fields[] = {32, b.GetSize(), 32 + b.GetSize(), static_cast<uint32_t>(data.size())};
      bytes.insert(bytes.begin(), 32, 0);
      std::memcpy(&bytes[4], "XH00\x1e", 5);
      std::memcpy(&bytes[10], fields, sizeof(fields));
      bytes.insert(bytes.end(), data.begin(), data.end());
    }
    return {"XnnpackBackend", std::as_bytes(std::span(bytes)), this};
  }

  Constants constants = Constants::kNamed;
  const char* identifier = "XN01";
  const char* filter_key = "filter";
  Datatype filter_type = Datatype::Float32;
  NodeKind last_kind = NodeKind::Transpose;
  Sizes input_dims = {4, 3}, filter_dims = {2, 3}, bias_dims = {2}, permutation = {1, 0};
  uint32_t input_position = 0, output_position = 1, filter_constant = 1, filter_id = 11, middle_id = 13,
           last_output = 14;
  uint32_t linear_flags = 0;
  uint64_t bias_offset = sizeof(kFilter);
  float min = -5;
  bool reversed = false;
  std::vector<uint8_t> bytes;
};

TEST(Payload, RunsWithConstantsInEachPlaceAndFollowsShapes) {
  for (const auto constants :
       {Recipe::Constants::kNamed, Recipe::Constants::kAfterHeader, Recipe::Constants::kInline}) {
    Recipe recipe;
    recipe.constants = constants;
    if (constants == Recipe::Constants::kInline) recipe.identifier = "XN00";
    const DelegateSpec spec = recipe.build();
    Harness harness;
    Index inputs = 0;
    Diagnostic ignored;
    ASSERT_EQ(harness.backend.count_inputs(spec, inputs, ignored), Status::kOk);
    EXPECT_EQ(inputs, 1);
    ASSERT_EQ(harness.load(spec), "");
    const Array out = Array::dynamic(ScalarType::kFloat32, {2, 4});
    ASSERT_EQ(harness.run({Array::of<float>({1, 3}, {1, 1, 1}), out}), "");
    EXPECT_THAT(out.values<float>(), ElementsAre(6.5, -3));
    ASSERT_EQ(harness.run({Array::of<float>({2, 3}, {1, 0, 0, 3, 3, 3}), out}), "");
    EXPECT_THAT(out.values<float>(), ElementsAre(1.5, 18.5, -1, -5));
    ASSERT_EQ(harness.run({Array(ScalarType::kFloat32, {0, 3}), out}), "");
    EXPECT_THAT(out.sizes(), ElementsAre(2, 0));
  }
}

TEST(Payload, RefusesEachFaultByName) {
  const std::pair<std::function<void(Recipe&)>, const char*> faults[] = {
      {[](Recipe& r) { r.identifier = "ET12"; }, "not an XNNPACK graph"},
      {[](Recipe& r) { r.identifier = "XN02"; }, "newer than XN01"},
      {[](Recipe& r) { r.filter_key = "lost"; }, "value 1: no data is named lost"},
      {[](Recipe& r) { r.filter_constant = 9; }, "no constant 9"},
      {[](Recipe& r) { r.constants = Recipe::Constants::kAfterHeader, r.bias_offset = ~uint64_t{3}; },
       "there are only 32"},
      {[](Recipe& r) { r.filter_type = Datatype::PackedInt8; }, "datatype 11"},
      {[](Recipe& r) { r.filter_type = Datatype::ChannelInt8; }, "quantization scheme 0"},
      {[](Recipe& r) {
         r.filter_dims = {2, 4};
       },
       "float32 [2, 4] needs 32 bytes, but has 24"},
      {[](Recipe& r) {
         r.filter_dims = {1 << 16, 1 << 16};
       },
       "too large"},
      {[](Recipe& r) { r.filter_dims = {6}; }, "its filter is [6]"},
      {[](Recipe& r) { r.bias_dims = {1}; }, "its bias is [1], for 2 channels"},
      {[](Recipe& r) { r.input_dims = Sizes(7, 1); }, "7 dimensions"},
      {[](Recipe& r) { r.filter_id = 99; }, "node 0: no value has the id 99"},
      {[](Recipe& r) { r.middle_id = 10; }, "its id 10 is taken"},
      {[](Recipe& r) { r.reversed = true; }, "before it is written"},
      {[](Recipe& r) { r.last_output = 12; }, "already set"},
      {[](Recipe& r) {
         r.permutation = {1, 1};
       },
       "node 1 (transpose)"},
      {[](Recipe& r) { r.last_kind = NodeKind::Attention; }, "number 36"},
      {[](Recipe& r) { r.linear_flags = 4; }, "its flags, 4,"},
      {[](Recipe& r) { r.min = 101; }, "its bounds"},
      {[](Recipe& r) { r.output_position = 0; }, "two values are argument 0"},
      {[](Recipe& r) { r.input_position = 2; }, "follows an output"},
  };
  for (const auto& [spoil, message] : faults) {
    Recipe recipe;
    spoil(recipe);
    EXPECT_THAT(Harness().load(recipe.build()), HasSubstr(message));
  }
}

TEST(Payload, RefusesWrongArgumentsAndStaysUsable) {
  Recipe recipe;
  Harness harness;
  ASSERT_EQ(harness.load(recipe.build()), "");
  const Array in = Array::of<float>({1, 3}, {1, 1, 1});
  const Array out(ScalarType::kFloat32, {2, 1});
  EXPECT_THAT(harness.run({in}), HasSubstr("argument 1 of 1"));
  EXPECT_THAT(harness.run_values({Value(Scalar(3)), Value(out.tensor())}), HasSubstr("should be a tensor"));
  EXPECT_THAT(harness.run({in.as(ScalarType::kInt32), out}), HasSubstr("but is int32 [1, 3]"));
  EXPECT_THAT(harness.run({Array(ScalarType::kFloat32, {3}), out}), HasSubstr("rank 2"));
  EXPECT_THAT(harness.run({Array(ScalarType::kFloat32, {1, 2}), out}), HasSubstr("[1, 2] and [2, 3]"));
  EXPECT_THAT(harness.run({Array(ScalarType::kFloat32, {2, 3}), out}), HasSubstr("the file plans [2, 1]"));
  Index storage[4];
  Tensor constant(out.tensor().layout(), out.tensor().data(), false, storage);
  EXPECT_THAT(harness.run_values({Value(in.tensor()), Value(constant)}), HasSubstr("read-only"));
  ASSERT_EQ(harness.run({in, out}), "");
  EXPECT_THAT(out.values<float>(), ElementsAre(6.5, -3));
}

TEST(Payload, SurvivesTruncationAndRandomDamage) {
  Recipe recipe;
  recipe.constants = Recipe::Constants::kAfterHeader;
  DelegateSpec spec = recipe.build();
  const ConstBytes whole = spec.payload;
  for (size_t size = 0; size < whole.size(); ++size) {
    spec.payload = whole.first(size);
    EXPECT_NE(Harness().load(spec), "") << size;
  }
  std::mt19937 random(1);
  int ran = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    spec = recipe.build();
    recipe.bytes[random() % recipe.bytes.size()] = static_cast<uint8_t>(trial % 2 == 0 ? random() : random() % 50);
    Harness harness;
    if (!harness.load(spec).empty()) continue;
    ran += harness.run({Array::random(ScalarType::kFloat32, {4, 3}, 1), Array(ScalarType::kFloat32, {2, 4})}).empty();
  }
  EXPECT_GT(ran, 100);
  EXPECT_LT(ran, 2000);
}

}  // namespace
}  // namespace wick::xnnpack
