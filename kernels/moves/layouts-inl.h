// Copies of a rectangle from one layout to another. T is the unsigned integer of an element's size.

template <class T>
T* row_of(Patch patch, Index row) {
  return reinterpret_cast<T*>(patch.data + row * patch.row_step);
}

// A row's last vector overlaps the one before it, so rows need at least one.
template <class Tag>
void copy_short_rows(Patch to, Patch from, Index rows, Index bytes) {
  constexpr Index kStep = hn::MaxLanes(Tag());
  for (Index row = 0; row < rows; ++row) {
    const uint8_t* source = row_of<uint8_t>(from, row);
    uint8_t* target = row_of<uint8_t>(to, row);
    for (Index i = 0; i < bytes - kStep; i += kStep) hn::StoreU(hn::LoadU(Tag(), source + i), Tag(), target + i);
    hn::StoreU(hn::LoadU(Tag(), source + bytes - kStep), Tag(), target + bytes - kStep);
  }
}

void copy_rows(Patch to, Patch from, Index rows, Index bytes) {
  constexpr Index kWorthACall = 512;
  if (bytes < 4 * kLanes) return copy_short_rows<hn::Full128<uint8_t>>(to, from, rows, bytes);
  if (bytes < kWorthACall) return copy_short_rows<hn::ScalableTag<uint8_t>>(to, from, rows, bytes);
  for (Index row = 0; row < rows; ++row) {
    std::memmove(row_of<uint8_t>(to, row), row_of<uint8_t>(from, row), static_cast<size_t>(bytes));
  }
}

// From 16 bytes at each of several places that are `step` bytes apart.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const std::byte* from, [[maybe_unused]] Index step) {
  if constexpr (Tag().MaxBytes() == 16) {
    return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<Tag>*>(from));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, from + step, step), load_blocks(half, from, step));
  }
}

template <class T>
struct Layouts {
  // Vectors of 512 bits would only make more rectangles too narrow for these loops.
  using Tag = hn::CappedTag<T, 32 / sizeof(T)>;
  static constexpr Index kWidth = hn::MaxLanes(Tag());
  static constexpr Index kSide = 16 / sizeof(T);  // Of the squares that shuffles within 16 bytes can transpose.
  static constexpr Index kSize = sizeof(T);

  static void fill_rows(Patch to, Patch from, Index rows, Index columns) {
    for (Index row = 0; row < rows; ++row) {
      T value;
      std::memcpy(&value, row_of<std::byte>(from, row), sizeof(T));
      T* target = row_of<T>(to, row);
      for (Index i = 0; i < columns - kWidth; i += kWidth) hn::StoreU(hn::Set(Tag(), value), Tag(), target + i);
      hn::StoreU(hn::Set(Tag(), value), Tag(), target + columns - kWidth);
    }
  }

  // The element after a row's last may not exist, so the last vector takes the odd lanes from one place earlier.
  static void copy_every_other(Patch to, Patch from, Index rows, Index columns) {
    const Tag tag;
    for (Index row = 0; row < rows; ++row) {
      const T* source = row_of<T>(from, row);
      T* target = row_of<T>(to, row);
      for (Index i = 0; i < columns - kWidth; i += kWidth) {
        const T* pairs = source + 2 * i;
        hn::StoreU(hn::ConcatEven(tag, hn::LoadU(tag, pairs + kWidth), hn::LoadU(tag, pairs)), tag, target + i);
      }
      const T* pairs = source + 2 * (columns - kWidth) - 1;
      hn::StoreU(hn::ConcatOdd(tag, hn::LoadU(tag, pairs + kWidth), hn::LoadU(tag, pairs)), tag,
                 target + columns - kWidth);
    }
  }

  // kSide rows of kWidth columns. Each round of interleaving moves one bit of the row number into the column number.
  static HWY_INLINE void transpose_block(std::byte* to, Index to_step, const std::byte* from, Index from_step) {
    const Tag tag;
    hn::Vec<Tag> x[kSide];
    HWY_UNROLL(16)
    for (Index i = 0; i < kSide; ++i) x[i] = load_blocks(tag, from + i * from_step, kSide * from_step);
    HWY_UNROLL(4)
    for (Index bit = 1; bit < kSide; bit *= 2) {
      hn::Vec<Tag> mixed[kSide];
      HWY_UNROLL(8)
      for (Index i = 0; i < kSide / 2; ++i) {
        mixed[2 * i] = hn::InterleaveLower(tag, x[i], x[i + kSide / 2]);
        mixed[2 * i + 1] = hn::InterleaveUpper(tag, x[i], x[i + kSide / 2]);
      }
      HWY_UNROLL(16)
      for (Index i = 0; i < kSide; ++i) x[i] = mixed[i];
    }
    HWY_UNROLL(16)
    for (Index i = 0; i < kSide; ++i) hn::StoreU(x[i], tag, reinterpret_cast<T*>(to + i * to_step));
  }

