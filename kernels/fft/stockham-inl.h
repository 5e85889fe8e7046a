// Stockham's mixed-radix FFT, written once over a lane type. Each lane holds a transform of its own.
//
// Include this inside a namespace, once for each instruction set; that is why it has no guard and no includes. It needs
// plain.h. A lane type L has Real, Vector, kCount, load, store, splat, mul_add (a * b + c) and neg_mul_add (c - a * b).
// A buffer of complex numbers alternates between a vector of real parts and a vector of imaginary parts.

template <class L>
struct Complex {
  using Real = typename L::Real;
  static constexpr Index kReals = 2 * L::kCount;

  [[gnu::always_inline]] static Complex load(const Real* buffer, Index i) {
    return {L::load(buffer + i * kReals), L::load(buffer + i * kReals + L::kCount)};
  }
  [[gnu::always_inline]] void store(Real* buffer, Index i) const {
    L::store(re, buffer + i * kReals);
    L::store(im, buffer + i * kReals + L::kCount);
  }
  // One entry of a table, in every lane.
  [[gnu::always_inline]] static Complex splat(const Real* table, Index i) {
    return {L::splat(table[2 * i]), L::splat(table[2 * i + 1])};
  }
  [[gnu::always_inline]] static Complex zero() { return {L::splat(0), L::splat(0)}; }

  [[gnu::always_inline]] Complex operator+(const Complex& z) const { return {re + z.re, im + z.im}; }
  [[gnu::always_inline]] Complex operator-(const Complex& z) const { return {re - z.re, im - z.im}; }
  [[gnu::always_inline]] Complex operator*(const Complex& z) const {
    return {L::neg_mul_add(im, z.im, re * z.re), L::mul_add(im, z.re, re * z.im)};
  }
  [[gnu::always_inline]] Complex plus_i(const Complex& z) const { return {re - z.im, im + z.re}; }
  [[gnu::always_inline]] Complex minus_i(const Complex& z) const { return {re + z.im, im - z.re}; }
  [[gnu::always_inline]] Complex scaled(Real factor) const { return {re * L::splat(factor), im * L::splat(factor)}; }
  [[gnu::always_inline]] Complex plus_scaled(const Complex& z, Real factor) const {
    return {L::mul_add(z.re, L::splat(factor), re), L::mul_add(z.im, L::splat(factor), im)};
  }

  typename L::Vector re;
  typename L::Vector im;
};

// One pass splits each of `stride` interleaved transforms into `radix` transforms of `rest` points.
template <class Real>
struct Pass {
  Index radix;
  Index rest;
  Index stride;
  const Real* roots;
  Index root_step;  // From one root of order radix * rest to the next.
  Real* from;
  // Result k of the butterfly at point p of transform q goes to k * result_step + p * point_step + q * transform_step.
  Real* to;
  Index result_step;
  Index point_step;
  Index transform_step;
};

// The butterflies: transforms of 2, 4 or 8 points, in place.
template <class L>
[[gnu::always_inline]] inline void butterfly(Complex<L> (&x)[2]) {
  const Complex<L> difference = x[0] - x[1];
  x[0] = x[0] + x[1];
  x[1] = difference;
}

template <class L>
[[gnu::always_inline]] inline void butterfly(Complex<L> (&x)[4]) {
  const Complex<L> even_sum = x[0] + x[2];
  const Complex<L> even_difference = x[0] - x[2];
  const Complex<L> odd_sum = x[1] + x[3];
  const Complex<L> odd_difference = x[1] - x[3];
  x[0] = even_sum + odd_sum;
  x[1] = even_difference.minus_i(odd_difference);
  x[2] = even_sum - odd_sum;
  x[3] = even_difference.plus_i(odd_difference);
}

