// Highway's vectors as a lane type, the moves between lines and lanes, and transforms of lanes. Only for tuned.cc.

static_assert(kLanes <= kMostLanes);

struct Lanes {
  using Real = float;
  using Vector = Floats;
  static constexpr Index kCount = kLanes;

  static HWY_INLINE Floats load(const float* from) { return hn::Load(FloatTag(), from); }
  static HWY_INLINE void store(Floats value, float* to) { hn::Store(value, FloatTag(), to); }
  static HWY_INLINE Floats splat(float value) { return hn::Set(FloatTag(), value); }
  static HWY_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return hn::MulAdd(a, b, c); }
  static HWY_INLINE Floats neg_mul_add(Floats a, Floats b, Floats c) { return hn::NegMulAdd(a, b, c); }
};

// Where each lane's line starts. When lines run out, the spare lanes repeat the last one.
template <class T>
using Lines = std::array<T*, kLanes>;

template <class T>
Lines<T> evenly_spaced(T* first, Index step, Index count) {
  Lines<T> lines;
  for (Index lane = 0; lane < kLanes; ++lane) lines[lane] = first + std::min(lane, count - 1) * step;
  return lines;
}

template <class T>
bool are_adjacent(const Lines<T>& lines, LineFormat format) {
  for (Index lane = 1; lane < kLanes; ++lane) {
    if (lines[lane] - lines[0] != lane * format.parts) return false;
  }
  return true;
}

#if HWY_TARGET != HWY_SCALAR

// Four floats from every fourth line. Loads and stores cross 128-bit blocks more cheaply than shuffles do.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const float* const* lines, Index at) {
  if constexpr (HWY_MAX_LANES_D(D) == 4) {
    return hn::LoadU(d, lines[0] + at);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, lines + hn::MaxLanes(half), at), load_blocks(half, lines, at));
  }
}

template <class D>
HWY_INLINE void store_blocks(D d, hn::Vec<D> blocks, float* const* lines, Index at) {
  if constexpr (HWY_MAX_LANES_D(D) == 4) {
    hn::StoreU(blocks, d, lines[0] + at);
  } else {
    const hn::Half<D> half;
    store_blocks(half, hn::LowerHalf(half, blocks), lines, at);
    store_blocks(half, hn::UpperHalf(half, blocks), lines + hn::MaxLanes(half), at);
  }
}

// Transposes the 4 x 4 matrix in each block.
HWY_INLINE void transpose_blocks(Floats (&rows)[4]) {
  const FloatTag d;
  const Floats low_even = hn::InterleaveLower(d, rows[0], rows[2]);
  const Floats low_odd = hn::InterleaveLower(d, rows[1], rows[3]);
  const Floats high_even = hn::InterleaveUpper(d, rows[0], rows[2]);
  const Floats high_odd = hn::InterleaveUpper(d, rows[1], rows[3]);
  rows[0] = hn::InterleaveLower(d, low_even, low_odd);
  rows[1] = hn::InterleaveUpper(d, low_even, low_odd);
  rows[2] = hn::InterleaveLower(d, high_even, high_odd);
  rows[3] = hn::InterleaveUpper(d, high_even, high_odd);
}

// Both of these take at least 4 reals. A last step that is short overlaps the one before.
template <bool kWeighted>
void gather_contiguous(const Lines<const float> lines, Index reals, int swap, const float* weights, float* buffer) {
  for (Index next = 0; next < reals; next += 4) {
    const Index at = std::min(next, reals - 4);
    Floats tile[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) tile[i] = load_blocks(FloatTag(), &lines[i], at);
    transpose_blocks(tile);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      store(kWeighted ? tile[i] * splat(weights[at + i]) : tile[i], buffer + (at + (i ^ swap)) * kLanes);
    }
  }
}

void scatter_contiguous(const float* buffer, float scale, const Lines<float> lines, Index reals, int swap) {
  for (Index next = 0; next < reals; next += 4) {
    const Index at = std::min(next, reals - 4);
    Floats tile[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) tile[i] = load(buffer + (at + (i ^ swap)) * kLanes) * splat(scale);
    transpose_blocks(tile);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) store_blocks(FloatTag(), tile[i], &lines[i], at);
  }
}

#endif

