// The reductions, softmax and norms, each on one set of Lines.

constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Floats either_larger(Floats a, Floats b) { return hn::Max(a, b); }
HWY_INLINE Floats nan_or_larger(Floats a, Floats b) { return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(b)), b, a); }
HWY_INLINE Floats nan_or_zero(Floats x) { return hn::IfThenElseZero(hn::IsNaN(x), x); }
HWY_INLINE Floats zero_if_nan(Floats x) { return hn::IfThenZeroElse(hn::IsNaN(x), x); }
HWY_INLINE Floats nonnegative(Floats x) { return at_least(x, splat(0)); }
HWY_INLINE float first_of(Strip strip) { return hn::GetLane(strip.part[0]); }

HWY_INLINE Strip sum_of(const Lines& lines, const float* x) {
  return lines.merge_sums(
      pairwise_sum(lines.strips, repeat(0), [&](Index i) WICK_INLINED { return lines.read(x, i); }));
}

struct Deviations {
  HWY_INLINE Deviations operator+(const Deviations& other) const { return {sum + other.sum, squares + other.squares}; }

  Strip sum;
  Strip squares;
};

HWY_INLINE Deviations deviations_from(Strip center, const Lines& lines, const float* x) {
  const Deviations total = pairwise_sum(lines.strips, Deviations{repeat(0), repeat(0)}, [&](Index i) WICK_INLINED {
    const Strip deviation = lines.read(x, i, center) - center;
    return Deviations{deviation, deviation * deviation};
  });
  return {lines.merge_sums(total.sum), lines.merge_sums(total.squares)};
}

struct Moments {
  Strip mean;
  Strip squares;  // The sum of the squared deviations.
};

// The second pass also measures how far rounding took the first from the mean, so a constant line has no variance.
HWY_INLINE Moments moments_of(const Lines& lines, const float* x, bool centered = true) {
  const Strip share = repeat(1 / static_cast<float>(lines.length));
  Strip estimate = repeat(0);
  if (centered) estimate = sum_of(lines, x) * share;
  const Deviations deviations = deviations_from(estimate, lines, x);
  if (!centered) return {estimate, deviations.squares};
  const Strip error = each<zero_if_nan>(deviations.sum * share);
  return {estimate + error, each<nonnegative>(deviations.squares - error * deviations.sum)};
}

// Of sign * x.
HWY_INLINE Strip maxima_of(const Lines& lines, const float* x, float sign) {
  const Strip fill = repeat(-sign * kInfinity);
  Strip best = repeat(-kInfinity);
  for (Index i = 0; i < lines.strips; ++i) best = each<nan_or_larger>(best, lines.read(x, i, fill) * repeat(sign));
  if (!lines.is_row) return best;
  const Strip nan = lines.merge_sums(each<nan_or_zero>(best));
  return std::isnan(first_of(nan)) ? nan : lines.merge_maxima(best);
}

HWY_INLINE Floats first_match(Floats found, Floats value, Floats wanted, Floats here) {
  return hn::IfThenElse(hn::Or(hn::Eq(value, wanted), hn::IsNaN(value)), hn::Max(found, here), found);
}

// Where `wanted` first occurs. Counting down from 0 makes the first position the largest.
void find_positions(const Lines& lines, const float* x, Strip wanted, int64_t* positions) {
  Strip here = repeat(0);
  for (Index k = 0; lines.is_row && k < kVectors; ++k) here.part[k] = hn::Neg(hn::Iota(FloatTag(), k * kLanes));
  const Strip step = repeat(lines.is_row ? kStripWidth : 1);
  Strip found = repeat(-kInfinity);
  for (Index i = 0; i < lines.strips; ++i, here = here - step) {
    found = each<first_match>(found, lines.read(x, i, wanted), wanted, here);
  }
  float negated[kStripWidth];
  store_strip(lines.merge_maxima(found), negated, kStripWidth);
  // Only memory that changes between the two passes can leave a line without a match.
  for (Index k = 0; k < lines.count(); ++k)
    positions[k] = std::isinf(negated[k]) ? 0 : static_cast<int64_t>(-negated[k]);
}

HWY_INLINE Floats zero_if_masked(Floats top) { return hn::IfThenZeroElse(hn::Eq(top, splat(-kInfinity)), top); }
HWY_INLINE Floats one_if_zero(Floats x) { return hn::IfThenElse(hn::Eq(x, splat(0)), splat(1), x); }

// A NaN that the maximum misses still reaches every result, through the sum.
HWY_INLINE void softmax_of(const Lines lines, Softmax kind, const float* x, float* out) {
  Strip top = repeat(-kInfinity);
  for (Index i = 0; i < lines.strips; ++i) top = each<either_larger>(top, lines.read(x, i, top));
  top = lines.merge_maxima(top);
  if (kind == Softmax::kSafe) top = each<zero_if_masked>(top);

  const Strip total = lines.merge_sums(pairwise_sum(lines.strips, repeat(0), [&](Index i) WICK_INLINED {
    const Strip powers = each<vector_exp_nonpositive>(lines.read(x, i, repeat(-kInfinity)) - top);
    if (kind != Softmax::kLog) lines.write(powers, out, i);
    return powers;
  }));
  if (kind == Softmax::kLog) {
    const Strip log_total = lines.is_row ? repeat(vector_log(total.part[0])) : each<vector_log>(total);
    for (Index i = 0; i < lines.strips; ++i) lines.write(lines.read(x, i) - top - log_total, out, i);
  } else {
    const Strip scale = repeat(1) / each<one_if_zero>(total);
    for (Index i = 0; i < lines.strips; ++i) lines.write(lines.read(out, i) * scale, out, i);
  }
}

HWY_INLINE void normalize_row(const Norm& norm, const Lines& lines, Index row) {
  const Index offset = row * norm.length;
  const float* x = norm.x + offset;
  float* out = norm.out + offset;
  if (norm.residual != nullptr) {
    const float* residual = norm.residual + offset;
    float* sum = norm.sum != nullptr ? norm.sum + offset : out;
    for (Index i = 0; i < lines.strips; ++i) lines.write(lines.read(x, i) + lines.read(residual, i), sum, i);
    x = sum;
  }
  const Moments moments = moments_of(lines, x, norm.centered);
  const float mean = first_of(moments.mean);
  const float spread = std::sqrt(first_of(moments.squares) / norm.divisor + norm.epsilon) + norm.offset;
  const float scale = norm.gain / (spread < norm.floor ? norm.floor : spread);
  if (norm.means != nullptr) norm.means[row] = mean;
  if (norm.scales != nullptr) norm.scales[row] = scale;

  const float* weight = norm.weight;
  const float* bias = norm.bias;
  for (Index i = 0; i < lines.strips; ++i) {
    Strip y = (lines.read(x, i) - repeat(mean)) * repeat(scale);
    if (weight != nullptr) y = y * lines.read(weight, i);
    if (bias != nullptr) y = y + lines.read(bias, i);
    lines.write(y, out, i);
  }
}
