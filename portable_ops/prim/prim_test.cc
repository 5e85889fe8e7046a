#include <cmath>

#include "test/support/call.h"

namespace wick::test {
namespace {

using enum ScalarType;
using testing::ElementsAre;
using testing::HasSubstr;

// The result as Python would print it, which shows its kind too; or else the error.
std::string evaluate(const std::string& name, std::vector<Argument> operands) {
  Scalar result = 0;
  operands.emplace_back(&result);
  const auto ran = call(name.starts_with("aten") ? name : "executorch_prim::" + name + ".Scalar", operands);
  if (!ran) return ran.message();
  if (result.kind() == Kind::kBool) return result.to<bool>() ? "True" : "False";
  return result.is_double() ? std::to_string(result.to<double>()) : std::to_string(result.to<int64_t>());
}

TEST(Numbers, FollowPython) {
  EXPECT_EQ(evaluate("mod", {-7, 2}), "1");
  EXPECT_EQ(evaluate("mod", {7.5, -2}), "-0.500000");
  EXPECT_EQ(evaluate("mod", {INT64_MIN, -1}), "0");
  EXPECT_EQ(evaluate("floordiv", {-7, 2}), "-4");
  EXPECT_EQ(evaluate("floordiv", {1, 0.1}), "9.000000");
  EXPECT_EQ(evaluate("truediv", {6, 4}), "1.500000");
  EXPECT_EQ(evaluate("add", {true, true}), "2");
  EXPECT_EQ(evaluate("sub", {INT64_MAX, 1}), "9223372036854775806");
  EXPECT_EQ(evaluate("neg", {0.0}), "-0.000000");
  EXPECT_EQ(evaluate("round", {2.5}), "2");
  EXPECT_EQ(evaluate("ceil", {-1.5}), "-1");
  EXPECT_EQ(evaluate("sym_int", {-1.9}), "-1");
  EXPECT_EQ(evaluate("sym_max", {3, 1.5}), "3.000000");
  EXPECT_EQ(evaluate("sym_min", {3, -1}), "-1");
  EXPECT_EQ(evaluate("lt", {INT64_MAX - 1, INT64_MAX}), "True");
  EXPECT_EQ(evaluate("eq", {2, 2.0}), "True");
  EXPECT_EQ(evaluate("sym_not", {true}), "False");
  EXPECT_EQ(evaluate("sym_ite", {false, 1, 2.0}), "2.000000");
}

TEST(Numbers, RefuseWhatHasNoAnswer) {
  EXPECT_EQ(evaluate("mod", {5, 0}), "division of 5 by zero");
  EXPECT_THAT(evaluate("floordiv", {INT64_MIN, -1}), HasSubstr("does not fit"));
  EXPECT_THAT(evaluate("mul", {INT64_MAX, 2}), HasSubstr("does not fit"));
  EXPECT_THAT(evaluate("trunc", {std::nan("")}), HasSubstr("cannot be converted"));
}

TEST(Tensors, GiveSizesAndItems) {
  const Array matrix(kFloat32, {2, 3});
  EXPECT_EQ(evaluate("aten::sym_size.int", {matrix, -1}), "3");
  EXPECT_THAT(evaluate("aten::sym_size.int", {matrix, 2}), HasSubstr("out of range"));
  EXPECT_EQ(evaluate("aten::sym_numel", {matrix}), "6");
  const Array item = Array::of<float>({}, {2.5});
  EXPECT_EQ(evaluate("aten::_local_scalar_dense", {item.as(kFloat16)}), "2.500000");
  EXPECT_EQ(evaluate("aten::_local_scalar_dense", {item.as(kInt8)}), "2");
  EXPECT_EQ(evaluate("aten::_local_scalar_dense", {item.as(kBool)}), "True");
  EXPECT_THAT(evaluate("aten::_local_scalar_dense", {Array(kInt8, {0})}), HasSubstr("no item"));
}

TEST(View, SharesMemoryOnlyWithARowMajorTensor) {
  constexpr std::string_view kView = "executorch_prim::et_view.default";
  const Array matrix = Array::random(kFloat32, {2, 3}, 1);
  const Array out = Array::dynamic(kFloat32, {6, 6});
  ASSERT_TRUE(call(kView, {matrix, Ints{-1, 2}, out}));
  EXPECT_THAT(out.sizes(), ElementsAre(3, 2));
  EXPECT_EQ(out.tensor().data(), matrix.tensor().data());
  EXPECT_THAT(refusal(kView, {matrix, Ints{-1, 4}, out}), HasSubstr("[2, 3] cannot be viewed as [-1, 4]"));
  EXPECT_THAT(refusal(kView, {matrix, Ints{-1, -1}, out}), HasSubstr("cannot be viewed"));

  const Array transposed = matrix.as(kFloat32, {1, 0});
  ASSERT_TRUE(call(kView, {transposed, Ints{1, 6}, out}));
  EXPECT_NE(out.tensor().data(), transposed.tensor().data());
}

TEST(Require, PassesATensorOnOrRefusesWithItsMessage) {
  constexpr std::string_view kRequire = "wick::require.out";
  const Array x = Array::random(kFloat32, {2, 3}, 1);
  const Array out = Array::dynamic(kFloat32, {4, 3});
  const Array condition(kBool, {});
  condition.tensor().data<uint8_t>()[0] = 0;
  EXPECT_THAT(refusal(kRequire, {x, condition, "no boxes", out}), HasSubstr("no boxes"));
  EXPECT_THAT(refusal(kRequire, {x, x, "", out}), HasSubstr("must be one bool"));
  condition.tensor().data<uint8_t>()[0] = 1;
  ASSERT_TRUE(call(kRequire, {x, condition, "no boxes", out}));
  EXPECT_EQ(out.values<float>(), x.values<float>());
}

TEST(CopyIndex, KeepsEarlierRowsInEveryDimOrder) {
  constexpr std::string_view kCopy = "executorch_prim::et_copy_index.tensor";
  for (const DimOrder& order : {DimOrder{0, 1, 2}, DimOrder{1, 0, 2}, DimOrder{2, 1, 0}}) {
    const Array stack = Array::dynamic(kFloat32, {4, 3, 3}, order);
    std::vector<float> expected;
    for (const int index : {0, 1, 2, 3, 2, 0, 1}) {
      const Array row = Array::random(kFloat32, {2, 3}, expected.size());
      ASSERT_TRUE(call(kCopy, {stack, row, index}));
      expected.resize(6 * index);
      for (const float value : row.values<float>()) expected.push_back(value);
      EXPECT_EQ(stack.values<float>(), expected);
    }
    EXPECT_THAT(refusal(kCopy, {stack, Array(kFloat32, {2, 3}), 4}), HasSubstr("row 4 is out of range"));
    EXPECT_THAT(refusal(kCopy, {stack, Array(kFloat32, {3, 3}), 2}), HasSubstr("cannot be a row"));
  }
}

}  // namespace
}  // namespace wick::test
