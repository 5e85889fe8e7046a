#include <cmath>
#include <utility>

#include "test/differential/patterns.h"

namespace wick::differential {
namespace {

// A layer whose result has the shape of `x`.
Term transformed(Term x) {
  Builder& b = *x.builder;
  if (x.rank() == 0 || b.chance(0.3)) return activate(x);
  if (x.rank() < 3 || x.rank() > 4 || b.chance(0.3)) {
    const int width = x.fixed_size(-1);
    const Term matrix = b.weight({width, width}, {Fill::kBell, 1 / std::sqrt(width + 0.1)});
    return linear(x, matrix, b.weight({width}));
  }
  const int channels = x.fixed_size(1);
  const Sizes ones(x.rank() - 2, 1);
  const Convolution layer{channels, channels, 1, Sizes(ones.size(), 3), ones, ones, ones, Sizes(ones.size(), 0)};
  if (count_of(x.sizes()).bound() * layer.fan_in() > 600'000) throw Unfit();
  return layer.apply(x, b.weight(layer.filter_sizes(), {Fill::kBell, 1 / std::sqrt(layer.fan_in() + 0.1)}), kNone);
}

Term glimpse(Term state) {
  Builder& b = *state.builder;
  switch (b.below(5)) {
    case 0:
      return flatten(state, 0, -1);
    case 1:
      return select(state, 0, -1);
    case 2:
      return slice(state, 0, 0, 1);
    case 3:
      return b.op("dim_order_ops::_clone_dim_order.out", {state, false, kNone});
    default:
      return state * 2;
  }
}

// A few layers, for the inside of a branch or a loop.
Term body_from(Term x) {
  Builder& b = *x.builder;
  x = transformed(x);
  for (int count = b.below(3); count > 0; --count) {
    const std::optional<Term> next =
        b.attempt(b.one_of({elementwise, elementwise, row_norm, product, movement, branches, loop}));
    if (next && next->sizes() == x.sizes() && next->dtype() == x.dtype()) x = x + *next;
  }
  return x;
}

}  // namespace

Term cached(Term rows, int dim, int length) {
  Builder& b = *rows.builder;
  Sizes sizes = rows.sizes();
  const Size count = std::exchange(sizes[dim], length);
  const Term state = b.state(sizes);
  const int room = length - static_cast<int>(count.bound());
  if (b.chance(0.2)) glimpse(state);
  Term next = state;
  const int form = b.below(5);
  if (form == 0) {
    next = slice(cat({state, rows}, dim), dim, count, kNone);
  } else if (form == 1) {
    const int start = b.between(0, room);
    next = b.op("slice_scatter.out", {state, rows, dim, start, count + start, 1});
  } else {
    const Term positions = arange(b, 0, count) + b.input({1}, {Fill::kBelow, room + 1.0}, WICK_INT64);
    const std::vector<Argument> arguments = {state, indices(dim, {positions}), rows, b.chance(0.15)};
    if (form == 2) {
      b.write_in_place("index_put_", arguments);
      return state;
    }
    next = b.op("index_put.out", arguments);
  }
  if (b.chance(0.15)) glimpse(state);
  b.update(state, next);
  return next;
}

Term cache(Builder& b) {
  const Term rows = b.pick(2, 4);
  const int dim = b.below(rows.rank());
  return cached(rows, dim, static_cast<int>(rows.size(dim).bound()) + b.one_of({0, 1, 4})) * 2;
}

Term recurrence(Builder& b) {
  if (b.chance(0.15)) {
    const Term counter = b.state({1}, b.one_of<wick_dtype>({Builder::kReal, WICK_INT64}));
    const Term next = b.op("add.Scalar_out", {counter, 1, 1});
    b.update(counter, next);
    return cast(b.chance(0.5) ? counter : next, b.traits().real);
  }
  const Term x = b.pick(1, 4);
  const Term state = b.state(x.sizes());
  if (b.chance(0.3)) glimpse(state);
  const Term seen = b.chance(0.25) ? view(flatten(state, 0, -1), x.sizes()) : state;
  const Term next = b.chance(0.2) ? x : apply("tanh", transformed(seen) + x);
  if (b.chance(0.2)) {
    // A delay line, in which one buffer takes what the other held.
    const Term older = b.state(x.sizes());
    b.update(older, seen);
    activate(older);
  }
  b.update(state, next);
  return b.chance(0.5) ? seen - next : transformed(next);
}

Term branches(Builder& b) {
  const Term x = b.pick(1, 4);
  const Term condition = b.op("gt.Scalar_out", {b.input({}, {Fill::kBell}), 0}, WICK_BOOL);
  const auto body = [&] { return b.slips() ? x : body_from(x); };
  return b.branch(condition, body, body);
}

Term loop(Builder& b) {
  const Term rows = b.pick(2, 4);
  if (rows.size(0).bound() > 20 || count_of(rows.sizes()).bound() > 4'000) throw Unfit();
  const Sizes sizes = rows.sizes();
  const Sizes row_sizes(sizes.begin() + 1, sizes.end());
  std::optional<Term> first;
  if (b.chance(0.65)) first = b.chance(0.5) ? b.input(row_sizes) : b.op("full.out", {row_sizes, 0});
  return b.scan(rows, first, [&](Term row, std::optional<Term>& carry) {
    if (!carry) return body_from(row);
    const Term before = *carry;
    carry = apply("tanh", body_from(before) + row);
    return b.one_of({before, *carry, *carry}) * (b.chance(0.5) ? row : number(row, 1));
  });
}

}  // namespace wick::differential
