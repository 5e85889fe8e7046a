#include <cmath>

#include "test/differential/patterns.h"

namespace wick::differential {
namespace {

Argument maybe_weight(Builder& b, const Sizes& sizes) { return b.chance(0.75) ? Argument(b.weight(sizes)) : kNone; }

// Float16 has no room for the inverse of the smallest ones.
double any_epsilon(Builder& b) {
  return b.traits().real == WICK_FLOAT16 ? 1e-3 : b.one_of({1e-6, 1e-5, 1e-5, 1e-2, 1.0});
}

Term native_norm(Term x, const char* name, const std::vector<Argument>& arguments) {
  return x.builder->op_with_results(name, arguments, std::vector(3, x.dtype()))[0];
}

// The exporter makes a batch norm of it, with a channel for each one of each item.
Term instance_norm(Term x) {
  Builder& b = *x.builder;
  Sizes sizes = x.sizes();
  sizes[1] = sizes[0] * sizes[1];
  sizes[0] = 1;
  const bool is_affine = b.chance(0.6);
  const auto repeated = [&] {
    return is_affine ? Argument(b.op("repeat.out", {b.weight({x.size(1)}), Sizes{x.size(0)}})) : kNone;
  };
  return view(native_norm(x, "_native_batch_norm_legit.no_stats_out",
                          {view(x, sizes), repeated(), repeated(), true, 0.1, any_epsilon(b)}),
              x.sizes());
}

// Spells a norm out. Each step may slip.
class Speller {
 public:
  Speller(Term x, Sizes dims) : b_(*x.builder), x_(x), dims_(std::move(dims)) {}

  Term normalized() {
    const bool is_centered = b_.chance(0.5);
    Term top = is_centered ? b_.op("sub.out", {x_, average(same(x_)), b_.slips() ? 2 : 1}) : x_;
    if (!is_centered && b_.chance(0.2)) return to_unit_length();
    const bool uses_var = is_centered ? b_.chance(0.4) : b_.slips();
    const Term spread = uses_var ? b_.op("var.correction_out",
                                         {same(x_), dims(), b_.slips() && !b_.traits().finite ? 1 : 0, !b_.slips()})
                                 : average(squared(b_.slips() ? x_ : top));
    if (b_.slips()) top = x_;
    if (b_.chance(0.2)) top = parameter() * top;
    return divided(top, spread);
  }

  Term with_parameters(Term y) {
    for (const char sign : std::string(b_.one_of({"*+", "*+", "*", "*", "+", "+*", "", "**", "*-"}))) {
      Term other = b_.chance(0.85) ? parameter() : partner_of(y);
      if (sign == '*' && b_.chance(0.15)) other = other + 1;
      if (b_.chance(0.4)) std::swap(y, other);
      y = sign == '*' ? y * other : sign == '+' ? y + other : y - other;
    }
    return y;
  }

 private:
  Term same(Term usual) { return b_.slips() ? partner_of(usual) : usual; }
  Sizes dims() { return b_.slips() ? b_.one_of<Sizes>({{0}, {-2}, {-2, -1}, {x_.rank() - 1}}) : dims_; }
  Term squared(Term x) { return b_.chance(0.4) ? x * x : pow(x, b_.slips() ? 4 : 2); }

  Term parameter() {
    Sizes sizes = dims_.back() == -1 && dims_.size() == 1 ? Sizes{x_.size(-1)} : Sizes(x_.rank() - 1, 1);
    if (sizes.size() > 1) sizes[0] = x_.size(1);
    if (b_.chance(0.15)) sizes.insert(sizes.begin(), 1);
    return b_.weight(sizes, {Fill::kBell}, x_.dtype());
  }

