// Inputs and outputs by name, metadata and the seed. The model of named.pte is Named, in the Python test_names.py.
#include <gmock/gmock.h>

#include "test/api/support.h"

namespace wick::test {
namespace {

using testing::ElementsAre;
using testing::Key;
using testing::StartsWith;

constexpr const char* kNamed = "test/api/testdata/named.pte";
constexpr float kX[] = {1, 2};
constexpr float kTotal[] = {10, 20};
constexpr float kGain[] = {3, 4};

Input pair_of(const float* elements) { return {elements, {2}}; }

std::vector<std::string> names_in(const Result<std::vector<Output>>& values) {
  std::vector<std::string> names;
  for (const Output& value : *values) names.push_back(value.name());
  return names;
}

TEST(Names, AreTheModelsOwnOrElsePositions) {
  const Module named(kNamed);
  EXPECT_THAT(names_in(named.describe_inputs()), ElementsAre("x", "state.total", "bias", "gain"));
  EXPECT_THAT(names_in(named.describe_outputs()),
              ElementsAre("state.total", "y", "more.0.low", "more.0.high", "more.1"));
  EXPECT_EQ(wick_method_input_name(*named.method(), 4), nullptr);
  EXPECT_EQ(wick_method_output_name(nullptr, 0), nullptr);

  const Module stock("test/api/testdata/nested.pte");
  EXPECT_THAT(names_in(stock.describe_inputs()),
              ElementsAre("0", "1.left", "1.right.0", "1.right.1.7", "shift", "scale"));
  EXPECT_THAT(names_in(stock.describe_outputs()), ElementsAre("0"));
}

TEST(Names, OrderACallsInputs) {
  Module module(kNamed);
  const auto outputs =
      module.run_named({{"gain", pair_of(kGain)}, {"x", pair_of(kX)}, {"state.total", pair_of(kTotal)}});
  ASSERT_EQ(outcome(outputs), "WICK_OK");
  EXPECT_THAT(outputs->at("y").to_vector<float>(), ElementsAre(3, 8));
  EXPECT_THAT(outputs->at("state.total").to_vector<float>(), ElementsAre(11, 22));
}

TEST(Names, ThatDoNotFitAreRefused) {
  Module module(kNamed);
  const Input x = pair_of(kX);
  EXPECT_EQ(outcome(module.run_named({{"z", x}})),
            "WICK_INVALID_INPUT: forward: no input is called 'z'; it takes: x state.total bias gain");
  EXPECT_THAT(outcome(module.run_named({{"x", x}, {"x", x}})),
              StartsWith("WICK_INVALID_INPUT: forward: got two values for 'x'"));
  EXPECT_THAT(outcome(module.run_named({{"x", x}, {"gain", x}})),
              StartsWith("WICK_INVALID_INPUT: forward: got no value for 'state.total'"));
  const wick_value value = x.raw();
  const char* const no_name = nullptr;
  EXPECT_EQ(wick_method_run_named(*module.method(), nullptr, &value, 1, nullptr), WICK_INVALID_INPUT);
  EXPECT_EQ(wick_method_run_named(*module.method(), &no_name, &value, 1, nullptr), WICK_INVALID_INPUT);
}

TEST(Metadata, IsWhatTheConstantMethodsReturn) {
  Module named(kNamed);
  const auto metadata = named.metadata();
  ASSERT_THAT(*metadata, ElementsAre(Key("labels"), Key("sample_rate"), Key("window")));
  EXPECT_THAT(metadata->at("sample_rate").at(0).to_vector<int64_t>(), ElementsAre(8000));
  EXPECT_EQ(metadata->at("labels").at(1).to_string(), "no");
  EXPECT_THAT(metadata->at("window").at(0).to_vector<float>(), ElementsAre(0.5, 1));

  EXPECT_THAT(*load(find_case("programs/methods/constant")).metadata(),
              ElementsAre(Key("get_bool"), Key("get_float"), Key("get_int"), Key("get_list"), Key("get_tensor")));
  EXPECT_THAT(outcome(Module("absent.pte").metadata()), StartsWith("WICK_IO_ERROR"));
  EXPECT_EQ(wick_program_method_is_metadata(nullptr, 0), 0);
}

TEST(Metadata, IsNotState) {
  MethodSketch reads_state;
  reads_state.outputs = {reads_state.tensor({2})};
  const std::string file = write_program({reads_state});
  const auto metadata = Module(source_of(file)).metadata();
  ASSERT_EQ(outcome(metadata), "WICK_OK");
  EXPECT_TRUE(metadata->empty());
}

TEST(Seed, DecidesTheNoiseAtFirstAndAfterAReset) {
  const auto noise = [](Module& module) { return (*module.run("noise", {pair_of(kX)})).at(0).to_vector<float>(); };
  Module first(kNamed, {.seed = 7});
  Module same(kNamed, {.reference = true, .seed = 7});
  Module other(kNamed);
  const std::vector<float> drawn = noise(first);
  EXPECT_EQ(noise(same), drawn);
  EXPECT_NE(noise(other), drawn);
  EXPECT_NE(noise(first), drawn);
  ASSERT_EQ(outcome(first.reset()), "WICK_OK");
  EXPECT_EQ(noise(first), drawn);
}

}  // namespace
}  // namespace wick::test
