#include "optimizer/ir/operators.h"

#include <algorithm>

namespace wick::optimizer {

bool ViewStep::permutes(int rank) const {
  return type == kArrange && std::ssize(sources) == rank && std::count(sources.begin(), sources.end(), -1) == 0;
}

std::optional<std::pair<Sizes, Sizes>> Pad::margins() const {
  std::pair<Sizes, Sizes> margins;
  for (const auto& [given, known] : {std::pair(&before, &margins.first), std::pair(&after, &margins.second)}) {
    for (const Operand* margin : *given) {
      const int64_t size = margin->integer().value_or(-1);
      if (size < 0 || size >= kLargestWindow) return std::nullopt;
      known->push_back(static_cast<Index>(size));
    }
  }
  return margins;
}

int64_t Window::count(Index pixels, bool rounds_up) const {
  const int64_t room = int64_t{pixels} + before + after - reach() + (rounds_up ? stride - 1 : 0);
  if (room < 0) return 0;
  const int64_t last = room / stride;
  // A window that only rounding adds must not start in the padding.
  return rounds_up && last * stride - before >= pixels ? last : last + 1;
}

}  // namespace wick::optimizer
