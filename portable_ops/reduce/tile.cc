#include "portable_ops/reduce/tile.h"

namespace wick::ops {
namespace {

Tile transposed(Tile tile) { return {{tile.first.dtype, tile.first.data, tile.gap}, tile.first.step}; }

}  // namespace

void convert_tile(Tile to, Tile from, Index lanes, Index length) {
  if (to.gap == length * to.first.step && from.gap == length * from.first.step) {
    convert(to.first, from.first, lanes * length);
  } else if (lanes > length) {
    convert_tile(transposed(to), transposed(from), length, lanes);
  } else {
    for (Index i = 0; i < lanes; ++i) convert(to.lane(i), from.lane(i), length);
  }
}

}  // namespace wick::ops
