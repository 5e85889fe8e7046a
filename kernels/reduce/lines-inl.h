// Lets one algorithm serve both the innermost axis and the others. It sees its input as a sequence of strips of four
// vectors, and keeps one running value for each lane. Along a row, the strips are its consecutive pieces, and the lanes
// are merged at the end. Down columns, each lane is a line of its own.

constexpr int kVectors = 4;
constexpr Index kStripWidth = kVectors * kLanes;

struct Strip {
  Floats part[kVectors];
};

// Applies a function of vectors to each part.
template <auto kFunction, class... Strips>
HWY_INLINE Strip each(Strips... strips) {
  return {kFunction(strips.part[0]...), kFunction(strips.part[1]...), kFunction(strips.part[2]...),
          kFunction(strips.part[3]...)};
}

HWY_INLINE Floats plus(Floats a, Floats b) { return hn::Add(a, b); }
HWY_INLINE Floats minus(Floats a, Floats b) { return hn::Sub(a, b); }
HWY_INLINE Floats times(Floats a, Floats b) { return hn::Mul(a, b); }
HWY_INLINE Floats over(Floats a, Floats b) { return hn::Div(a, b); }

HWY_INLINE Strip repeat(Floats x) { return {x, x, x, x}; }
HWY_INLINE Strip repeat(float x) { return repeat(splat(x)); }
HWY_INLINE Strip operator+(Strip a, Strip b) { return each<plus>(a, b); }
HWY_INLINE Strip operator-(Strip a, Strip b) { return each<minus>(a, b); }
HWY_INLINE Strip operator*(Strip a, Strip b) { return each<times>(a, b); }
HWY_INLINE Strip operator/(Strip a, Strip b) { return each<over>(a, b); }

HWY_INLINE Floats load_part(const float* from, Index width, Index part, Floats fill) {
  const Index count = width - part * kLanes;
  if (count <= 0) return fill;
  if (count >= kLanes) return load(from + part * kLanes);
  return hn::LoadNOr(fill, FloatTag(), from + part * kLanes, static_cast<size_t>(count));
}

// Lanes from `width` on are taken from `fill`.
HWY_INLINE Strip load_strip(const float* from, Index width, Strip fill) {
  if (HWY_LIKELY(width == kStripWidth)) {
    return {load(from), load(from + kLanes), load(from + 2 * kLanes), load(from + 3 * kLanes)};
  }
  return {load_part(from, width, 0, fill.part[0]), load_part(from, width, 1, fill.part[1]),
          load_part(from, width, 2, fill.part[2]), load_part(from, width, 3, fill.part[3])};
}

HWY_INLINE void store_strip(Strip strip, float* to, Index width) {
  if (HWY_LIKELY(width == kStripWidth)) {
    HWY_UNROLL(4)
    for (Index k = 0; k < kVectors; ++k) store(strip.part[k], to + k * kLanes);
    return;
  }
  HWY_UNROLL(4)
  for (Index k = 0; k < kVectors; ++k) {
    if (width > k * kLanes) store(strip.part[k], to + k * kLanes, width - k * kLanes);
  }
}

// One row, or up to kStripWidth neighbouring columns.
struct Lines {
  static Lines row(Index length) {
    const Index strips = divide_up(length, kStripWidth);
    return {true, length, strips, kStripWidth, kStripWidth, length - (strips - 1) * kStripWidth};
  }
  static Lines columns(Index length, Index stride, Index width) {
    return {false, length, length, stride, width, width};
  }

  Index count() const { return is_row ? 1 : width; }
  Index width_of(Index strip) const { return strip == strips - 1 ? last_width : width; }
  HWY_INLINE Strip read(const float* x, Index strip, Strip fill) const {
    return load_strip(x + strip * stride, width_of(strip), fill);
  }
  HWY_INLINE Strip read(const float* x, Index strip) const { return read(x, strip, repeat(0)); }
  HWY_INLINE void write(Strip values, float* out, Index strip) const {
    store_strip(values, out + strip * stride, width_of(strip));
  }

