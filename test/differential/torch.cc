#include "test/differential/torch.h"

#include <cmath>

namespace wick::differential {
namespace {

int wrapped(Term x, int dim) {
  x.size(dim);  // Throws if there is none.
  return dim < 0 ? dim + x.rank() : dim;
}

Term batched_product(Term a, Term b) {
  Sizes batch = (a.rank() >= b.rank() ? a : b).sizes();
  batch.resize(batch.size() - 2);
  const auto with = [&](const Size& rows, const Size& columns) {
    Sizes sizes = batch;
    sizes.insert(sizes.end(), {rows, columns});
    return sizes;
  };
  const auto stacked = [&](Term x) {
    return view(expand(x, with(x.size(-2), x.size(-1))), {count_of(batch), x.size(-2), x.size(-1)});
  };
  return view(a.builder->op("bmm.out", {stacked(a), stacked(b)}), with(a.size(-2), b.size(-1)));
}

// Multiplies the rows of `x`, whatever its rank.
Term by_rows(Term x, const std::function<Term(Term)>& multiply) {
  if (x.rank() == 2) return multiply(x);
  const Term product = multiply(x.rank() == 1 ? unsqueeze(x, 0) : flatten(x, 0, -2));
  Sizes sizes = x.sizes();
  sizes.back() = product.size(1);
  return view(product, sizes);
}

}  // namespace

Term operator+(Term a, Term b) { return a.builder->op("add.out", {a, b, 1}); }
Term operator-(Term a, Term b) { return a.builder->op("sub.out", {a, b, 1}); }
Term operator*(Term a, Term b) { return a.builder->op("mul.out", {a, b}); }
Term operator/(Term a, Term b) { return a.builder->op("div.out", {a, b}); }

Term operator+(Term a, double b) {
  return a.builder->chance(0.2) ? a.builder->op("add.Scalar_out", {a, b, 1}) : a + number(a, b);
}
Term operator*(Term a, double b) {
  if (std::abs(b) < 1e3 && a.builder->chance(0.3)) return a.builder->op("mul.Scalar_out", {a, b});
  return a.builder->chance(0.2) ? number(a, b) * a : a * number(a, b);
}
Term operator/(Term a, double b) {
  return a.builder->chance(0.2) ? a.builder->op("div.Scalar_out", {a, b}) : a / number(a, b);
}
Term operator-(double a, Term b) { return number(b, a) - b; }

Term number(Term like, double value) {
  Builder& builder = *like.builder;
  if (builder.chance(0.25)) return cast(builder.constant({}, std::vector{value}, WICK_FLOAT64), like.dtype());
  return builder.constant({}, std::vector{value}, like.dtype());
}

Term apply(const char* name, Term x) { return x.builder->op((std::string(name) + ".out").c_str(), {x}); }
Term pow(Term x, double exponent) {
  return x.builder->op("pow.Tensor_Scalar_out", {x, exponent == 2 && x.builder->chance(0.7) ? Argument(2) : exponent});
}
Term clamp(Term x, const Argument& least, const Argument& most) { return x.builder->op("clamp.out", {x, least, most}); }

Term cast(Term x, wick_dtype dtype) {
  Sizes order(x.rank());
  for (int d = 0; d < x.rank(); ++d) order[d] = d;
  if (x.value().channels_last) order = {0, 2, 3, 1};
  return x.builder->op("dim_order_ops::_to_dim_order_copy.out", {x, false, order}, dtype);
}

Term where(Term condition, Term a, Term b) { return a.builder->op("where.self_out", {condition, a, b}); }

Term masked_fill(Term x, Term mask, double value) {
  Builder& builder = *x.builder;
  if (builder.chance(0.15)) return builder.op("masked_fill.Scalar_out", {x, mask, value});
  return where(mask, builder.chance(0.7) ? builder.op("scalar_tensor.out", {value}, x.dtype()) : number(x, value), x);
}

Term arange(Builder& builder, const Size& start, const Size& end, wick_dtype dtype) {
  return builder.op("arange.start_out", {start, end, 1}, dtype);
}

Term view(Term x, const Sizes& sizes) { return x.builder->op(kView, {x, sizes}); }

Term flatten(Term x, int first, int last) {
  Sizes sizes = x.sizes();
  const auto begin = sizes.begin() + wrapped(x, first);
  const auto end = sizes.begin() + wrapped(x, last) + 1;
  if (end <= begin) throw Unfit();
  *begin = count_of(Sizes(begin, end));
  sizes.erase(begin + 1, end);
  return view(x, sizes);
}

Term unsqueeze(Term x, int dim) { return x.builder->op("unsqueeze_copy.out", {x, dim}); }
Term expand(Term x, const Sizes& sizes) { return x.builder->op("expand_copy.out", {x, sizes, false}); }
Term permute(Term x, const Sizes& order) { return x.builder->op("permute_copy.out", {x, order}); }

Term transpose(Term x, int a, int b) {
  Sizes order(x.rank());
  for (int d = 0; d < x.rank(); ++d) order[d] = d;
  std::swap(order[wrapped(x, a)], order[wrapped(x, b)]);
  return permute(x, order);
}

Term slice(Term x, int dim, const Argument& start, const Argument& end, int step) {
  const bool spells_end = end.kind == Argument::kNone && x.builder->chance(0.8);
  return x.builder->op("slice_copy.Tensor_out", {x, dim, start, spells_end ? Size(INT64_MAX) : end, step});
}

Term select(Term x, int dim, int index) { return x.builder->op("select_copy.int_out", {x, dim, index}); }

std::vector<Term> split(Term x, const Sizes& lengths, int dim) {
  return x.builder->op_with_results("split_with_sizes_copy.out", {x, lengths, dim},
                                    std::vector(lengths.size(), x.dtype()));
}

Term cat(const std::vector<Term>& parts, int dim) {
  Argument list(Argument::kTensors, {});
  for (const Term part : parts) list.tensors.push_back(part.id);
  return parts[0].builder->op("cat.out", {list, dim});
}

Term pad(Term x, const Sizes& amounts, double value) {
  return x.builder->op("constant_pad_nd.out", {x, amounts, value});
}

Argument indices(int skipped, const std::vector<Term>& tensors) {
  Argument list(Argument::kOptionalTensors, std::vector(skipped, Argument::kAbsent));
  for (const Term tensor : tensors) list.tensors.push_back(tensor.id);
  return list;
}

Term sum(Term x, const Sizes& dims, bool keep) { return x.builder->op("sum.IntList_out", {x, dims, keep, kNone}); }
Term mean(Term x, const Sizes& dims, bool keep) {
  if (x.builder->traits().finite && count_of(x.sizes()).least() == 0) throw Unfit();  // The mean of nothing is NaN.
  return x.builder->op("mean.out", {x, dims, keep, kNone});
}
Term softmax(Term x, int dim) { return x.builder->op("_softmax.out", {x, dim, false}); }

Term safe_softmax(Term x, int dim) {
  Builder& builder = *x.builder;
  const Term weights = softmax(x, dim);
  const Term is_seen = apply("logical_not", builder.op("eq.Scalar_out", {x, -HUGE_VAL}, WICK_BOOL));
  const Term is_blind = apply("logical_not", builder.op("any.out", {is_seen, dim, true}));
  return where(is_blind, builder.op("full_like.out", {weights, builder.slips() ? 1 : 0, kNone}), weights);
}

Term matmul(Term a, Term b) {
  if (b.rank() == 2) return by_rows(a, [&](Term rows) { return a.builder->op("mm.out", {rows, b}); });
  if (a.rank() < 2 || b.rank() < 2) throw Unfit();
  return batched_product(a, b);
}

Term linear(Term x, Term weight, std::optional<Term> bias) {
  Builder& builder = *x.builder;
  if (builder.chance(builder.traits().spelling.delegates ? 0.9 : 0.15))
    return builder.op("linear.out", {x, weight, or_none(bias)});
  return by_rows(x, [&](Term rows) {
    const Term matrix = permute(weight, {1, 0});
    return bias ? builder.op("addmm.out", {*bias, rows, matrix, 1, 1}) : builder.op("mm.out", {rows, matrix});
  });
}

Argument or_none(std::optional<Term> term) { return term ? Argument(*term) : Argument(kNone); }

}  // namespace wick::differential