  // The last blocks overlap their neighbours. A cache line of the source is used up before the next is touched, since
  // rows that lie a power of two apart evict one another.
  static void transpose(Patch to, Patch from, Index rows, Index columns) {
    constexpr Index kLine = 64 / kSize;
    for (Index first = 0; first < rows; first += kLine) {
      const Index end = std::min(first + kLine, rows);
      for (Index c = 0; c < columns; c += kWidth) {
        const Index column = std::min(c, columns - kWidth);
        for (Index r = first; r < end; r += kSide) {
          const Index row = std::min(r, rows - kSide);
          transpose_block(row_of<std::byte>(to, row) + column * kSize, to.row_step,
                          from.data + column * from.column_step + row * kSize, from.column_step);
        }
      }
    }
  }

  // False if no vector loop suits the layouts.
  static bool copy(Patch to, Patch from, Index rows, Index columns) {
    if (to.column_step != kSize || columns < kWidth) return false;
    if (from.column_step == 0) {
      fill_rows(to, from, rows, columns);
    } else if (from.column_step == 2 * kSize && columns > kWidth) {
      copy_every_other(to, from, rows, columns);
    } else if (from.row_step == kSize && rows >= kSide) {
      transpose(to, from, rows, columns);
    } else {
      return false;
    }
    return true;
  }
};

template <size_t kSize>
void copy_one_by_one(Patch to, Patch from, Index rows, Index columns) {
  constexpr Index kShortLoop = 8;
  if (columns < kShortLoop && columns < rows) {
    return copy_one_by_one<kSize>(to.transposed(), from.transposed(), columns, rows);
  }
  for (Index row = 0; row < rows; ++row) {
    const std::byte* source = row_of<std::byte>(from, row);
    std::byte* target = row_of<std::byte>(to, row);
    HWY_UNROLL(4)
    for (Index i = 0; i < columns; ++i) std::memmove(target + i * to.column_step, source + i * from.column_step, kSize);
  }
}

template <class T>
void copy_as(Patch to, Patch from, Index rows, Index columns) {
  if (!Layouts<T>::copy(to, from, rows, columns)) copy_one_by_one<sizeof(T)>(to, from, rows, columns);
}

void copy_in_any_layout(Patch to, Patch from, Index rows, Index columns, Index element_size) {
  if (to.column_step != element_size && to.row_step == element_size) {
    to = to.transposed();
    from = from.transposed();
    std::swap(rows, columns);
  }
  if (to.column_step == element_size && from.column_step == element_size && columns * element_size >= 16) {
    return copy_rows(to, from, rows, columns * element_size);
  }
  switch (element_size) {
    case 1:
      return copy_as<uint8_t>(to, from, rows, columns);
    case 2:
      return copy_as<uint16_t>(to, from, rows, columns);
    case 4:
      return copy_as<uint32_t>(to, from, rows, columns);
    case 8:
      return copy_as<uint64_t>(to, from, rows, columns);
    default:
      return copy_one_by_one<16>(to, from, rows, columns);
  }
}

// Several processors gather more slowly by their instruction for it than one element at a time.
void gather_elements(const uint32_t* from, const int32_t* offsets, uint32_t* to, Index count) {
  const hn::ScalableTag<int32_t> ints;
  const hn::ScalableTag<uint32_t> elements;
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const auto steps = hn::Sub(hn::LoadU(ints, offsets + i), hn::Set(ints, offsets[i]));
    if (hn::AllTrue(ints, hn::Eq(steps, hn::Iota(ints, 0)))) {
      hn::StoreU(hn::LoadU(elements, from + offsets[i]), elements, to + i);
    } else if (offsets[i] + kLanes - 1 <= offsets[count - 1] &&  // So a whole vector can be read.
               hn::AllTrue(elements, hn::Lt(hn::BitCast(elements, steps), hn::Set(elements, kLanes)))) {
      const auto near = hn::LoadU(elements, from + offsets[i]);
      hn::StoreU(hn::TableLookupLanes(near, hn::IndicesFromVec(elements, steps)), elements, to + i);
    } else {
      HWY_UNROLL(16)
      for (Index k = 0; k < kLanes; ++k) to[i + k] = from[offsets[i + k]];
    }
  }
  for (; i < count; ++i) to[i] = from[offsets[i]];
}
