// Transforms of every kind and length, made from forward complex ones of a smooth length.
//
// Include this after stockham-inl.h, and as that is included. A buffer of reals holds one vector for each.

template <class L, class Real = typename L::Real>
void multiply_by_table(const Real* table, Index count, Real* data) {
  for (Index k = 0; k < count; ++k) (Complex<L>::load(data, k) * Complex<L>::splat(table, k)).store(data, k);
}

// Rader: in the order of a generator's powers, all points but the first make a cyclic convolution. A second forward
// transform in the place of the inverse gives the results in that same order.
template <class L, class Real = typename L::Real>
void prime_transform(const Plan<Real>& plan, SmoothTransform<typename L::Real> smooth_transform,
                     Buffers<Real>& buffers) {
  using Z = Complex<L>;
  const Index size = plan.points - 1;
  const int32_t* powers = plan.powers();
  const Z first = Z::load(buffers.data, 0);
  buffers.swap();
  const Buffers<Real> before = buffers;
  for (Index k = 0; k < size; ++k) Z::load(before.spare, powers[k]).store(before.data, k);
  smooth_transform(buffers);
  const Z sum = first + Z::load(buffers.data, 0);
  multiply_by_table<L>(plan.filter, size, buffers.data);
  (first + Z::load(buffers.data, 0)).store(buffers.data, 0);  // That adds it to every result.
  smooth_transform(buffers);
  buffers.swap();
  const Buffers<Real> after = buffers;
  sum.store(after.data, 0);
  for (Index k = 0; k < size; ++k) Z::load(after.spare, k).store(after.data, powers[k]);
}

// Reads the plan's `inputs` and writes its `outputs`.
template <class L, class Real = typename L::Real>
void complex_transform(const Plan<Real>& plan, SmoothTransform<typename L::Real> smooth_transform,
                       Buffers<Real>& buffers) {
  using Z = Complex<L>;
  const auto smooth = static_cast<Index>(plan.smooth);
  for (Index k = plan.inputs; k < std::max(smooth, plan.points); ++k) Z::zero().store(buffers.data, k);
  if (!plan.convolves()) return smooth_transform(buffers);
  if (plan.uses_rader()) return prime_transform<L>(plan, smooth_transform, buffers);

  // Bluestein: 2 j k = j j + k k - (k - j) (k - j), which makes the transform a convolution with a chirp.
  multiply_by_table<L>(plan.chirp, plan.inputs, buffers.data);
  smooth_transform(buffers);
  multiply_by_table<L>(plan.filter, smooth, buffers.data);
  smooth_transform(buffers);
  // Read backwards, a second forward transform is the inverse.
  buffers.swap();
  const Buffers<Real> last = buffers;
  for (Index k = 0; k < plan.outputs; ++k) {
    (Z::load(last.spare, k == 0 ? 0 : smooth - k) * Z::splat(plan.chirp, k)).store(last.data, k);
  }
}

// Turns the spectrum of packed samples into the real signal's half spectrum, apart from its two ends. With `undo`, it
// turns a half spectrum into the packed one, reversed, so that a forward transform gives the samples.
template <class L, class Real = typename L::Real>
void untangle(const Plan<Real>& plan, bool undo, Real* data) {
  using Z = Complex<L>;
  const Real gain = undo ? Real{1} : Real{0.5};
  const Real* twists = plan.twists;
  for (Index low = 1, high = plan.points - 1; low <= high; ++low, --high) {
    const Z a = Z::load(data, undo ? high : low);
    const Z b = Z::load(data, undo ? low : high);
    const Z even = Z{a.re + b.re, a.im - b.im}.scaled(gain);
    const Z odd = (Z{a.re - b.re, a.im + b.im} * Z::splat(twists, low)).scaled(gain);
    (even + odd).store(data, low);
    Z{even.re - odd.re, odd.im - even.im}.store(data, high);
  }
}

template <class L, class Real = typename L::Real>
void real_to_complex(const Plan<Real>& plan, SmoothTransform<typename L::Real> smooth_transform,
                     Buffers<Real>& buffers) {
  using Z = Complex<L>;
  const auto zero = L::splat(0);
  if (!plan.packed) {
    for (Index i = plan.length - 1; i >= 0; --i) Z{L::load(buffers.data + i * L::kCount), zero}.store(buffers.data, i);
  }
  complex_transform<L>(plan, smooth_transform, buffers);
  Real* data = buffers.data;
  const Z first = Z::load(data, 0);
  if (plan.packed) {
    untangle<L>(plan, false, data);
    Z{first.re - first.im, zero}.store(data, plan.points);
  }
  Z{plan.packed ? first.re + first.im : first.re, zero}.store(data, 0);
  if (plan.kind != Kind::kRealToFull) return;
  for (Index k = half_bins(plan.length); k < plan.length; ++k) {
    const Z mirror = Z::load(data, plan.length - k);
    Z{mirror.re, mirror.im * L::splat(-1)}.store(data, k);
  }
}

// Ignores the imaginary parts at zero frequency and at Nyquist's, as PyTorch does.
template <class L, class Real = typename L::Real>
void complex_to_real(const Plan<Real>& plan, SmoothTransform<typename L::Real> smooth_transform,
                     Buffers<Real>& buffers) {
  using Z = Complex<L>;
  Real* data = buffers.data;
  const auto first = Z::load(data, 0).re;
  if (plan.packed) {
    const auto last = Z::load(data, plan.points).re;
    Z{first + last, first - last}.store(data, 0);
    untangle<L>(plan, true, data);
    return complex_transform<L>(plan, smooth_transform, buffers);
  }
  // A bin and its mirror image together add twice the real part of either's wave.
  Z{first, L::splat(0)}.store(data, 0);
  for (Index k = 1; k < plan.inputs; ++k) {
    const Z bin = Z::load(data, k);
    Z{bin.re * L::splat(2), bin.im * L::splat(-2)}.store(data, k);
  }
  complex_transform<L>(plan, smooth_transform, buffers);
  for (Index i = 0; i < plan.length; ++i) L::store(Z::load(buffers.data, i).re, buffers.data + i * L::kCount);
}

// Unscaled. For Kind::kInverse, the caller exchanges real and imaginary parts before and after.
template <class L, class Real = typename L::Real>
void transform(const Plan<Real>& plan, SmoothTransform<typename L::Real> smooth_transform, Buffers<Real>& buffers) {
  if (reads_reals(plan.kind)) return real_to_complex<L>(plan, smooth_transform, buffers);
  if (writes_reals(plan.kind)) return complex_to_real<L>(plan, smooth_transform, buffers);
  complex_transform<L>(plan, smooth_transform, buffers);
}