template <class L>
[[gnu::always_inline]] inline void butterfly(Complex<L> (&x)[8]) {
  constexpr auto kRootOfHalf = static_cast<typename L::Real>(0.70710678118654752440);
  Complex<L> even[4] = {x[0], x[2], x[4], x[6]};
  butterfly(even);
  Complex<L> odd[4] = {x[1], x[3], x[5], x[7]};
  butterfly(odd);
  const Complex<L> first = odd[1].minus_i(odd[1]);
  const Complex<L> third = odd[3].plus_i(odd[3]);
  x[0] = even[0] + odd[0];
  x[4] = even[0] - odd[0];
  x[1] = even[1].plus_scaled(first, kRootOfHalf);
  x[5] = even[1].plus_scaled(first, -kRootOfHalf);
  x[2] = even[2].minus_i(odd[2]);
  x[6] = even[2].plus_i(odd[2]);
  x[3] = even[3].plus_scaled(third, -kRootOfHalf);
  x[7] = even[3].plus_scaled(third, kRootOfHalf);
}

// For an odd radix. Points j and radix - j share their cosines and sines, and so do results k and radix - k.
template <class L, int kRadix>
[[gnu::always_inline]] inline void odd_butterfly(Complex<L> (&x)[kRadix], const typename L::Real (&roots)[2 * kRadix]) {
  constexpr int kPairs = kRadix / 2;
  const Complex<L> first = x[0];
  Complex<L> sums[kPairs];
  Complex<L> differences[kPairs];
#pragma GCC unroll 8
  for (int j = 1; j <= kPairs; ++j) {
    sums[j - 1] = x[j] + x[kRadix - j];
    differences[j - 1] = x[j] - x[kRadix - j];
    x[0] = x[0] + sums[j - 1];
  }
#pragma GCC unroll 8
  for (int k = 1; k <= kPairs; ++k) {
    Complex<L> cosines = first.plus_scaled(sums[0], roots[2 * k]);
    Complex<L> sines = differences[0].scaled(roots[2 * k + 1]);
#pragma GCC unroll 8
    for (int j = 2; j <= kPairs; ++j) {
      cosines = cosines.plus_scaled(sums[j - 1], roots[2 * (j * k % kRadix)]);
      sines = sines.plus_scaled(differences[j - 1], roots[2 * (j * k % kRadix) + 1]);
    }
    x[k] = cosines.plus_i(sines);
    x[kRadix - k] = cosines.minus_i(sines);
  }
}

// A pass whose butterflies fit in registers. It may work in place.
template <class L, int kRadix, class Real = typename L::Real>
[[gnu::noinline]] void run_small_pass(const Pass<Real> pass) {
  using Z = Complex<L>;
  [[maybe_unused]] Real roots[2 * kRadix];
  if constexpr (kRadix % 2 == 1) {
    for (int i = 0; i < 2 * kRadix; ++i) roots[i] = pass.roots[i / 2 * 2 * pass.rest * pass.root_step + i % 2];
  }
  const Real* from = pass.from;
  const Index span = pass.rest * pass.stride;
  for (Index p = 0; p < pass.rest; ++p) {
    Real* to = pass.to + p * pass.point_step * Z::kReals;
    for (Index q = 0; q < pass.stride; ++q, from += Z::kReals, to += pass.transform_step * Z::kReals) {
      Z x[kRadix];
#pragma GCC unroll 8
      for (int j = 0; j < kRadix; ++j) x[j] = Z::load(from, j * span);
      if constexpr (kRadix % 2 == 1) {
        odd_butterfly(x, roots);
      } else {
        butterfly(x);
      }
      x[0].store(to, 0);
#pragma GCC unroll 8
      for (int k = 1; k < kRadix; ++k) {
        (p == 0 ? x[k] : x[k] * Z::splat(pass.roots, k * p * pass.root_step)).store(to, k * pass.result_step);
      }
    }
  }
}

