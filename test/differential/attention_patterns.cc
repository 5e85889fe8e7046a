#include <cfloat>
#include <cmath>

#include "test/differential/patterns.h"

namespace wick::differential {
namespace {

class Attention {
 public:
  explicit Attention(Builder& builder) : b_(builder) {}

  Term build() {
    // A letter for each step between the product and the softmax; see weigh().
    const std::string steps =
        b_.one_of({"s",   "",    "ss",  "sf",  "sf",  "sw",  "sa",  "sa",  "sh", "sh",  "so",  "sm", "fs",  "hs", "as",
                   "sff", "shh", "sfh", "shf", "saf", "sfa", "soo", "sfo", "sx", "sfx", "shx", "sc", "scf", "f",  "h"});
    // The one documented liberty: what a mask hides of a cache is not looked at.
    const Fill signal = {has_cache_ ? Fill::kFinite : Fill::kSignal};
    Term q = split_heads(shared_heads_ * group_, queries_, width_, signal);
    Term k = keys_or_values(width_, signal);
    Term v = keys_or_values(b_.chance(0.7) ? width_ : b_.one_of({1, 3, 16, 40}), signal);
    if (is_flat_) {
      for (Term* part : {&q, &k, &v}) *part = flatten(*part, 0, 1);
    }
    k = transpose(k, -1, -2);
    if (b_.chance(0.4)) q = q * b_.one_of({0.5, 0.25, -0.5});
    if (b_.chance(0.25)) k = k * 0.5;

    Term scores = is_flat_ && b_.chance(0.3)
                      ? b_.op("baddbmm.out", {bias(), q, k, b_.one_of({1.0, 1.0, 0.0, 0.5}), 0.3})
                      : multiply(q, k);
    for (const char step : steps) scores = weigh(step, scores);
    const Term y = multiply(weights_of(scores), v);
    if (b_.chance(0.4)) return y;
    return is_flat_ || b_.slips() ? flatten(transpose(y, 0, 1), 1, 2) : flatten(transpose(y, 1, 2), 2, 3);
  }

 private:
  Term multiply(Term a, Term b) { return is_flat_ && b_.chance(0.7) ? b_.op("bmm.out", {a, b}) : matmul(a, b); }

  // Gives [batch, heads, length, width], from one of the layouts that models keep them in.
  Term split_heads(int heads, const Size& length, int width, Fill fill) {
    switch (b_.below(9)) {
      case 0:
        return permute(b_.input({length, batch_, heads, width}, fill), {1, 2, 0, 3});
      case 1:
        return transpose(b_.input({batch_, heads, width, length}, fill), 2, 3);
      case 2:
        return select(permute(b_.input({batch_, length, 3, heads, width}, fill), {2, 0, 3, 1, 4}), 0,
                      b_.between(-1, 2));
      case 3: {
        const int start = b_.below(4);
        return slice(b_.input({batch_, heads, length + 3, width}, fill), 2, start, length + start);
      }
      case 4:
        return b_.chance(0.5) ? slice(b_.input({batch_, heads + 1, length, width}, fill), 1, 1, kNone)
                              : slice(b_.input({batch_, heads, length, 2 * width}, fill), 3, 0, kNone, 2);
      case 5:
      case 6:
        return b_.input({batch_, heads, length, width}, fill);
      default:
        return transpose(view(b_.input({batch_, length, heads * width}, fill), {batch_, length, heads, width}), 1, 2);
    }
  }

  Term keys_or_values(int width, Fill fill) {
    Term x = split_heads(shared_heads_, has_cache_ ? queries_ : keys_, width, fill);
    if (has_cache_)
      x = slice(cached(x, 2, static_cast<int>(std::max(keys_.bound(), queries_.bound())) + 4), 2, 0, keys_);
    if (group_ == 1 || (shared_heads_ == 1 && !is_flat_ && b_.chance(0.5))) return x;
    if (b_.slips()) return b_.op("repeat.out", {x, Sizes{1, group_, 1, 1}});
    const int at = b_.slips() ? 1 : 2;
    Sizes sizes = x.sizes();
    sizes.insert(sizes.begin() + at, group_);
    const Term repeated = expand(unsqueeze(x, at), sizes);
    return flatten(b_.chance(0.5) ? b_.op("dim_order_ops::_clone_dim_order.out", {repeated, false, kNone}) : repeated,
                   1, 2);
  }

  Sizes mask_sizes() {
    const int heads = shared_heads_ * group_;
    if (is_flat_ || b_.chance(0.3))
      return b_.one_of<Sizes>({{queries_, keys_}, {keys_}, {1, keys_}, {queries_, 1}, {1, queries_, keys_}});
    return b_.one_of<Sizes>({{batch_, 1, 1, keys_},
                             {batch_, 1, 1, keys_},
                             {batch_, 1, queries_, keys_},
                             {heads, queries_, keys_},
                             {batch_, heads, queries_, keys_},
                             {1, heads, 1, keys_},
                             {batch_, 1, queries_, 1}});
  }

