// Overlap-add is exported as an accumulating Put into zeros, at the places frame * hop + sample.
#include <algorithm>

#include "optimizer/fuse/frames.h"
#include "optimizer/fuse/passes.h"
#include "optimizer/fuse/ramp.h"

namespace wick::optimizer {
namespace {

// base[..., places] += values
struct Accumulation {
  Operand* base;
  Ramp places;
  Operand* values;
};

std::optional<Accumulation> accumulation_of(Graph& graph, const Operand& sum) {
  const auto* put = sum.made_by<Put>();
  if (put == nullptr || !put->accumulates || !sum.is_float()) return std::nullopt;
  Operand* index = last_dim_index(put->indices, sum);
  const std::optional<Ramp> places = index != nullptr ? ramp_of(graph, index) : std::nullopt;
  if (!places || !put->values->is_float() || put->values->rank() == 0 || put->values->bound(-1) != index->numel())
    return std::nullopt;
  return Accumulation{put->x, *places, put->values};
}

// The sizes of a tensor of zeros. Empty for any other tensor.
Inputs shape_of_zeros(Graph& graph, Operand* tensor) {
  const std::optional<Scalar> value = graph.uniform_value(tensor);
  if (!value || value->to<double>() != 0) return {};
  if (!tensor->dynamic) return graph.literals(tensor->bounds());
  return tensor->made_by<Fill>() != nullptr ? tensor->made_by<Fill>()->sizes : Inputs();
}

struct OverlapAdd {
  Inputs shape;
  Ramp::Axis frames;  // Its step is the hop.
  Index length;
  Operand* addends;  // [..., frames, length]
};

std::optional<OverlapAdd> overlap_add_of(Graph& graph, const Operand& sum) {
  const std::optional<Accumulation> put = accumulation_of(graph, sum);
  if (!put || put->places.offset != 0 || put->places.axes.size() != 2) return std::nullopt;
  const Ramp::Axis samples = put->places.axes[1];
  const Inputs shape = shape_of_zeros(graph, put->base);
  Operand* addends = put->values;
  while (Operand* source = source_of(*addends, ViewStep::kReshape)) addends = source;
  if (shape.empty() || samples.step != 1 || samples.end != nullptr || addends->rank() < 2 ||
      addends->bound(-1) != samples.size || addends->bound(-2) != put->places.axes[0].size) {
    return std::nullopt;
  }
  return OverlapAdd{shape, put->places.axes[0], samples.size, addends};
}

// For a batch, torch.istft adds up its envelope with one Put for each sample of the window, the first one last.
std::optional<OverlapAdd> unrolled_overlap_add_of(Graph& graph, Operand* sum, Index length) {
  OverlapAdd found{.length = length};
  for (Index sample = 0; sample < length; ++sample) {
    const std::optional<Accumulation> put = accumulation_of(graph, *sum);
    if (!put || put->places.offset != sample || put->places.axes.size() != 1) return std::nullopt;
    // All the values are equal, so it makes no difference how they are repeated or arranged.
    const auto* view = put->values->made_by<Rearrange>();
    while (view != nullptr && view->step.type != ViewStep::kSelect) view = view->x->made_by<Rearrange>();
    if (view == nullptr || view->step.dim != view->x->rank() - 1 || view->step.start->integer() != sample)
      return std::nullopt;
    if (sample > 0 && (put->places.axes[0] != found.frames || view->x != found.addends)) return std::nullopt;
    found.frames = put->places.axes[0];
    found.addends = view->x;
    sum = put->base;
  }
  found.shape = shape_of_zeros(graph, sum);
  return !found.shape.empty() ? std::optional(found) : std::nullopt;
}

// Matches a `sum` that overlap-adds one vector of weights in the places where `signal` adds its frames.
bool take_envelope(Graph& graph, Operand* sum, const OverlapAdd& signal, Istft& istft) {
  std::optional<OverlapAdd> found = overlap_add_of(graph, *sum);
  if (!found) found = unrolled_overlap_add_of(graph, sum, signal.length);
  if (!found || found->length != signal.length || found->frames.step != signal.frames.step ||
      !same_int(found->shape.back(), signal.shape.back())) {
    return false;
  }
  istft.envelope = source_of(*found->addends, ViewStep::kExpand);
  if (found->frames != signal.frames) istft.envelope_frames = found->frames.end;
  return istft.envelope != nullptr && is_weights(*istft.envelope, signal.length) &&
         (found->frames == signal.frames || found->frames.end_is_size);
}

// whole[..., start:end]
struct Slice {
  Operand* whole;
  Operand* start = nullptr;
  Operand* end = nullptr;
};

Slice slice_of(Operand* part) {
  const auto* view = part->made_by<Rearrange>();
  const bool is_slice = view != nullptr && view->step.type == ViewStep::kSlice && view->step.step == 1 &&
                        view->step.dim == part->rank() - 1;
  return is_slice ? Slice{view->x, view->step.start, view->step.end} : Slice{part};
}

// The tensor whose last two dimensions `tensor` exchanges. Null if it is made another way.
Operand* before_transposition(const Operand& tensor) {
  const auto* view = tensor.made_by<Rearrange>();
  if (view == nullptr || !view->permutes() || !view->x->is_row_major()) return nullptr;
  Ints dims = view->step.sources;
  std::swap(dims.back(), dims.end()[-2]);
  return std::is_sorted(dims.begin(), dims.end()) ? view->x : nullptr;
}

Index rows_of(const Operand& tensor, size_t row_rank) {
  return View(tensor.dtype, nullptr, Shape(tensor.bounds()).first(tensor.shape.size() - row_rank)).numel();
}

void fuse(Graph& graph, Node* last) {
  Operand* out = last->out();
  const Map* division = map_of(out, Function::kDivide);
  Operand* dividend = division != nullptr ? static_cast<Operand*>(division->a) : out;
  if (!out->is_dense(ScalarType::kFloat32) || out->rank() == 0 || !same_bounds(*dividend, *out)) return;
  const Slice slice = slice_of(dividend);
  const std::optional<OverlapAdd> sum = overlap_add_of(graph, *slice.whole);
  // Were any other node to need the sum, the transform would run twice.
  if (!sum || (dividend != out && dividend->sole_user() == nullptr) ||
      (slice.whole != dividend && slice.whole->sole_user() == nullptr)) {
    return;
  }
  const Windowed windowed = split_window(sum->addends);
  const auto* fft = windowed.frames->made_by<Fft>();
  if (fft == nullptr || fft->length != sum->length || fft->x->bound(-1) != sum->length / 2 + 1 ||
      sum->frames.step <= 0 || rows_of(*sum->addends, 2) != rows_of(*slice.whole, 1)) {
    return;
  }
  Operand* transposed = before_transposition(*fft->x);
  Istft istft{.spectra = transposed != nullptr ? transposed : static_cast<Operand*>(fft->x),
              .framing = {sum->length, sum->frames.step, windowed.window, fft->normalization, transposed != nullptr},
              .shape = sum->shape,
              .start = slice.start,
              .end = slice.end};
  if (sum->length > kLongestFrame || sum->frames.step > sum->length || !istft.spectra->is_row_major()) {
    if (slice.whole == out) graph.miss(*last, "istft", "its frames are too long, leave gaps, or are not row-major");
    return;
  }
  if (division != nullptr) {
    const Slice divisor = slice_of(division->b);
    if (!same_int(divisor.start, slice.start) || !same_int(divisor.end, slice.end) ||
        !take_envelope(graph, divisor.whole, *sum, istft)) {
      return;
    }
  }
  graph.replace(last, std::move(istft));
}

}  // namespace

void fuse_istft(Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  if (std::none_of(nodes.begin(), nodes.end(), [](const Node* node) { return node->as<Fft>() != nullptr; })) return;
  // From the end, so that the longest pattern is found first.
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    if (!(*at)->erased && (*at)->meaning && !(*at)->is_constant()) fuse(graph, *at);
  }
}

}  // namespace wick::optimizer
