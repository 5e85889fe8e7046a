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
HWY_INLINE Moments moments_of(const Lines& lines, const float* x) {
  const Strip share = repeat(1 / static_cast<float>(lines.length));
  const Strip estimate = sum_of(lines, x) * share;
  const Deviations deviations = deviations_from(estimate, lines, x);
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

// A norm's rows are short, and each of its steps waits long for the last. So a few rows take each step together.
constexpr Index kRowsAtOnce = 4;
using RowValues = std::array<Floats, kRowsAtOnce>;

// Calls `visit` with the start and the number of lanes of each vector of a row.
template <class Visit>
HWY_INLINE void for_vectors(Index begin, Index end, Visit visit) {
  for (; begin + kLanes <= end; begin += kLanes) visit(begin, kLanes);
  if (begin < end) visit(begin, end - begin);
}

// For each row, the sum of its deviations from its center and that of their squares, in all lanes.
template <bool kSquares>
HWY_INLINE void sum_deviations(const float* const (&rows)[kRowsAtOnce], Index length, const RowValues& centers,
                               RowValues& sums, RowValues& squares) {
  // Adding pieces up on their own keeps a long sum exact.
  constexpr Index kPiece = 64 * kLanes;
  sums = squares = {splat(0), splat(0), splat(0), splat(0)};
  for (Index start = 0; start < length; start += kPiece) {
    RowValues piece = {splat(0), splat(0), splat(0), splat(0)};
    RowValues piece_squares = piece;
    for_vectors(start, std::min(start + kPiece, length), [&](Index at, Index lanes) WICK_INLINED {
      HWY_UNROLL(4)
      for (Index r = 0; r < kRowsAtOnce; ++r) {
        Floats deviation = load(rows[r] + at, lanes);
        if (kSquares) deviation = hn::Sub(deviation, centers[r]);
        if (lanes < kLanes) deviation = hn::IfThenElseZero(hn::FirstN(FloatTag(), lanes), deviation);
        piece[r] = hn::Add(piece[r], deviation);
        if (kSquares) piece_squares[r] = hn::MulAdd(deviation, deviation, piece_squares[r]);
      }
    });
    HWY_UNROLL(4)
    for (Index r = 0; r < kRowsAtOnce; ++r) {
      sums[r] = hn::Add(sums[r], piece[r]);
      squares[r] = hn::Add(squares[r], piece_squares[r]);
    }
  }
  HWY_UNROLL(4)
  for (Index r = 0; r < kRowsAtOnce; ++r) {
    sums[r] = hn::SumOfLanes(FloatTag(), sums[r]);
    if (kSquares) squares[r] = hn::SumOfLanes(FloatTag(), squares[r]);
  }
}

// Up to kRowsAtOnce. As in moments_of, the second pass corrects the mean.
void normalize_rows(const Norm& norm, Index first, Index count) {
  const Index length = norm.length;
  const float* x = norm.x + first * length;
  if (norm.residual != nullptr) {
    const float* residual = norm.residual + first * length;
    float* sum = (norm.sum != nullptr ? norm.sum : norm.out) + first * length;
    for_vectors(0, count * length, [&](Index at, Index lanes) WICK_INLINED {
      store(hn::Add(load(x + at, lanes), load(residual + at, lanes)), sum + at, lanes);
    });
    x = sum;
  }
  const float* rows[kRowsAtOnce];
  for (Index r = 0; r < kRowsAtOnce; ++r) rows[r] = x + std::min(r, count - 1) * length;
  const float share = norm.centered ? 1 / static_cast<float>(length) : 0;
  RowValues estimates = {splat(0), splat(0), splat(0), splat(0)};
  RowValues sums;
  RowValues squares;
  if (norm.centered) {
    sum_deviations<false>(rows, length, estimates, sums, squares);
    HWY_UNROLL(4)
    for (Index r = 0; r < kRowsAtOnce; ++r) estimates[r] = hn::Mul(sums[r], splat(share));
  }
  sum_deviations<true>(rows, length, estimates, sums, squares);

  float means[kRowsAtOnce];
  float scales[kRowsAtOnce];
  for (Index r = 0; r < count; ++r) {
    float total = hn::GetLane(squares[r]);
    means[r] = hn::GetLane(estimates[r]);
    if (const float sum = hn::GetLane(sums[r]); norm.centered && !std::isnan(sum)) {
      means[r] += sum * share;
      total = std::max(total - sum * share * sum, 0.F);
    }
    const float spread = std::sqrt(total / norm.divisor + norm.epsilon) + norm.offset;
    scales[r] = norm.gain / (spread < norm.floor ? norm.floor : spread);
    if (norm.means != nullptr) norm.means[first + r] = means[r];
    if (norm.scales != nullptr) norm.scales[first + r] = scales[r];
  }
  const float* weight = norm.weight;
  const float* bias = norm.bias;
  for (Index r = 0; r < count; ++r) {
    const float* row = rows[r];
    const Floats mean = splat(means[r]);
    const Floats scale = splat(scales[r]);
    float* out = norm.out + (first + r) * length;
    for_vectors(0, length, [&](Index at, Index lanes) WICK_INLINED {
      Floats y = hn::Mul(hn::Sub(load(row + at, lanes), mean), scale);
      if (weight != nullptr) y = hn::Mul(y, load(weight + at, lanes));
      if (bias != nullptr) y = hn::Add(y, load(bias + at, lanes));
      store(y, out + at, lanes);
    });
  }
}
