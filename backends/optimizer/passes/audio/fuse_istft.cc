// Overlap-add is exported as an accumulating index_put into zeros, at the places frame * hop + sample.
#include <algorithm>

#include "backends/optimizer/passes/audio/frames.h"
#include "backends/optimizer/passes/audio/passes.h"
#include "backends/optimizer/passes/audio/ramp.h"
#include "backends/optimizer/passes/general/copies.h"

namespace wick::optimizer {
namespace {

constexpr ScalarType kFloat32 = ScalarType::kFloat32;

// base[..., places] += values
struct Accumulation {
  Operand* base;
  Ramp places;
  Operand* values;
};

std::optional<Accumulation> accumulation_of(Graph& graph, const Operand& sum) {
  const Node* put = sum.made_by("aten::index_put.out");
  if (put == nullptr || put->argument(3)->integer() != 1 || sum.dtype != kFloat32) return std::nullopt;
  Operand* index = last_dim_index(*put->argument(1), sum);
  const std::optional<Ramp> places = index != nullptr ? ramp_of(graph, index) : std::nullopt;
  Operand* values = put->argument(2);
  if (!places || values->dtype != kFloat32 || values->rank() == 0 || values->size(-1) != index->numel())
    return std::nullopt;
  return Accumulation{put->argument(0), *places, values};
}

// The list of sizes of a tensor of zeros. Null for any other tensor.
Operand* shape_of_zeros(Graph& graph, Operand* tensor) {
  const std::optional<Scalar> value = graph.uniform_value(tensor);
  if (!value || value->to<double>() != 0 || tensor->rank() == 0) return nullptr;
  if (!tensor->dynamic) return graph.operand(Ints(tensor->sizes.begin(), tensor->sizes.end()));
  const Node* full = tensor->made_by("aten::full.out");
  return full != nullptr && !full->argument(0)->items.empty() ? full->argument(0) : nullptr;
}

Operand* before_reshapes(Operand* tensor) {
  while (tensor->producer != nullptr && tensor->producer->is_reshape()) tensor = tensor->producer->argument(0);
  return tensor;
}

struct OverlapAdd {
  Operand* shape;
  Ramp::Axis frames;  // Its step is the hop.
  Index length;
  Operand* addends;  // [..., frames, length]
};

std::optional<OverlapAdd> overlap_add_of(Graph& graph, const Operand& sum) {
  const std::optional<Accumulation> put = accumulation_of(graph, sum);
  if (!put || put->places.offset != 0 || put->places.axes.size() != 2) return std::nullopt;
  const Ramp::Axis samples = put->places.axes[1];
  Operand* shape = shape_of_zeros(graph, put->base);
  Operand* addends = before_reshapes(put->values);
  if (shape == nullptr || samples.step != 1 || samples.end != nullptr || addends->rank() < 2 ||
      addends->size(-1) != samples.size || addends->size(-2) != put->places.axes[0].size) {
    return std::nullopt;
  }
  return OverlapAdd{shape, put->places.axes[0], samples.size, addends};
}

// The tensor of which `tensor` holds only elements, however often and in whatever shape.
Operand* before_repeats(Operand* tensor) {
  while (tensor->made_by("aten::expand_copy.out") != nullptr || tensor->made_by(Graph::kView) != nullptr ||
         tensor->made_by("aten::unsqueeze_copy.out") != nullptr) {
    tensor = tensor->producer->argument(0);
  }
  return tensor;
}

// For a batch, torch.istft adds up its envelope with one index_put for each sample of the window, the first one last.
std::optional<OverlapAdd> unrolled_overlap_add_of(Graph& graph, Operand* sum, Index length) {
  OverlapAdd found{.length = length};
  for (Index sample = 0; sample < length; ++sample) {
    const std::optional<Accumulation> put = accumulation_of(graph, *sum);
    if (!put || put->places.offset != sample || put->places.axes.size() != 1) return std::nullopt;
    const Node* select = before_repeats(put->values)->made_by("aten::select_copy.int_out");
    if (select == nullptr || !names_last_dim(*select->argument(1), *select->argument(0)) ||
        select->argument(2)->integer() != sample) {
      return std::nullopt;
    }
    if (sample > 0 && (put->places.axes[0] != found.frames || select->argument(0) != found.addends))
      return std::nullopt;
    found.frames = put->places.axes[0];
    found.addends = select->argument(0);
    sum = put->base;
  }
  found.shape = shape_of_zeros(graph, sum);
  return found.shape != nullptr ? std::optional(found) : std::nullopt;
}

struct Envelope {
  Operand* weights = nullptr;
  Operand* frames = nullptr;  // How many there are, unless they are known to be as many as the signal's.
};

// Matches a `sum` that overlap-adds one vector of weights in the places where `signal` adds its frames.
std::optional<Envelope> envelope_of(Graph& graph, Operand* sum, const OverlapAdd& signal) {
  std::optional<OverlapAdd> found = overlap_add_of(graph, *sum);
  if (!found) found = unrolled_overlap_add_of(graph, sum, signal.length);
  if (!found || found->length != signal.length || found->frames.step != signal.frames.step ||
      !same_int(*found->shape->items.back(), *signal.shape->items.back())) {
    return std::nullopt;
  }
  const Node* expand = found->addends->made_by("aten::expand_copy.out");
  if (expand == nullptr || !is_weights(*expand->argument(0), signal.length)) return std::nullopt;
  if (found->frames == signal.frames) return Envelope{expand->argument(0)};
  return found->frames.end_is_size ? std::optional(Envelope{expand->argument(0), found->frames.end}) : std::nullopt;
}

// whole[..., start:end]
struct Slice {
  Operand* whole;
  Operand* start;
  Operand* end;
};

Slice slice_of(Graph& graph, Operand* part) {
  const Node* slice = part->made_by("aten::slice_copy.Tensor_out");
  if (slice == nullptr || !names_last_dim(*slice->argument(1), *part) || slice->argument(4)->integer() != 1) {
    return {part, graph.operand(std::nullopt), graph.operand(std::nullopt)};
  }
  return {slice->argument(0), slice->argument(2), slice->argument(3)};
}

// The tensor whose last two dimensions `tensor` exchanges. Null if it is made another way.
Operand* before_transposition(const Operand& tensor) {
  std::optional<Ints> dims = tensor.producer != nullptr ? permutation_of(*tensor.producer) : std::nullopt;
  if (!dims) return nullptr;
  std::swap(dims->back(), (*dims)[dims->size() - 2]);
  Operand* source = tensor.producer->argument(0);
  return std::is_sorted(dims->begin(), dims->end()) && source->is_row_major() ? source : nullptr;
}

// The _fft_c2r that makes the frames, if the operator can take its place. Else null.
const Node* transform_of(const Operand& frames, const OverlapAdd& sum) {
  const Node* fft = frames.made_by("aten::_fft_c2r.out");
  if (fft == nullptr) return nullptr;
  const Operand& spectra = *fft->argument(0);
  const bool fits = spectra.dtype == ScalarType::kComplex64 && spectra.rank() == frames.rank() &&
                    names_last_dim(*fft->argument(1), spectra) && fft->argument(3)->integer() == sum.length &&
                    spectra.size(-1) == sum.length / 2 + 1 && sum.length <= kLongestFrame && sum.frames.step > 0 &&
                    sum.frames.step <= sum.length;
  return fits ? fft : nullptr;
}

Index rows_of(const Operand& tensor, size_t row_rank) {
  return View(tensor.dtype, nullptr, Shape(tensor.sizes).first(tensor.sizes.size() - row_rank)).numel();
}

void fuse(Graph& graph, Node* last) {
  const bool divides = last->is("aten::div.out");
  Operand* out = last->out();
  Operand* dividend = divides ? last->argument(0) : out;
  if (!out->is_dense(kFloat32) || out->rank() == 0 || dividend->sizes != out->sizes) return;
  const Slice slice = slice_of(graph, dividend);
  const std::optional<OverlapAdd> sum = overlap_add_of(graph, *slice.whole);
  // Were any other node to need the sum, the transform would run twice.
  if (!sum || (dividend != out && dividend->sole_user() == nullptr) ||
      (slice.whole != dividend && slice.whole->sole_user() == nullptr)) {
    return;
  }
  const Windowed windowed = split_window(sum->addends);
  const Node* fft = transform_of(*windowed.frames, *sum);
  if (fft == nullptr || rows_of(*sum->addends, 2) != rows_of(*slice.whole, 1)) return;
  Operand* transposed = before_transposition(*fft->argument(0));
  Operand* spectra = transposed != nullptr ? transposed : fft->argument(0);
  if (!spectra->is_row_major()) return;

  std::optional<Envelope> envelope = Envelope{};
  if (divides) {
    const Slice divisor = slice_of(graph, last->argument(1));
    if (!same_int(*divisor.start, *slice.start) || !same_int(*divisor.end, *slice.end)) return;
    envelope = envelope_of(graph, divisor.whole, *sum);
    if (!envelope) return;
  }
  graph.replace(last, "wick::istft",
                {int64_t{sum->length}, sum->frames.step, windowed.window, fft->argument(2), transposed != nullptr,
                 spectra, envelope->weights, envelope->frames, sum->shape, slice.start, slice.end, out});
}

}  // namespace

void fuse_istft(Graph& graph) {
  // From the end, so that the longest pattern is found first.
  const std::vector<Node*> nodes = graph.nodes();
  if (std::none_of(nodes.begin(), nodes.end(), [](const Node* node) { return node->is("aten::_fft_c2r.out"); })) return;
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    Node* node = *at;
    if (node->is("aten::div.out") || node->is("aten::slice_copy.Tensor_out") || node->is("aten::index_put.out")) {
      fuse(graph, node);
    }
  }
}

}  // namespace wick::optimizer
