// A product gives what each tap of each pixel adds. The result is cut into steps of one stride, and a task finishes
// some steps of some filters, so no two tasks add to the same place.
#include <algorithm>
#include <functional>

#include "kernels/gemm/convolution_methods.h"
#include "kernels/gemm/tiles.h"
#include "kernels/moves/moves.h"

namespace wick {
namespace {

// Of a task's product, which stays in the second-level cache.
constexpr Index kColumns = 3 * kWidestPanel;
constexpr Index kRows = 32 * kTileRows;

struct Task {
  Index image;  // A group of a batch.
  Index first_filter, filters;
  Index first_step, steps;
};

// How many earlier pixels reach into a step.
Index reach_of(const Convolution::Axis& axis) { return divide_up(axis.taps, axis.stride) - 1; }

// Writes a row for each tap of each filter, and a column for each pixel that reaches the task's steps.
void multiply(const Convolution& conv, const Task& task, float* terms, float* scratch) {
  const Convolution::Axis& axis = conv.axes[2];
  const Index first = task.first_step - reach_of(axis);
  const Index columns = task.steps + reach_of(axis);
  const Index begin = std::clamp<Index>(-first, 0, columns);
  const Index end = std::clamp<Index>(axis.pixels - first, begin, columns);
  const Index rows = task.filters * axis.taps;
  if (end - begin < columns) std::fill_n(terms, rows * kColumns, 0.F);
  if (begin == end) return;
  const Index weights = conv.filters * axis.taps;
  gemm({.rows = rows,
        .columns = end - begin,
        .depth = conv.channels,
        .a = {conv.weight + task.image % conv.groups * conv.channels * weights + task.first_filter * axis.taps, 1,
              weights},
        .b = {conv.x + task.image * conv.channels * axis.pixels + first + begin, axis.pixels},
        .c = terms + begin,
        .c_stride = kColumns},
       scratch);
}

// Sums one filter's terms, and lays the steps end to end.
void overlap(const Convolution::Axis& axis, Index steps, float* terms, float* line) {
  terms += reach_of(axis);
  for (Index tap = axis.stride; tap < axis.taps; ++tap) {
    float* sums = terms + tap % axis.stride * kColumns;
    std::transform(sums, sums + steps, terms + tap * kColumns - tap / axis.stride, sums, std::plus());
  }
  constexpr Index kFloat = sizeof(float);
  moves::copy_patch({line, axis.stride * kFloat, kFloat}, {terms, kFloat, kColumns * kFloat}, steps, axis.stride,
                    kFloat);
}

void run(const Convolution& conv, const Task& task, float* scratch) {
  const Convolution::Axis& axis = conv.axes[2];
  float* terms = scratch;
  float* line = terms + std::max(kRows, axis.taps) * kColumns;
  multiply(conv, task, terms, line + axis.taps * kColumns);

  const Index first = task.first_step * axis.stride - axis.padding;
  const Index begin = std::max<Index>(first, 0);
  const Index count = std::min(first + task.steps * axis.stride, axis.positions) - begin;
  float* out = conv.out + task.image * conv.filters * axis.positions;
  Epilogue epilogue{.activation = conv.activation};
  if (conv.bias != nullptr) epilogue.bias = {conv.bias + task.image % conv.groups * conv.filters, 1, 0};
  for (Index i = 0; i < task.filters; ++i) {
    overlap(axis, task.steps, terms + i * axis.taps * kColumns, line);
    std::copy_n(line + (begin - first), count, out + (task.first_filter + i) * axis.positions + begin);
    tile_kernels().finish(epilogue, {task.first_filter + i, 1, begin, count}, out, axis.positions);
  }
}

}  // namespace

Index overlap_add_scratch_floats(Index channels, Index taps) {
  return (std::max(kRows, taps) + taps) * kColumns + gemm_scratch_floats(channels, kColumns);
}

void overlap_add(Workers workers, const Convolution& conv, float* scratch) {
  const Convolution::Axis& axis = conv.axes[2];
  const Index first_step = axis.padding / axis.stride;
  const Index end_step = divide_up(axis.positions + axis.padding, axis.stride);
  const Index steps = kColumns - reach_of(axis);
  const Index filters = std::max<Index>(kRows / axis.taps, 1);
  const Index step_parts = divide_up(end_step - first_step, steps);
  const Index filter_parts = divide_up(conv.filters, filters);
  const Index each = overlap_add_scratch_floats(conv.channels, axis.taps);
  const Index cost = std::min(conv.channels * axis.taps, Workers::kMinTaskCost) * std::min(steps, axis.pixels);
  const Index tasks = conv.batches * conv.groups * step_parts * filter_parts;
  workers.for_ranges(tasks, cost, [&](Index begin, Index end, int worker) {
    for (Index i = begin; i < end; ++i) {
      const Index filter = i % filter_parts * filters;
      const Index step = first_step + i / filter_parts % step_parts * steps;
      run(conv,
          {i / filter_parts / step_parts, filter, std::min(filters, conv.filters - filter), step,
           std::min(steps, end_step - step)},
          scratch + worker * each);
    }
  });
}

}  // namespace wick
