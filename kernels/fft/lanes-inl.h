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

// A tile is 8 floats of every line. In two steps of 4, each 128-bit block of a vector holds floats of one line, and the
// blocks' lines are four apart. Loads and stores cross blocks more cheaply than shuffles do.
constexpr Index kTile = 8;

template <class D>
HWY_INLINE void load_blocks(D d, const float* const* lines, Index at, hn::Vec<D>& first, hn::Vec<D>& second) {
  if constexpr (HWY_MAX_LANES_D(D) == 4) {
    first = hn::LoadU(d, lines[0] + at);
    second = hn::LoadU(d, lines[0] + at + 4);
  } else {
    const hn::Half<D> half;
    hn::Vec<hn::Half<D>> parts[4];
    load_blocks(half, lines, at, parts[0], parts[1]);
    load_blocks(half, lines + hn::MaxLanes(half), at, parts[2], parts[3]);
    first = hn::Combine(d, parts[2], parts[0]);
    second = hn::Combine(d, parts[3], parts[1]);
  }
}

template <class D>
HWY_INLINE void store_blocks(D d, hn::Vec<D> first, hn::Vec<D> second, float* const* lines, Index at) {
  if constexpr (HWY_MAX_LANES_D(D) == 4) {
    hn::StoreU(first, d, lines[0] + at);
    hn::StoreU(second, d, lines[0] + at + 4);
  } else if constexpr (HWY_MAX_LANES_D(D) == 8) {
    hn::StoreU(hn::ConcatLowerLower(d, second, first), d, lines[0] + at);
    hn::StoreU(hn::ConcatUpperUpper(d, second, first), d, lines[4] + at);
  } else {
    const hn::Half<D> half;
    store_blocks(half, hn::LowerHalf(half, first), hn::LowerHalf(half, second), lines, at);
    store_blocks(half, hn::UpperHalf(half, first), hn::UpperHalf(half, second), lines + hn::MaxLanes(half), at);
  }
}

// Both of these take at least a tile. A last one that is short overlaps the one before.
template <bool kWeighted>
void gather_contiguous(const Lines<const float> lines, Index reals, int swap, const float* weights, float* buffer) {
  for (Index next = 0; next < reals; next += kTile) {
    const Index at = std::min(next, reals - kTile);
    Floats tile[kTile];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) load_blocks(FloatTag(), &lines[i], at, tile[i], tile[i + 4]);
    transpose_quads(tile);
    transpose_quads(tile + 4);
    float* const parts[] = {buffer + (at + swap) * kLanes, buffer + (at + 1 - swap) * kLanes};
#pragma GCC unroll 8
    for (int i = 0; i < kTile; ++i)
      store(kWeighted ? tile[i] * splat(weights[at + i]) : tile[i], parts[i % 2] + i / 2 * 2 * kLanes);
  }
}

void scatter_contiguous(const float* buffer, float scale, const Lines<float> lines, Index reals, int swap) {
  for (Index next = 0; next < reals; next += kTile) {
    const Index at = std::min(next, reals - kTile);
    const float* const parts[] = {buffer + (at + swap) * kLanes, buffer + (at + 1 - swap) * kLanes};
    Floats tile[kTile];
#pragma GCC unroll 8
    for (int i = 0; i < kTile; ++i) tile[i] = load(parts[i % 2] + i / 2 * 2 * kLanes) * splat(scale);
    transpose_quads(tile);
    transpose_quads(tile + 4);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) store_blocks(FloatTag(), tile[i], tile[i + 4], &lines[i], at);
  }
}

#endif

// `weights`, unless null, multiply the samples of real lines.
void gather(const Lines<const float>& lines, LineFormat format, const float* weights, float* buffer) {
#if HWY_TARGET != HWY_SCALAR
  if (const Index reals = format.count * format.parts; format.step == format.parts && reals >= kTile) {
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
  if (const Index reals = format.count * format.parts; format.step == format.parts && reals >= kTile) {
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

// Eight streams that lie a power of two apart fill a set of the cache, so 8 is taken only where it saves a pass.
Index splitting_radix(Index length) {
  const Index radix = next_radix<Lanes>(length);
  return radix == 8 && (length <= 4 * kCachedLength || length > 8 * kCachedLength) ? 4 : radix;
}

// Splits a transform in place until its parts fit the cache, and finishes each part while it is there. Stockham's
// passes over the whole of a long one take a quarter more time.
void transform_in_parts(Index length, const float* roots, Index root_step, Buffers<float> part, float* result,
                        Index result_step) {
  if (length <= kCachedLength) return stockham<Lanes>(length, roots, root_step, part, result, result_step);
  const Index radix = splitting_radix(length);
  const Index rest = length / radix;
  run_pass<Lanes>(Pass<float>{radix, rest, 1, roots, root_step, part.data, part.data, rest, 1, 1});
  for (Index k = 0; k < radix; ++k) {
    transform_in_parts(rest, roots, root_step * radix, {part.data + 2 * kLanes * k * rest, part.spare},
                       result + 2 * kLanes * k * result_step, result_step * radix);
  }
}

// Only small radices split in place.
bool splits_into_cached_parts(Index length) {
  while (length > kCachedLength && is_small_radix<Lanes>(splitting_radix(length))) length /= splitting_radix(length);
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
