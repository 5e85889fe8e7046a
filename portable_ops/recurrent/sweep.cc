#include "portable_ops/recurrent/sweep.h"

#include <algorithm>

namespace wick::ops {
namespace {

// A row-major matrix in scratch.
struct Rows {
  Lane operator[](Index row) const { return first.from(row * width); }

  Lane first;
  Index width;
};

class Sweep {
 public:
  Sweep(const Layer& layer, const Group& group, Index most_rows, Arithmetic& arithmetic, Lane scratch)
      : layer_(layer),
        sizes_(layer.sizes),
        group_(group),
        most_rows_(most_rows),
        arithmetic_(arithmetic),
        from_input_{scratch, sizes_.gates},
        from_hidden_{from_input_[most_rows], sizes_.gates},
        memory_{from_hidden_[group.sequences], sizes_.units},
        unprojected_{memory_[group.sequences], sizes_.units},
        hidden_{unprojected_[group.sequences], sizes_.outputs},
        inputs_{hidden_[group.sequences], sizes_.features} {}

  void run() {
    for (Index i = 0; i < group_.sequences; ++i) {
      convert(hidden_[i], state_of(layer_.hidden, i), sizes_.outputs);
      if (layer_.memory != nullptr) convert(memory_[i], state_of(*layer_.memory, i), sizes_.units);
    }
    for (Step step = layer_.steps.first(is_backward()); step.batch > 0;) {
      const Index end = multiply_inputs(step);
      for (Index row = 0; step.time != end; row += rows_at(step), step = after(step)) {
        if (rows_at(step) > 0) advance(step, row);
      }
    }
    for (Index i = 0; i < group_.sequences; ++i) {
      convert(state_of(layer_.last_hidden, i), hidden_[i], sizes_.outputs);
      if (layer_.memory != nullptr) convert(state_of(*layer_.last_memory, i), memory_[i], sizes_.units);
    }
  }

 private:
  bool is_backward() const { return group_.direction == 1; }
  Step after(const Step& step) const { return layer_.steps.after(step, is_backward()); }
  Index rows_at(const Step& step) const { return std::clamp<Index>(step.batch - group_.first, 0, group_.sequences); }

  Lane state_of(const Tensor& states, Index i) const {
    return lane_of(states, 2, group_.direction * states.stride(0) + (group_.first + i) * states.stride(1));
  }

  // Takes as many steps as fit, and returns the time of the one after them.
  Index multiply_inputs(Step step) {
    Index rows = 0;
    for (; step.batch > 0 && rows + rows_at(step) <= most_rows_; step = after(step)) {
      for (Index i = 0; i < rows_at(step); ++i) {
        convert(inputs_[rows++], layer_.steps.row(layer_.x, step, group_.first + i), sizes_.features);
      }
    }
    if (rows > 0) arithmetic_.apply(kFromInput, inputs_[0].data, rows, from_input_[0].data);
    return step.time;
  }

  // The step's inputs start at `first_row` of their product.
  void advance(const Step& step, Index first_row) {
    const Index rows = rows_at(step);
    const Rows& results = sizes_.projects ? unprojected_ : hidden_;
    arithmetic_.apply(kFromHidden, hidden_[0].data, rows, from_hidden_[0].data);
    for (Index i = 0; i < rows; ++i) {
      arithmetic_.update({layer_.cell, sizes_.units, from_input_[first_row + i].data, from_hidden_[i].data,
                          memory_[i].data, results[i].data});
    }
    if (sizes_.projects) arithmetic_.apply(kProjection, unprojected_[0].data, rows, hidden_[0].data);
    for (Index i = 0; i < rows; ++i) {
      const Lane both_directions = layer_.steps.row(layer_.out, step, group_.first + i);
      convert(both_directions.from(group_.direction * sizes_.outputs), hidden_[i], sizes_.outputs);
    }
  }

  const Layer& layer_;
  const LayerSizes& sizes_;
  const Group& group_;
  Index most_rows_;
  Arithmetic& arithmetic_;
  Rows from_input_;
  Rows from_hidden_;
  Rows memory_;
  Rows unprojected_;
  Rows hidden_;
  Rows inputs_;
};

}  // namespace

Group::Group(const LayerSizes& sizes, Index groups, Index task) : direction(task / groups) {
  const Index share = sizes.batch / groups;
  const Index rest = sizes.batch % groups;
  const Index place = task % groups;
  first = place * share + std::min(place, rest);
  sequences = share + (place < rest ? 1 : 0);
}

void sweep(const Layer& layer, const Group& group, Index most_rows, Arithmetic& arithmetic, std::byte* scratch) {
  const ScalarType dtype = compute_type(layer.sizes.dtype);
  Sweep(layer, group, std::min(most_rows, layer.sizes.rows), arithmetic, {dtype, scratch, element_size(dtype)}).run();
}

int64_t sweep_bytes(const LayerSizes& sizes, Index most_sequences, Index most_rows) {
  const int64_t for_each_row = int64_t{sizes.features} + sizes.gates;
  const int64_t for_each_sequence = int64_t{sizes.gates} + int64_t{2} * sizes.units + sizes.outputs;
  return (std::min(most_rows, sizes.rows) * for_each_row + std::min(most_sequences, sizes.batch) * for_each_sequence) *
         element_size(compute_type(sizes.dtype));
}

Index sweep_cost(const LayerSizes& sizes, Index groups) {
  const float weights =
      static_cast<float>(sizes.gates) * (static_cast<float>(sizes.features) + static_cast<float>(sizes.outputs));
  return static_cast<Index>(std::min(weights * static_cast<float>(divide_up(sizes.rows, groups)), 0x1p30F));
}

}  // namespace wick::ops