  Term average(Term x) {
    if (b_.chance(0.7)) return mean(x, dims(), !b_.slips());
    Size count = b_.slips() ? 2 : 1;
    for (const Size& dim : dims_) count = count * x_.size(static_cast<int>(dim.bound()));
    const Term total = sum(x, dims(), !b_.slips());
    if (count.varies() && b_.chance(0.7)) return total / b_.op("scalar_tensor.out", {count}, x.dtype());
    const auto bound = static_cast<double>(count.bound());
    return b_.chance(0.7) ? total / bound : total * (1 / bound);
  }

  Term divided(Term top, Term spread) {
    const double epsilon = any_epsilon(b_);
    if (b_.slips()) return top / (apply("sqrt", spread) + epsilon);
    const Term under = b_.slips()   ? clamp(spread, 0.5, kNone)
                       : b_.slips() ? b_.op("add.out", {spread, number(spread, epsilon), 3})
                       : b_.slips() ? spread + b_.weight({1}, {Fill::kPositive}, spread.dtype())
                                    : spread + epsilon;
    switch (b_.below(7)) {
      case 0:
        return top / apply(b_.slips() ? "rsqrt" : "sqrt", under);
      case 1:
        return top * pow(under, -0.5);
      case 2:
        return top / pow(under, 0.5);
      case 3:
        return top * apply("reciprocal", apply("sqrt", under));
      case 4:
        return apply("rsqrt", under) * top;
      default:
        return top * apply("rsqrt", under);
    }
  }

  // F.normalize.
  Term to_unit_length() {
    const Term length = pow(sum(squared(same(x_)), dims()), 0.5);
    const double least = x_.dtype() == WICK_FLOAT16 ? 1e-3 : b_.one_of({1e-12, 1e-12, 2.0});
    const Term unit = x_ / expand(clamp(length, least, kNone), x_.sizes());
    return b_.chance(0.6) ? unit * std::sqrt(static_cast<double>(x_.size(-1).bound())) : unit;
  }

  Builder& b_;
  Term x_;
  Sizes dims_;
};

}  // namespace

Term normalize_channels(Term x) {
  Builder& b = *x.builder;
  const int channels = x.fixed_size(1);
  const Sizes sizes = x.sizes();
  const int form = b.below(10);
  if (form < 5) {
    return native_norm(x, "_native_batch_norm_legit_no_training.out",
                       {x, maybe_weight(b, {channels}), maybe_weight(b, {channels}), b.weight({channels}),
                        b.weight({channels}, {Fill::kPositive}), 0.1, any_epsilon(b)});
  }
  if (form < 7) {
    return native_norm(x, "native_group_norm.out",
                       {x, maybe_weight(b, {channels}), maybe_weight(b, {channels}), x.size(0), channels,
                        count_of(Sizes(sizes.begin() + 2, sizes.end())),
                        b.one_of({1, channels, channels % 2 == 0 ? 2 : 1}), any_epsilon(b)});
  }
  if (form < 9) return instance_norm(x);
  Speller speller(x, b.chance(0.5) ? Sizes{1} : Sizes{-2, -1});
  return speller.with_parameters(speller.normalized());
}

Term channel_norm(Builder& b) { return with_tail(normalize_channels(b.pick(2, 5))); }

Term row_norm(Builder& b) {
  Term x = b.pick(1, 4);
  if (b.chance(0.4)) x = x + partner_of(x);
  Speller speller(x, {-1});
  if (b.chance(0.25)) {
    const Sizes shape = b.slips() ? Sizes{x.size(-2), x.size(-1)} : Sizes{x.size(-1)};
    const Term y = native_norm(x, "native_layer_norm.out",
                               {x, shape, maybe_weight(b, shape), maybe_weight(b, shape), any_epsilon(b)});
    return b.chance(0.3) ? speller.with_parameters(y) : y;
  }
  if (x.dtype() == WICK_FLOAT32 && b.chance(0.9)) return speller.with_parameters(speller.normalized());
  return speller.with_parameters(cast(Speller(cast(x, WICK_FLOAT32), {-1}).normalized(), x.dtype()));
}

}  // namespace wick::differential