// A pass of any odd radix: odd_butterfly, with the sums and differences kept where their points were.
template <class L, class Real = typename L::Real>
[[gnu::noinline]] void run_large_pass(const Pass<Real> pass) {
  using Z = Complex<L>;
  const Index radix = pass.radix;
  const Index span = pass.rest * pass.stride;
  const Index root_pitch = 2 * pass.rest * pass.root_step;
  Real* from = pass.from;
  for (Index p = 0; p < pass.rest; ++p) {
    Real* to = pass.to + p * pass.point_step * Z::kReals;
    for (Index q = 0; q < pass.stride; ++q, from += Z::kReals, to += pass.transform_step * Z::kReals) {
      Z total = Z::load(from, 0);
      for (Index j = 1; j <= radix / 2; ++j) {
        const Z low = Z::load(from, j * span);
        const Z high = Z::load(from, (radix - j) * span);
        (low + high).store(from, j * span);
        (low - high).store(from, (radix - j) * span);
        total = total + (low + high);
      }
      total.store(to, 0);
      for (Index k = 1; k <= radix / 2; ++k) {
        Z cosines = Z::load(from, 0);
        Z sines = Z::zero();
        for (Index j = 1, turn = k; j <= radix / 2; ++j, turn += turn + k < radix ? k : k - radix) {
          cosines = cosines.plus_scaled(Z::load(from, j * span), pass.roots[turn * root_pitch]);
          sines = sines.plus_scaled(Z::load(from, (radix - j) * span), pass.roots[turn * root_pitch + 1]);
        }
        const Index mirror = radix - k;
        (cosines.plus_i(sines) * Z::splat(pass.roots, k * p * pass.root_step)).store(to, k * pass.result_step);
        (cosines.minus_i(sines) * Z::splat(pass.roots, mirror * p * pass.root_step))
            .store(to, mirror * pass.result_step);
      }
    }
  }
}

// A single lane is firmware's, which spends its flash on fewer radices.
template <class L>
inline constexpr bool kHasAllRadices = L::kCount > 1;

template <class L>
constexpr bool is_small_radix(Index radix) {
  return kHasAllRadices<L> ? radix <= 8 : radix <= 5 && radix != 3;
}

template <class L>
Index next_radix(Index length) {
  // Two passes of 4 are quicker than one of 8 and one of 2.
  if (kHasAllRadices<L> && length % 8 == 0 && length % 32 != 16) return 8;
  if (length % 4 == 0) return 4;
  Index radix = 2;
  while (length % radix != 0) ++radix;
  return radix;
}

template <class L, class Real = typename L::Real>
void run_pass(const Pass<Real>& pass) {
  if (pass.radix == 2) return run_small_pass<L, 2>(pass);
  if (pass.radix == 4) return run_small_pass<L, 4>(pass);
  if (pass.radix == 5) return run_small_pass<L, 5>(pass);
  if constexpr (kHasAllRadices<L>) {
    if (pass.radix == 3) return run_small_pass<L, 3>(pass);
    if (pass.radix == 7) return run_small_pass<L, 7>(pass);
    if (pass.radix == 8) return run_small_pass<L, 8>(pass);
  }
  run_large_pass<L>(pass);
}

// The forward transform of `length` points. Every `root_step`th entry of `roots` is a root of that order. Given a
// `result`, the last pass writes there instead of to a buffer, with `result_step` between points.
template <class L, class Real = typename L::Real>
void stockham(Index length, const Real* roots, Index root_step, Buffers<Real>& buffers, Real* result = nullptr,
              Index result_step = 1) {
  for (Index stride = 1; length > 1;) {
    const Index radix = next_radix<L>(length);
    length /= radix;
    Real* from = buffers.data;
    // A last pass of small butterflies leaves each point where it was, so it spares the cache the other buffer.
    if (length > 1 || !is_small_radix<L>(radix)) buffers.swap();
    const bool delivers = length == 1 && result != nullptr;
    const Index step = delivers ? result_step : 1;
    run_pass<L>(Pass<Real>{radix, length, stride, roots, root_step * stride, from, delivers ? result : buffers.data,
                           stride * step, radix * stride, step});
    stride *= radix;
  }
}
