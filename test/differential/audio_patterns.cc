#include <algorithm>

#include "test/differential/patterns.h"

namespace wick::differential {
namespace {

// The exporter spells it as an index.
Term reflected(Term x, int before, int after) {
  Builder& b = *x.builder;
  if (b.chance(0.3)) return b.op("reflection_pad1d.out", {x, Sizes{before, after}});
  const Term last = b.op("scalar_tensor.out", {x.size(-1) - 1}, WICK_INT64);
  const Term positions = last - apply("abs", last - apply("abs", arange(b, -before, x.size(-1) + after)));
  return b.op("index.Tensor_out", {x, indices(x.rank() - 1, {positions})});
}

Term padded(Term x, int frame) {
  Builder& b = *x.builder;
  const int before = b.one_of({frame / 2, frame / 2, 0, frame - 1});
  const int after = b.one_of({frame / 2, frame / 2, 0, 1});
  if (b.chance(0.3)) return x;
  if (b.chance(0.4)) return pad(x, {b.slips() ? -1 : before, after}, b.slips() ? 0.5 : 0);
  Sizes sizes = x.sizes();
  const Term wide = reflected(view(x, {1, count_of(Sizes(sizes.begin(), sizes.end() - 1)), x.size(-1)}), before, after);
  sizes.back() = wide.size(-1);
  return view(wide, sizes);
}

Term as_real(Term z) { return z.builder->op("view_as_real_copy.out", {z}, WICK_FLOAT32); }
Term magnitude(Term z) { return z.builder->op("abs.out", {z}, WICK_FLOAT32); }

Term features(Term z) {
  Builder& b = *z.builder;
  if (b.chance(0.2)) z = slice(z, b.one_of({-1, -2}), b.below(2), -1);
  switch (b.below(4)) {
    case 0:
      return magnitude(z);
    case 1:
      return pow(magnitude(z), b.one_of({2, 2, 1}));
    case 2:
      return sum(pow(as_real(z), 2), {b.slips() ? -2 : -1}, b.slips());
    default:
      return as_real(z);
  }
}

// Of [batch, count, frame].
Term overlap_add(Term frames, int hop) {
  Builder& b = *frames.builder;
  const Size length = frames.size(2) + (frames.size(1) - 1) * hop;
  const Term positions = b.op("unfold_copy.out", {arange(b, 0, length, WICK_INT32), 0, frames.size(2), hop});
  const Term start = b.op("full.out", {Sizes{frames.size(0), length}, b.slips() ? 1 : 0});
  return b.op("index_put.out", {start, indices(1, {flatten(positions, 0, 1)}), flatten(frames, 1, 2), true});
}

Term inverse(Term z, Term window, int hop) {
  Builder& b = *z.builder;
  const int frame = window.fixed_size(0);
  Term frames = b.op("_fft_c2r.out", {z, Sizes{2}, b.one_of({2, 2, 1, 0}), frame}, WICK_FLOAT32);
  if (b.chance(0.85)) frames = frames * (b.chance(0.5) ? view(window, {1, 1, frame}) : window);
  const int start = b.one_of({0, frame / 2, frame / 2, 1});
  const Argument end = b.one_of<Argument>({kNone, -(frame / 2), 5});
  const Term signal = slice(overlap_add(frames, hop), 1, start, end);
  if (hop > frame || b.chance(0.3)) return signal;
  const Term envelope = overlap_add(expand(pow(window, 2), {1, frames.size(1), frame}), hop);
  return signal / slice(envelope, 1, start, end);
}

}  // namespace

Term spectrum(Builder& b) {
  if (b.traits().real != WICK_FLOAT32) throw Unfit();
  const int frame = b.one_of({2, 7, 8, 16, 20, 30, 33, 64, 100, 128, 202, 400});
  const int hop = b.one_of({1, 3, std::max(frame / 4, 1), frame / 2, frame / 2, frame, frame + 3});
  Sizes sizes = b.one_of<Sizes>({{}, {1}, {1}, {b.varying(3)}, {b.varying(2)}, {2, 2}});
  sizes.push_back(b.varying(frame + b.between(0, 20 * hop), frame));
  const Term window = b.weight({frame}, {Fill::kPositive, 0.2});
  Term frames = b.op("unfold_copy.out", {padded(b.input(sizes), frame),
                                         b.one_of<int>({-1, static_cast<int>(sizes.size()) - 1}), frame, hop});
  if (b.chance(0.85)) frames = b.chance(0.7) ? frames * window : window * frames;
  Term z = b.op("_fft_r2c.out", {frames, Sizes{frames.rank() - 1}, b.one_of({0, 0, 1, 2}), !b.slips()}, WICK_COMPLEX64);
  const bool is_turned = b.chance(0.6);
  if (is_turned) z = transpose(z, -1, -2);
  if (z.rank() != 3 || b.chance(0.5)) return features(z);
  if (b.chance(0.5)) z = z * apply("sigmoid", magnitude(z));
  return inverse(is_turned ? transpose(z, 1, 2) : z, window, b.slips() ? hop + 1 : hop);
}

}  // namespace wick::differential
