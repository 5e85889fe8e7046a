// Casts between float32 and the other formats.

using IntTag = hn::RebindToSigned<FloatTag>;
using BitsTag = hn::RebindToUnsigned<FloatTag>;

// As many elements of type T as a vector has floats.
template <class T>
HWY_INLINE auto load_as(const std::byte* from) {
  return hn::LoadU(hn::Rebind<T, FloatTag>(), reinterpret_cast<const T*>(from));
}

template <class Vector>
HWY_INLINE void store_as(Vector values, std::byte* to) {
  hn::StoreU(values, hn::DFromV<Vector>(), reinterpret_cast<hn::TFromV<Vector>*>(to));
}

template <class T>
HWY_INLINE Floats load_small_integers(const std::byte* from) {
  return hn::ConvertTo(FloatTag(), hn::PromoteTo(IntTag(), load_as<T>(from)));
}

template <class T>
HWY_INLINE void store_low_bits(hn::Vec<BitsTag> bits, std::byte* to) {
  store_as(hn::TruncateTo(hn::Rebind<T, FloatTag>(), bits), to);
}

// NaN and whatever is out of range give the lowest int32, as PyTorch does on x86.
HWY_INLINE hn::Vec<BitsTag> truncated(Floats x) {
  const Floats in_range = hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0x1p31F)), x, splat(-0x1p31F));
  return hn::BitCast(BitsTag(), hn::ConvertTo(IntTag(), in_range));
}

HWY_INLINE hn::Vec<BitsTag> bfloat16_bits(Floats x) {
  const BitsTag tag;
  const auto bits = hn::BitCast(tag, x);
  const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(tag, 1));
  const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(tag, 0x7fff)), is_odd));
  return hn::IfThenElse(hn::RebindMask(tag, hn::IsNaN(x)), hn::Set(tag, 0x7fc0), rounded);
}

template <Format kFormat>
HWY_INLINE Floats load_format(const std::byte* from) {
  using enum Format;
  if constexpr (kFormat == kBool) return hn::Min(load_small_integers<uint8_t>(from), splat(1));
  if constexpr (kFormat == kUInt8) return load_small_integers<uint8_t>(from);
  if constexpr (kFormat == kInt8) return load_small_integers<int8_t>(from);
  if constexpr (kFormat == kInt16) return load_small_integers<int16_t>(from);
  if constexpr (kFormat == kInt32) return hn::ConvertTo(FloatTag(), load_as<int32_t>(from));
  if constexpr (kFormat == kFloat16) return load(reinterpret_cast<const Half*>(from));
  return load(reinterpret_cast<const BFloat16*>(from));
}

template <Format kFormat>
HWY_INLINE void store_format(Floats x, std::byte* to) {
  using enum Format;
  if constexpr (kFormat == kBool) {
    store_low_bits<uint8_t>(hn::IfThenZeroElse(hn::RebindMask(BitsTag(), hn::Eq(x, splat(0))), hn::Set(BitsTag(), 1)),
                            to);
  }
  if constexpr (kFormat == kUInt8 || kFormat == kInt8) store_low_bits<uint8_t>(truncated(x), to);
  if constexpr (kFormat == kInt16) store_low_bits<uint16_t>(truncated(x), to);
  if constexpr (kFormat == kInt32) store_as(truncated(x), to);
  if constexpr (kFormat == kFloat16) store_as(hn::DemoteTo(hn::Rebind<hwy::float16_t, FloatTag>(), x), to);
  if constexpr (kFormat == kBFloat16) store_low_bits<uint16_t>(bfloat16_bits(x), to);
}

// These two take whole vectors.
template <Format kFormat>
void widen_vectors(const void* from, void* to, Index count) {
  for (Index i = 0; i < count; i += kLanes) {
    store(load_format<kFormat>(static_cast<const std::byte*>(from) + i * size_of(kFormat)),
          static_cast<float*>(to) + i);
  }
}

template <Format kFormat>
void narrow_vectors(const void* from, void* to, Index count) {
  for (Index i = 0; i < count; i += kLanes) {
    store_format<kFormat>(load(static_cast<const float*>(from) + i),
                          static_cast<std::byte*>(to) + i * size_of(kFormat));
  }
}

// Few targets convert 64-bit integers in vectors, and models hold few of them.
template <class To, class From>
void cast_one_by_one(const void* from, void* to, Index count) {
  for (Index i = 0; i < count; ++i) {
    From value = static_cast<const From*>(from)[i];
    if constexpr (std::is_same_v<To, int64_t>) value = std::abs(value) < 0x1p63F ? value : -0x1p63F;
    static_cast<To*>(to)[i] = static_cast<To>(value);
  }
}

using Cast = void (*)(const void* from, void* to, Index count);

struct Casts {
  Cast widen;
  Cast narrow;
};

template <Format kFormat>
constexpr Casts kVectorCasts{widen_vectors<kFormat>, narrow_vectors<kFormat>};
template <class T>
constexpr Casts kScalarCasts{cast_one_by_one<float, T>, cast_one_by_one<T, float>};

// By Format.
constexpr Casts kCasts[] = {
    kVectorCasts<Format::kBool>,    kVectorCasts<Format::kUInt8>,
    kVectorCasts<Format::kInt8>,    kVectorCasts<Format::kInt16>,
    kVectorCasts<Format::kFloat16>, kVectorCasts<Format::kBFloat16>,
    kVectorCasts<Format::kInt32>,   kScalarCasts<float>,
    kScalarCasts<int64_t>,          kScalarCasts<double>,
};

// The elements after the last whole vector pass through the stack.
void cast_all(Cast cast, const void* from, Index from_size, void* to, Index to_size, Index count) {
  const Index rest = count % kLanes;
  const Index whole = count - rest;
  cast(from, to, whole);
  if (rest == 0) return;
  HWY_ALIGN std::byte given[8 * kLanes] = {};
  HWY_ALIGN std::byte made[8 * kLanes];
  std::memcpy(given, static_cast<const std::byte*>(from) + whole * from_size, static_cast<size_t>(rest * from_size));
  cast(given, made, kLanes);
  std::memcpy(static_cast<std::byte*>(to) + whole * to_size, made, static_cast<size_t>(rest * to_size));
}

void widen_all(Format format, const void* from, float* to, Index count) {
  cast_all(kCasts[static_cast<int>(format)].widen, from, size_of(format), to, sizeof(float), count);
}

void narrow_all(Format format, const float* from, void* to, Index count) {
  cast_all(kCasts[static_cast<int>(format)].narrow, from, sizeof(float), to, size_of(format), count);
}
