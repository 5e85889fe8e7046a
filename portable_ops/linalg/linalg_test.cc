// Linear algebra by its defining properties, on real and complex matrices, and LAPACK's conventions by example.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/linalg/jacobi.h"
#include "test/support/call.h"

namespace wick::test {
namespace {

using enum ScalarType;
using ops::Complex128;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Doubles = std::vector<double>;

template <class Element>
Array matrix_of(Index rows, Index columns, const Element& element) {
  std::vector<Complex128> values(rows * columns);
  for (Index i = 0; i < rows * columns; ++i) values[i] = element(i / columns, i % columns);
  return Array::of<Complex128>({rows, columns}, values);
}

// Reads a matrix as a function of row and column.
auto elements(const Array& a) {
  return [values = a.values<Complex128>(), columns = a.sizes().back()](Index i, Index j) {
    return values[i * columns + j];
  };
}

Array operator*(const Array& a, const Array& b) {
  const Index depth = b.sizes()[0];
  return matrix_of(a.sizes()[0], b.sizes()[1], [depth, left = elements(a), right = elements(b)](Index i, Index j) {
    Complex128 sum;
    for (Index k = 0; k < depth; ++k) sum += left(i, k) * right(k, j);
    return sum;
  });
}

Array adjoint(const Array& a) {
  return matrix_of(a.sizes()[1], a.sizes()[0], [at = elements(a)](Index i, Index j) { return std::conj(at(j, i)); });
}

Array diagonal(const Doubles& values, Index rows, Index columns) {
  return matrix_of(rows, columns, [&](Index i, Index j) { return i == j ? values[i] : 0; });
}

Array identity(Index size) { return diagonal(Doubles(size, 1), size, size); }

Array triangle(const Array& a, bool upper) {
  return matrix_of(a.sizes()[0], a.sizes()[1],
                   [&, at = elements(a)](Index i, Index j) { return i == j || (i < j) == upper ? at(i, j) : 0; });
}

::testing::AssertionResult near(const Array& a, const Array& b, double tolerance = 1e-11) {
  if (a.sizes() != b.sizes()) return ::testing::AssertionFailure() << "the shapes differ";
  const auto x = a.values<Complex128>();
  const auto y = b.values<Complex128>();
  for (size_t i = 0; i < x.size(); ++i) {
    if (!(std::abs(x[i] - y[i]) <= tolerance)) return ::testing::AssertionFailure() << x[i] << " is not " << y[i];
  }
  return ::testing::AssertionSuccess();
}

class Linalg : public ::testing::TestWithParam<ScalarType> {
 protected:
  static Array typed(const Array& a) { return a.as(GetParam()); }
  static Array output(Index rows, Index columns) { return {GetParam(), {rows, columns}, {1, 0}}; }
  static Array unwanted() { return {GetParam(), {0}}; }
  Array random(Index rows, Index columns) { return Array::random(GetParam(), {rows, columns}, ++seed_); }

  Array unitary(Index size) {
    Array q = output(size, size);
    EXPECT_TRUE(call("aten::linalg_qr.out", {random(size, size), "reduced", q, output(size, size)}));
    return q;
  }

  // Wide, tall, empty, of low rank, zero, and with repeated singular values.
  std::vector<Array> assorted() {
    return {random(1, 1),
            random(4, 9),
            random(9, 4),
            random(20, 20),
            random(0, 3),
            random(3, 0),
            typed(random(7, 2) * random(2, 6)),
            typed(diagonal({0, 0, 0}, 3, 5)),
            typed(matrix_of(5, 5, [](Index, Index) { return 1; })),
            typed(unitary(5) * diagonal({2, 2, 2, 1, 1}, 5, 5) * unitary(5))};
  }

  const Array info{kInt32, {}};