  // These give each lane the result of its whole line.
  HWY_INLINE Strip merge_sums(Strip x) const {
    if (!is_row) return x;
    return repeat(hn::SumOfLanes(FloatTag(), hn::Add(hn::Add(x.part[0], x.part[1]), hn::Add(x.part[2], x.part[3]))));
  }
  HWY_INLINE Strip merge_maxima(Strip x) const {
    if (!is_row) return x;
    return repeat(hn::MaxOfLanes(FloatTag(), hn::Max(hn::Max(x.part[0], x.part[1]), hn::Max(x.part[2], x.part[3]))));
  }

  bool is_row;
  Index length;
  Index strips;
  Index stride;
  Index width;
  Index last_width;
};

// For a term's lambda. Called as a function, it would pass the running sums through memory.
#define WICK_INLINED __attribute__((always_inline)) HWY_ATTR

// The sum of term(i) for i below `count`. Short runs are added up in registers, and their sums in pairs.
template <class Sum, class Term>
HWY_INLINE Sum pairwise_sum(Index count, Sum zero, Term term) {
  constexpr Index kRun = 64;
  constexpr int kDeepest = 40;
  Sum unpaired[kDeepest];
  int depth = 0;
  for (Index run = 0;; ++run) {
    const Index end = std::min(count, (run + 1) * kRun);
    Sum total = zero;
    for (Index i = run * kRun; i < end; ++i) total = total + term(i);
    for (Index carry = run; end == count ? depth > 0 : carry % 2 == 1; carry /= 2) total = unpaired[--depth] + total;
    if (end == count) return total;
    unpaired[depth++] = total;
  }
}

// `first` is the number of the first of the lines. `out` is null if the algorithm writes only one result for each line.
using LineBody = FunctionRef<void(const Lines& lines, const float* x, float* out, Index first)>;

// Rows this short are transposed, to become columns.
constexpr Index kShortRow = 16;

void visit_short_rows(Index length, Index first, Index count, const float* x, float* out, LineBody body) {
  constexpr Index kSize = sizeof(float);
  HWY_ALIGN float columns[kShortRow * kStripWidth];
  const moves::Patch block(columns, kStripWidth * kSize, kSize);
  moves::copy_patch(block, {x + first * length, kSize, length * kSize}, length, count, kSize);
  body(Lines::columns(length, kStripWidth, count), columns, columns, first);
  if (out != nullptr) moves::copy_patch({out + first * length, kSize, length * kSize}, block, length, count, kSize);
}

void for_each_line(Axis axis, const float* x, float* out, Index element_cost, Workers workers, LineBody body) {
  const auto visit = [&](const Lines& lines, Index offset, Index first) {
    body(lines, x + offset, out != nullptr ? out + offset : nullptr, first);
  };
  const Index line_cost = axis.length * element_cost;
  if (axis.inner > 1) {
    const Index groups = divide_up(axis.inner, kStripWidth);
    workers.for_ranges(axis.outer * groups, line_cost * kStripWidth, [&](Index begin, Index end, int /*worker*/) {
      for (Index i = begin; i < end; ++i) {
        const Index outer = i / groups;
        const Index column = i % groups * kStripWidth;
        visit(Lines::columns(axis.length, axis.inner, std::min(kStripWidth, axis.inner - column)),
              outer * axis.length * axis.inner + column, outer * axis.inner + column);
      }
    });
  } else if (axis.length <= kShortRow) {
    const Index groups = divide_up(axis.outer, kStripWidth);
    workers.for_ranges(groups, line_cost * kStripWidth, [&](Index begin, Index end, int /*worker*/) {
      for (Index first = begin * kStripWidth; first < end * kStripWidth; first += kStripWidth) {
        visit_short_rows(axis.length, first, std::min(kStripWidth, axis.outer - first), x, out, body);
      }
    });
  } else {
    const Lines row = Lines::row(axis.length);
    workers.for_ranges(axis.outer, line_cost, [&](Index begin, Index end, int /*worker*/) {
      for (Index i = begin; i < end; ++i) visit(row, i * axis.length, i);
    });
  }
}
