#include <algorithm>
#include <cmath>

#include "test/differential/patterns.h"

namespace wick::differential {
namespace {

int any_dim(Term x) { return x.builder->below(x.rank()); }
int any_signed_dim(Term x) { return x.builder->between(-x.rank(), x.rank() - 1); }

Sizes shuffled_dims(Term x) {
  Sizes order;
  for (int d = 0; d < x.rank(); ++d) order.insert(order.begin() + x.builder->between(0, d), d);
  return order;
}

bool broadcasts(Term a, Term b) {
  for (int d = -std::min(a.rank(), b.rank()); d < 0; ++d) {
    if (a.size(d) != b.size(d) && a.size(d) != 1 && b.size(d) != 1) return false;
  }
  return true;
}

Term above_zero(Term x) { return apply("abs", x) + 0.5; }

Term spelled_activation(Term x) {
  Builder& b = *x.builder;
  const auto near = [&](double usual) { return b.slips() ? usual * 1.1 : usual; };
  const auto same = [&] { return b.slips() ? partner_of(x) : x; };
  const auto hard_sigmoid = [&] { return clamp(clamp(x + near(3), 0, kNone), kNone, near(6)); };
  switch (b.below(10)) {
    case 0:
      return same() * apply("sigmoid", x);
    case 1:
      return apply("sigmoid", x * 1.702) * same();
    case 2:
      return same() * hard_sigmoid() / near(6);
    case 3:
      return hard_sigmoid() / near(6);
    case 4:
      return same() * near(0.5) * (apply("erf", b.chance(0.5) ? x / near(M_SQRT2) : x * near(M_SQRT1_2)) + near(1));
    case 5: {
      const Term cube = b.chance(0.5) ? pow(x, 3) : x * x * same();
      return same() * near(0.5) * (apply("tanh", (x + cube * near(0.044715)) * near(0.7978845608028654)) + near(1));
    }
    case 6: {
      const Term softplus = where(b.op("gt.Scalar_out", {x, 20}, WICK_BOOL), x, apply("log1p", apply("exp", x)));
      return b.chance(0.5) ? softplus : x * apply("tanh", softplus);
    }
    case 7: {
      Sizes slopes(x.rank(), 1);
      if (x.rank() > 1 && b.chance(0.8)) slopes[1] = x.size(1);
      return where(b.op("gt.Scalar_out", {x, b.slips() ? 1 : 0}, WICK_BOOL), x,
                   view(b.weight({count_of(slopes)}), slopes) * same());
    }
    case 8:
      return pow(apply("relu", x), 2);
    default:
      return x / (apply("exp", apply("neg", same())) + near(1));
  }
}

Term unary(Term x) {
  Builder& b = *x.builder;
  switch (b.below(10)) {
    case 0:
      return x * b.one_of({0.5, 1.0, -1.0, 0.0});
    case 1:
      return x + b.one_of({1.0, 0.0, -0.3});
    case 2:
      return b.chance(0.5) ? 2 - x : x / 3;
    case 3:
      return b.chance(0.5) ? x * x : pow(x, b.one_of({1, 2, 3}));
    case 4:
      return pow(above_zero(x), b.one_of({0.5, -0.5, -1.0, 1.3}));
    case 5:
      return apply(b.one_of({"sqrt", "rsqrt", "log", "log1p", "reciprocal"}), above_zero(x));
    case 6:
      return apply(b.one_of({"exp", "expm1"}), clamp(x, kNone, 3));
    case 7:
      return cast(cast(x, b.one_of({WICK_FLOAT16, WICK_BFLOAT16, WICK_FLOAT32, WICK_FLOAT64})), x.dtype());
    case 8:
      return x.rank() == 0 ? x : x * b.op("scalar_tensor.out", {x.size(any_dim(x))}, x.dtype()) / 16;
    default:
      return apply(b.one_of({"sin", "cos", "erf"}), x);
  }
}

Term binary(Term x, Term y) {
  Builder& b = *x.builder;
  switch (b.below(10)) {
    case 0:
      return x - y;
    case 1:
      return x / above_zero(y);
    case 2:
      return b.op(b.one_of({"add.out", "sub.out"}), {x, y, b.one_of({2.0, 0.5})});
    case 3:
      return b.op(b.one_of({"maximum.out", "minimum.out"}), {x, y});
    case 4:
      return where(b.op("gt.Tensor_out", {x, y}, WICK_BOOL), x + 1, y);
    case 5:
      return x * cast(b.op("ge.Scalar_out", {y, 0.25}, WICK_BOOL), x.dtype());
    case 6:
    case 7:
      return x * y;
    default:
      return x + y;
  }
}

Term any_slice(Term x, int dim) {
  Builder& b = *x.builder;
  const int length = static_cast<int>(x.size(dim).bound());
  const Argument start = b.one_of<Argument>({0, kNone, 1, -1, -3, b.between(0, length)});
  const Argument end = b.one_of<Argument>({kNone, kNone, -1, 4, x.size(dim), x.size(dim) / 2, b.between(0, length)});
  return slice(x, dim, start, end, b.one_of({1, 1, 1, 2, 3}));
}

Term joined_with_others(Term x, int dim) {
  Builder& b = *x.builder;
  std::vector<Term> fitting = b.candidates();
  std::erase_if(fitting, [&](Term other) {
    Sizes sizes = other.sizes();
    if (other.rank() == x.rank()) sizes[dim] = x.size(dim);
    return sizes != x.sizes();
  });
  fitting.push_back(x);
  std::vector<Term> parts = {x};
  for (int count = b.one_of({0, 1, 1, 1, 2, 3, 5}); count > 0; --count) parts.push_back(b.one_of(fitting));
  return cat(parts, b.chance(0.5) ? dim : dim - x.rank());
}

Term split_and_joined(Term x, int dim) {
  Builder& b = *x.builder;
  const Size half = x.size(dim) / 2;
  Sizes lengths = {half, half};
  if (x.size(dim) != half * 2) lengths.push_back(x.size(dim) - half * 2);
  const std::vector<Term> parts = split(x, lengths, dim);
  if (b.chance(0.4)) return cat({apply("neg", parts[1]), parts[0]}, dim);
  return parts[0] * activate(parts[1]);
}

}  // namespace

Term activate(Term x) {
  Builder& b = *x.builder;
  switch (b.below(12)) {
    case 0:
      return b.op("gelu.out", {x, b.one_of({"none", "tanh"})});
    case 1:
      return b.op("hardtanh.out", {x, b.one_of({0.0, -1.0}), b.one_of({6.0, 1.0})});
    case 2:
      return clamp(x, b.one_of<Argument>({kNone, -1, 0, 0.5}), b.one_of({-0.5, 0.5, 6.0}));
    case 3:
      return b.op("leaky_relu.out", {x, b.one_of({0.1, -0.5, 2.0, 0.0})});
    case 4:
      return b.op("elu.out", {x, b.one_of({1.0, 0.3, -1.0}), b.one_of({1.0, 1.0, 1.05}), b.slips() ? 2 : 1});
    case 5:
    case 6:
    case 7:
      return spelled_activation(x);
    default:
      return apply(b.one_of({"relu", "relu", "relu", "sigmoid", "tanh", "tanh", "abs", "neg", "silu", "hardswish"}), x);
  }
}

Term partner_of(Term x) {
  Builder& b = *x.builder;
  std::vector<Term> fitting = b.candidates();
  std::erase_if(fitting, [&](Term other) { return other.id == x.id || !broadcasts(x, other); });
  if (!fitting.empty() && b.chance(0.5)) return b.one_of(fitting);
  if (b.chance(0.25)) return b.input(x.sizes(), {}, x.dtype());
  Sizes sizes = x.sizes();
  for (Size& size : sizes) size = b.chance(0.4) ? 1 : size;
  sizes.erase(sizes.begin(), sizes.begin() + std::min(x.rank(), b.one_of({0, 0, 0, 1, 2, 9})));
  if (b.slips()) sizes.insert(sizes.begin(), 1);
  if (b.slips()) return b.op("full.out", {sizes, 0.5}, x.dtype());
  const Term other = b.weight(sizes, {Fill::kBell}, x.dtype());
  return b.chance(0.1) ? expand(other, x.sizes()) : other;
}

Term with_tail(Term x) {
  Builder& b = *x.builder;
  for (int count = b.one_of({0, 1, 1, 2, 3}); count > 0; --count) x = b.chance(0.55) ? activate(x) : x + partner_of(x);
  return x;
}

Term elementwise(Builder& b) {
  const Term x = b.pick(0, 5);
  if (b.chance(0.55)) return b.chance(0.5) ? activate(x) : unary(x);
  const Term y = partner_of(x);
  return b.chance(0.5) ? binary(x, y) : binary(y, x);
}

Term movement(Builder& b) {
  const Term x = b.pick(1, 5);
  const int dim = any_dim(x);
  Sizes sizes = x.sizes();
  switch (b.below(17)) {
    case 0:
      return permute(x, shuffled_dims(x));
    case 1:
      return transpose(x, dim, any_dim(x));
    case 2:
    case 3:
    case 4:
      return any_slice(x, b.chance(0.7) ? dim : dim - x.rank());
    case 5:
      return select(x, dim, b.one_of({0, -1, b.below(x.size(dim).least())}));
    case 6:
      return split_and_joined(x, dim);
    case 7:
      return x.size(dim) == 1 ? b.op("squeeze_copy.dims_out", {x, Sizes{dim}}) : unsqueeze(x, dim);
    case 8:
      return flatten(x, dim, b.chance(0.5) ? -1 : dim + 1);
    case 9:
      sizes.insert(sizes.begin() + dim, b.one_of({1, 2, 2, 3, 4}));
      sizes[dim + 1] = -1;
      return view(x, sizes);
    case 10:
      sizes.insert(sizes.begin() + dim, b.between(1, 3));
      return expand(unsqueeze(x, dim), sizes);
    case 11:
    case 12:
      return joined_with_others(x, dim);
    case 13:
      sizes.resize(2 * static_cast<size_t>(b.between(1, std::min(x.rank(), 3))));
      for (Size& amount : sizes) amount = b.one_of({0, 0, 1, 1, 2, 3, -1});
      return pad(x, sizes, b.one_of({0.0, 0.0, 1.5}));
    case 14:
      for (Size& times : sizes) times = b.one_of({1, 1, 2});
      return b.chance(0.5) ? b.op("repeat.out", {x, sizes}) : b.op("flip.out", {x, Sizes{dim}});
    case 15:
      return b.with_dim_order(x, b.chance(0.6));
    default:
      return b.chance(0.5) ? apply("alias_copy", x) : b.op("dim_order_ops::_clone_dim_order.out", {x, false, kNone});
  }
}

Term reduction(Builder& b) {
  const Term x = b.pick(1, 5);
  const int dim = any_signed_dim(x);
  Sizes dims = shuffled_dims(x);
  dims.resize(b.between(1, x.rank()));
  if (x.rank() == 4 && b.chance(0.4)) dims = {-1, -2};
  const bool keep = b.chance(0.6);
  switch (b.below(10)) {
    case 0:
      return sum(x, dims, keep) / 8;
    case 1:
      return b.op(b.one_of({"amax.out", "amin.out"}), {x, dims, keep});
    case 2:
      return b.op("var.correction_out", {x, dims, b.traits().finite ? 0 : b.below(2), keep});
    case 3:
      return softmax(x, b.chance(0.5) ? -1 : dim);
    case 4:
      return safe_softmax(x, b.chance(0.7) ? -1 : dim);
    case 5:
      return b.op("_log_softmax.out", {x, dim, false});
    case 6:
      return b.op("cumsum.out", {x, dim, kNone}) / 4;
    default:
      return mean(x, dims, keep);
  }
}

Term indexing(Builder& b) {
  const Term x = b.pick(2, 4);
  const int dim = any_dim(x);
  const auto positions = [&](const Sizes& sizes, int along) {
    const auto limit = static_cast<double>(x.size(along).least());
    if (limit == 0) throw Unfit();
    return b.chance(0.5) ? b.input(sizes, {Fill::kBelow, limit}, WICK_INT64)
                         : b.weight(sizes, {Fill::kBelow, limit}, WICK_INT64);
  };
  const int form = b.below(6);
  if (form == 0) {
    const Term rows = positions({x.size(-2).bound() + b.one_of({-1, 0, 3}), 1}, -2);
    const Term columns = positions({b.wide()}, -1);
    const Term shifted = b.op("sub.Scalar_out", {rows, x.size(-2) * b.below(2), 1});
    return b.op("index.Tensor_out", {x, indices(x.rank() - 2, {shifted, columns})});
  }
  if (form == 1) return b.op("index_select.out", {x, dim, positions({b.varying(b.wide())}, dim)});

  Sizes full = x.sizes();
  full[dim] = b.between(1, x.size(dim).least());
  Sizes stored = full;
  Sizes times(x.rank(), 1);
  for (int d = 0; d < x.rank(); ++d) {
    if (d == dim ? b.slips() : b.chance(0.7)) std::swap(stored[d], times[d]);
  }
  const Term few = positions(stored, dim);
  const Term index = b.chance(0.7) ? expand(few, full) : b.op("repeat.out", {few, times});
  if (form <= 3) return b.op("gather.out", {x, dim, index, false});
  if (form == 4) return b.op("scatter_add.out", {x, dim, index, x * 2});
  return b.op("scatter_reduce.two_out",
              {x, dim, index, apply("tanh", x), b.one_of({"amax", "mean", "sum"}), b.chance(0.5)});
}

Term product(Builder& b) {
  const Term x = b.pick(1, 4);
  const int form = b.below(10);
  if (form == 0)
    return with_tail((b.chance(0.5) ? matmul(x, transpose(x, -1, -2)) : matmul(transpose(x, -1, -2), x)) * 0.1);
  const int inputs = x.fixed_size(-1);
  const int outputs = b.chance(0.3) ? inputs : b.wide();
  if (count_of(x.sizes()).bound() * outputs > 1'000'000) throw Unfit();
  const Fill fill{Fill::kBell, 1 / std::sqrt(inputs + 0.1)};
  if (form == 1) return with_tail(matmul(x, b.weight({inputs, outputs}, fill)));
  if (form == 2) return with_tail(matmul(b.weight({outputs, inputs}, fill), transpose(x, -1, -2)));
  if (form == 3) {
    const Term bias =
        b.weight(b.one_of<Sizes>({{outputs}, {1, outputs}, {1}, {}, {x.size(0), 1}, {x.size(0), outputs}}));
    return with_tail(b.op("addmm.out", {bias, x, b.weight({inputs, outputs}, fill), b.one_of({1.0, 1.0, 0.5, 0.0}),
                                        b.one_of({1, 1, 2})}));
  }
  const Term matrix = form == 4
                          ? cast(b.weight({outputs, inputs}, fill, b.one_of({WICK_FLOAT16, WICK_BFLOAT16})), x.dtype())
                          : b.weight({outputs, inputs}, fill);
  const Term y = with_tail(linear(x, matrix, b.chance(0.7) ? std::optional(b.weight({outputs})) : kNone));
  return y.size(-1) == inputs && b.chance(0.3) ? linear(y, matrix, kNone) : y;
}

}  // namespace wick::differential