 private:
  uint32_t seed_ = 0;
};

INSTANTIATE_TEST_SUITE_P(RealAndComplex, Linalg, ::testing::Values(kFloat64, kComplex128));

TEST_P(Linalg, FactorsMultiplyBack) {
  for (const Array& a : assorted()) {
    const Index m = a.sizes()[0];
    const Index n = a.sizes()[1];
    const Index k = std::min(m, n);
    const Array p = output(m, m);
    const Array l = output(m, k);
    const Array u = output(k, n);
    ASSERT_TRUE(call("aten::linalg_lu.out", {a, true, p, l, u}));
    EXPECT_TRUE(near(p * triangle(l, false) * triangle(u, true), a));
    for (const bool complete : {false, true}) {
      const Index inner = complete ? m : k;
      const Array q = output(m, inner);
      const Array r = output(inner, n);
      ASSERT_TRUE(call("aten::linalg_qr.out", {a, complete ? "complete" : "reduced", q, r}));
      EXPECT_TRUE(near(q * r, a));
      EXPECT_TRUE(near(r, triangle(r, true), 0));
      EXPECT_TRUE(near(adjoint(q) * q, identity(inner)));
    }
  }
}

TEST_P(Linalg, SvdHasOrthonormalVectorsAndDescendingValues) {
  for (const Array& a : assorted()) {
    const Index m = a.sizes()[0];
    const Index n = a.sizes()[1];
    const Index k = std::min(m, n);
    const Array s(kFloat64, {k});
    ASSERT_TRUE(call("aten::_linalg_svd.U", {a, false, false, kNone, unwanted(), s, unwanted()}));
    const Doubles values = s.values<double>();
    EXPECT_TRUE(std::is_sorted(values.rbegin(), values.rend()) && (k == 0 || values.back() >= 0));
    for (const bool full : {false, true}) {
      const Array u = output(m, full ? m : k);
      const Array vh = output(full ? n : k, n);
      ASSERT_TRUE(call("aten::_linalg_svd.U", {a, full, true, kNone, u, s, vh}));
      EXPECT_EQ(s.values<double>(), values);
      EXPECT_TRUE(near(u * diagonal(values, full ? m : k, full ? n : k) * vh, a));
      EXPECT_TRUE(near(adjoint(u) * u, identity(full ? m : k)));
      EXPECT_TRUE(near(vh * adjoint(vh), identity(full ? n : k)));
    }
    const Array inverse = output(n, m);
    ASSERT_TRUE(call("aten::linalg_pinv.atol_rtol_tensor_out", {a, kNone, kNone, false, inverse}));
    EXPECT_TRUE(near(a * inverse * a, a));
    EXPECT_TRUE(near(inverse * a * inverse, inverse));
    EXPECT_TRUE(near(a * inverse, adjoint(a * inverse)));
  }
}

TEST_P(Linalg, EighFindsAGivenSpectrumAtAnyScale) {
  for (const double scale : {1.0, 1e-200, 1e200}) {
    for (Doubles spectrum : {Doubles{3}, {-1, 1}, {0, 0, 0}, {-2, -2, 0, 0, 0, 1e-9, 2, 2, 7}}) {
      for (double& value : spectrum) value *= scale;
      const Index n = std::ssize(spectrum);
      const Array basis = unitary(n);
      const Array a = basis * diagonal(spectrum, n, n) * adjoint(basis);
      for (const bool upper : {false, true}) {
        const Array values(kFloat64, {n});
        const Array v = output(n, n);
        ASSERT_TRUE(
            call("aten::_linalg_eigh.eigenvalues", {typed(triangle(a, upper)), upper ? "U" : "L", true, values, v}));
        EXPECT_THAT(values.values<double>(), Pointwise(DoubleNear(1e-13 * scale), spectrum));
        EXPECT_TRUE(near(a * v, v * diagonal(spectrum, n, n), 1e-13 * scale));
        EXPECT_TRUE(near(adjoint(v) * v, identity(n)));
      }
    }
  }
}

TEST_P(Linalg, SolutionsSatisfyTheirSystems) {
  const Array a = random(5, 5);
  const Array b = random(5, 5);
  const Array x = output(5, 5);
  const Array lu = output(5, 5);
  const Array pivots(kInt32, {5});
  ASSERT_TRUE(call("aten::linalg_inv_ex.inverse", {a, true, x, info}));
  EXPECT_TRUE(near(a * x, identity(5)));
  for (const bool left : {false, true}) {
    const auto solves = [&](const Array& matrix) { return near(left ? matrix * x : x * matrix, b, 1e-9); };
    ASSERT_TRUE(call("aten::_linalg_solve_ex.result", {a, b, left, true, x, lu, pivots, info}));
    EXPECT_TRUE(solves(a));
    for (const bool flag : {false, true}) {
      ASSERT_TRUE(call("aten::linalg_lu_solve.out", {lu, pivots, b, left, flag, x}));
      EXPECT_TRUE(solves(flag ? adjoint(a) : a));
      ASSERT_TRUE(call("aten::linalg_solve_triangular.out", {a, b, flag, left, false, x}));
      EXPECT_TRUE(solves(triangle(a, flag)));
    }
  }
}

TEST_P(Linalg, CholeskyReadsOneTriangle) {
  const Array root = random(4, 9);
  const Array a = root * adjoint(root);
  const Array b = random(4, 4);
  const Array factor = output(4, 4);
  const Array x = output(4, 4);
  for (const bool upper : {false, true}) {
    ASSERT_TRUE(call("aten::linalg_cholesky_ex.L", {typed(triangle(a, upper)), upper, true, factor, info}));
    EXPECT_TRUE(near(upper ? adjoint(factor) * factor : factor * adjoint(factor), a));
    ASSERT_TRUE(call("aten::cholesky_solve.out", {b, factor, upper, x}));
    EXPECT_TRUE(near(a * x, b));
    ASSERT_TRUE(call("aten::cholesky_inverse.out", {factor, upper, x}));
    EXPECT_TRUE(near(a * x, identity(4)));
  }
}

TEST_P(Linalg, TheExponentialOfAGeneratorIsARotation) {
  for (const double angle : {0.0, 0.3, 100.0}) {
    const Array out = output(2, 2);
    ASSERT_TRUE(call("aten::linalg_matrix_exp.out", {typed(Array::of<double>({2, 2}, {0, -angle, angle, 0})), out}));
    EXPECT_TRUE(
        near(out, Array::of<double>({2, 2}, {std::cos(angle), -std::sin(angle), std::sin(angle), std::cos(angle)})));
  }
}

// PyTorch gives -20896 and -1.3e30.
TEST(MatrixExp, OfTheIdentityIsEInSixteenBitsToo) {
  for (const ScalarType dtype : {ScalarType::kFloat16, ScalarType::kBFloat16}) {
    const Array out(dtype, {2, 2});
    ASSERT_TRUE(call("aten::linalg_matrix_exp.out", {Array::of<float>({2, 2}, {1, 0, 0, 1}).as(dtype), out}));
    EXPECT_THAT(out.values<float>(), ElementsAre(2.71875, 0, 0, 2.71875));
  }
}

TEST(Lapack, SignsPivotsAndStatusesAreKept) {
  const Array a = Array::of<float>({2, 2}, {3, 1, 4, -2});
  const Array matrix(kFloat32, {2, 2});
  const Array unwanted(kFloat32, {0});
  ASSERT_TRUE(call("aten::linalg_qr.out", {a, "r", unwanted, matrix}));
  EXPECT_THAT(matrix.values<float>(), ElementsAre(-5, 1, 0, -2));

  const Array pivots(kInt32, {2});
  const Array sign(kFloat32, {});
  const Array number(kFloat32, {});
  ASSERT_TRUE(call("aten::_linalg_det.result", {a, number, matrix, pivots}));
  EXPECT_THAT(number.values<float>(), ElementsAre(-10));
  EXPECT_THAT(pivots.values<int32_t>(), ElementsAre(2, 2));
  const Array p(kFloat32, {2, 2});
  ASSERT_TRUE(call("aten::lu_unpack.out", {matrix, pivots, false, true, p, unwanted, unwanted}));
  EXPECT_THAT(p.values<float>(), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(
      refusal("aten::lu_unpack.out", {matrix, Array::of<int32_t>({2}, {3, 2}), false, true, p, unwanted, unwanted}),
      HasSubstr("pivot 3 is not from 1 to 2"));

  const Array singular = Array::of<float>({2, 2}, {1, 2, 2, 4});
  const Array info(kInt32, {});
  ASSERT_TRUE(call("aten::_linalg_slogdet.sign", {singular, sign, number, matrix, pivots}));
  EXPECT_THAT(sign.values<float>(), ElementsAre(0));
  EXPECT_THAT(number.values<float>(), ElementsAre(-INFINITY));
  ASSERT_TRUE(call("aten::linalg_lu_factor_ex.out", {singular, true, false, matrix, pivots, info}));
  EXPECT_THAT(info.values<int32_t>(), ElementsAre(2));
  EXPECT_THAT(refusal("aten::linalg_inv_ex.inverse", {singular, true, matrix, info}), HasSubstr("singular"));
  EXPECT_THAT(refusal("aten::linalg_cholesky_ex.L", {singular, false, true, matrix, info}), HasSubstr("order 2"));
}

TEST(Batches, BroadcastBothWays) {
  const Array a = Array::of<float>({2, 1, 1, 1}, {2, 4});
  const Array x = Array::dynamic(kFloat32, {3, 3, 3, 3});
  const Array a_copy(kFloat32, {2, 3, 1, 1});
  ASSERT_TRUE(
      call("aten::triangular_solve.X", {Array::of<float>({3, 1, 1}, {4, 8, 12}), a, true, false, false, x, a_copy}));
  EXPECT_THAT(x.values<float>(), ElementsAre(2, 4, 6, 1, 2, 3));
  EXPECT_THAT(a_copy.values<float>(), ElementsAre(2, 2, 2, 4, 4, 4));

  const Array vectors(kFloat32, {2, 1, 1});
  ASSERT_TRUE(call("aten::_linalg_solve_ex.result",
                   {a, Array::of<float>({1}, {8}), true, false, vectors, Array(kFloat32, a.sizes()),
                    Array(kInt32, {2, 1, 1}), Array(kInt32, {2, 1})}));
  EXPECT_THAT(vectors.values<float>(), ElementsAre(4, 2));
}

TEST(Jacobi, EndsOnValuesThatAreNotFinite) {
  for (const double bad : {std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity()}) {
    const Doubles given = {1, bad, bad, 2};
    double values[2];
    double spare[2];
    Doubles a = given;
    linalg::decompose_singular<double>({a.data(), 2, 2}, values, {}, {}, spare);
    EXPECT_FALSE(std::isfinite(values[0]));
    a = given;
    linalg::decompose_hermitian<double>({a.data(), 2, 2}, values, {});
    EXPECT_FALSE(std::isfinite(values[0]));

    const Array none(kFloat64, {0});
    EXPECT_THAT(refusal("aten::_linalg_eigh.eigenvalues",
                        {Array::of<double>({2, 2}, given), "L", false, Array(kFloat64, {2}), none}),
                HasSubstr("cannot be decomposed"));
  }
}

}  // namespace
}  // namespace wick::test