  Term bias() { return b_.chance(0.5) ? b_.input(mask_sizes(), {Fill::kBell}) : b_.weight(mask_sizes()); }

  // True for the keys that a query sees.
  Term seen() {
    if (b_.chance(0.6))
      return b_.chance(0.6) ? b_.input(mask_sizes(), {Fill::kMask}, WICK_BOOL)
                            : b_.weight(mask_sizes(), {Fill::kMask}, WICK_BOOL);
    const Term columns = unsqueeze(arange(b_, 0, keys_), 0);
    const Term distance = columns - unsqueeze(arange(b_, 0, queries_), 1);
    return b_.op("le.Scalar_out", {distance, b_.one_of<Size>({0, 0, 0, keys_ - queries_, 1, -1, 999})}, WICK_BOOL);
  }

  Term hidden() { return last_hidden_.emplace(apply(b_.one_of({"logical_not", "bitwise_not"}), seen())); }

  double fill(bool may_be_infinite) {
    const wick_dtype real = b_.traits().real;
    const double lowest = real == WICK_FLOAT16 ? -65504 : real == WICK_BFLOAT16 ? -0x1.fep127 : -FLT_MAX;
    if (b_.traits().finite) return -1e4;
    if (may_be_infinite && b_.chance(0.45)) return -HUGE_VAL;
    return b_.slips() ? b_.one_of({0.0, -20.0}) : b_.one_of({lowest, real == WICK_FLOAT16 ? lowest : -1e9, -1e4});
  }

  Term weigh(char step, Term scores) {
    const wick_dtype real = scores.dtype();
    switch (step) {
      case 's':  // Scaled.
        if (b_.chance(0.15))
          return scores *
                 b_.weight(b_.one_of<Sizes>({{}, {1}, {1, 1, 1}, {scores.size(-3), 1, 1}}), {Fill::kPositive, 0.3});
        return b_.chance(0.5) ? scores / 4 : scores * (b_.slips() ? -0.2 : 0.2);
      case 'f':  // Filled.
        return masked_fill(scores, hidden(), fill(true));
      case 'w':  // Filled, the other way round.
        return where(seen(), scores, number(scores, fill(true)));
      case 'a':  // With a bias added.
        return b_.chance(0.3) ? bias() + scores : b_.op("add.out", {scores, bias(), b_.slips() ? 2 : 1});
      case 'h':  // Hidden by a sum.
        return scores + where(seen(), number(scores, 0), number(scores, fill(true)));
      case 'o':  // By one minus the mask.
        return scores + (1 - cast(seen(), real)) * fill(false);
      case 'm':  // By a mask that is subtracted.
        return scores - cast(hidden(), real) * -fill(false);
      case 'x':  // Less the maximum.
        return scores - b_.op("amax.out", {scores, Sizes{b_.slips() ? -2 : -1}, true});
      default:  // Capped.
        return apply("tanh", scores / 5) * 5;
    }
  }

  Term weights_of(Term scores) {
    const int dim = b_.slips() ? -2 : b_.one_of({-1, scores.rank() - 1});
    const bool is_widened = scores.dtype() != WICK_FLOAT32 && b_.chance(0.5);
    Term weights = is_widened ? cast(scores, WICK_FLOAT32) : scores;
    weights = b_.chance(0.35) ? safe_softmax(weights, dim) : softmax(weights, dim);
    if (is_widened) weights = cast(weights, scores.dtype());
    if (last_hidden_ && b_.chance(0.25))
      weights = masked_fill(weights, b_.slips() ? hidden() : *last_hidden_, b_.slips() ? 0.5 : 0);
    // What is left of dropout.
    return b_.chance(0.2) ? b_.op("dim_order_ops::_clone_dim_order.out", {weights, false, kNone}) : weights;
  }

  Builder& b_;
  bool has_cache_ = b_.chance(0.15);
  Size batch_ = has_cache_ || b_.chance(0.4) ? 1 : b_.varying(b_.between(1, 3));
  int shared_heads_ = b_.one_of({1, 2, 2, 3});
  int group_ = b_.one_of({1, 1, 1, 2, 3});
  Size queries_ = b_.varying(b_.one_of({1, 1, 2, 3, 4, 5, 7, 16, 17, 33}));
  Size keys_ = b_.chance(0.45) ? queries_ : b_.varying(b_.one_of({1, 2, 4, 9, 17, 17, 64, 193, 210}));
  int width_ = b_.one_of({1, 2, 4, 8, 8, 16, 17, 32});
  bool is_flat_ = b_.chance(0.2);
  std::optional<Term> last_hidden_;
};

}  // namespace

Term attention(Builder& builder) { return Attention(builder).build(); }

}  // namespace wick::differential