// `weights`, unless null, multiply the samples of real lines.
void gather(const Lines<const float>& lines, LineFormat format, const float* weights, float* buffer) {
#if HWY_TARGET != HWY_SCALAR
  if (const Index reals = format.count * format.parts; format.step == format.parts && reals >= 4) {
    if (weights != nullptr) return gather_contiguous<true>(lines, reals, 0, weights, buffer);
    return gather_contiguous<false>(lines, reals, format.swap, nullptr, buffer);
  }
#endif
  const float* first = lines[0];
  if (!are_adjacent(lines, format)) {
    for (Index lane = 0; lane < kLanes; ++lane) read_line(lines[lane], format, buffer + lane, kLanes);
  } else if (format.parts == 1) {
    for (Index i = 0; i < format.count; ++i) store(load(first + i * format.step), buffer + i * kLanes);
  } else {
    for (Index i = 0; i < format.count; ++i) {
      Floats re;
      Floats im;
      hn::LoadInterleaved2(FloatTag(), first + i * format.step, re, im);
      store(re, buffer + (2 * i + format.swap) * kLanes);
      store(im, buffer + (2 * i + 1 - format.swap) * kLanes);
    }
  }
  for (Index i = 0; weights != nullptr && i < format.count; ++i) {
    store(load(buffer + i * kLanes) * splat(weights[i]), buffer + i * kLanes);
  }
}

void scatter(const float* buffer, float scale, const Lines<float>& lines, LineFormat format) {
#if HWY_TARGET != HWY_SCALAR
  if (const Index reals = format.count * format.parts; format.step == format.parts && reals >= 4) {
    return scatter_contiguous(buffer, scale, lines, reals, format.swap);
  }
#endif
  float* first = lines[0];
  const Floats factor = splat(scale);
  if (!are_adjacent(lines, format)) {
    for (Index lane = 0; lane < kLanes; ++lane) write_line(buffer + lane, kLanes, scale, lines[lane], format);
  } else if (format.parts == 1) {
    for (Index i = 0; i < format.count; ++i) {
      store(load(buffer + i * kLanes) * factor, first + i * format.step);
    }
  } else {
    for (Index i = 0; i < format.count; ++i) {
      const Floats re = load(buffer + (2 * i + format.swap) * kLanes);
      const Floats im = load(buffer + (2 * i + 1 - format.swap) * kLanes);
      hn::StoreInterleaved2(re * factor, im * factor, FloatTag(), first + i * format.step);
    }
  }
}

// Two buffers of `size` complex vectors each.
Buffers<float> lane_buffers(float* work, Index size) { return {work, work + 2 * kLanes * size}; }

// The longest transform whose two buffers fit a first-level cache.
constexpr Index kCachedLength = 4096 / (2 * kLanes);

// Splits a transform in place until its parts fit the cache, and finishes each part while it is there. Stockham's
// passes over the whole of a long one take a quarter more time.
void transform_in_parts(Index length, const float* roots, Index root_step, Buffers<float> part, float* result,
                        Index result_step) {
  if (length <= kCachedLength) return stockham<Lanes>(length, roots, root_step, part, result, result_step);
  const Index radix = next_radix<Lanes>(length);
  const Index rest = length / radix;
  run_pass<Lanes>(Pass<float>{radix, rest, 1, roots, root_step, part.data, part.data, rest, 1, 1});
  for (Index k = 0; k < radix; ++k) {
    transform_in_parts(rest, roots, root_step * radix, {part.data + 2 * kLanes * k * rest, part.spare},
                       result + 2 * kLanes * k * result_step, result_step * radix);
  }
}

// Only small radices split in place.
bool splits_into_cached_parts(Index length) {
  while (length > kCachedLength && is_small_radix<Lanes>(next_radix<Lanes>(length)))
    length /= next_radix<Lanes>(length);
  return length <= kCachedLength;
}

void smooth_transform(Index length, const float* roots, Index root_step, Buffers<float>& buffers) {
  if (length <= kCachedLength || !splits_into_cached_parts(length)) {
    return stockham<Lanes>(length, roots, root_step, buffers);
  }
  HWY_ALIGN float spare[2 * kLanes * kCachedLength];
  transform_in_parts(length, roots, root_step, {buffers.data, spare}, buffers.spare, 1);
  buffers.swap();
}

void transform_lanes(const Plan<float>& plan, Buffers<float>& buffers) {
  const auto smooth = static_cast<Index>(plan.smooth);
  transform<Lanes>(
      plan, [&](Buffers<float>& data) { smooth_transform(smooth, plan.roots, 1, data); }, buffers);
}
