// From a transform of frames, looks back for how the signal was padded and ahead for what becomes of the spectrum.
#include <algorithm>

#include "optimizer/fuse/frames.h"
#include "optimizer/fuse/passes.h"

namespace wick::optimizer {
namespace {

using fft::Bins;

// Skips reshapes that, at the bounds, regroup only the leading dimensions. The operator checks that of each call.
Operand* before_regrouping(Operand* tensor) {
  for (Operand* source; (source = source_of(*tensor, ViewStep::kReshape)) != nullptr; tensor = source) {
    if (source->rank() == 0 || source->bound(-1) != tensor->bound(-1)) break;
  }
  return tensor;
}

// The int that a tensor of one element holds. Null if that is not clear.
Operand* int_in(Graph& graph, Operand* tensor) {
  tensor = before_index_casts(tensor);
  if (tensor->is_tensor() && tensor->dtype != ScalarType::kInt32 && tensor->dtype != ScalarType::kInt64) return nullptr;
  if (const auto value = graph.uniform_value(tensor); value && !value->is_double())
    return graph.operand(value->to<int64_t>());
  const auto* fill = tensor->made_by<Fill>();
  Operand* number = fill != nullptr ? static_cast<Operand*>(fill->value) : tensor;
  return number->kind == Kind::kInt ? number : nullptr;
}

// Matches mirror - |x|, and moves `tensor` on to x. Null if it is something else.
Operand* take_fold(Graph& graph, Operand*& tensor) {
  const Map* sub = map_of(tensor, Function::kSubtract);
  const Map* abs = sub != nullptr ? map_of(sub->b, Function::kAbs) : nullptr;
  if (abs == nullptr || !tensor->is_dense(ScalarType::kInt64) || sub->a->rank() != 0) return nullptr;
  tensor = abs->a;
  return int_in(graph, sub->a);
}

// Reflect padding is exported as x[..., last - |last - |arange(start, end)||].
bool take_reflection(Graph& graph, Operand* padded, Stft& stft) {
  const auto* pick = padded->made_by<Pick>();
  if (pick == nullptr || !pick->x->is_dense(ScalarType::kFloat32)) return false;
  Operand* places = last_dim_index(pick->indices, *pick->x);
  Operand* outer = places != nullptr ? take_fold(graph, places) : nullptr;
  Operand* inner = outer != nullptr ? take_fold(graph, places) : nullptr;
  const Arange* range = inner != nullptr && same_int(outer, inner) ? places->made_by<Arange>() : nullptr;
  if (range == nullptr || range->start > 0) return false;
  if (const std::optional<int64_t> last = inner->integer()) {
    // A place that reflects past the other end is negative, which as an index wraps around.
    const bool inside = *last >= 0 && *last < pick->x->bound(-1) && range->start >= -2 * *last &&
                        range->end->integer().value_or(0) <= 2 * *last + 1;
    if (!inside) return false;
  }
  stft.signal = pick->x;
  stft.start = range->start;
  stft.end = range->end;
  stft.mirror = inner;
  return true;
}

bool take_padding(Operand* padded, Stft& stft) {
  const auto* pad = padded->made_by<Pad>();
  if (pad == nullptr || !pad->x->is_dense(ScalarType::kFloat32)) return false;
  for (int d = 0; d < pad->x->rank() - 1; ++d) {
    if (pad->before[d]->integer() != 0 || pad->after[d]->integer() != 0) return false;
  }
  stft.signal = pad->x;
  stft.before = pad->before.back();
  stft.after = pad->after.back();
  stft.fill = static_cast<float>(pad->value);
  return true;
}

// The sizes of a reshape, if they leave nothing to infer. Only then can the operator check them.
Inputs spelled_out_shape(Graph& graph, const Operand& tensor) {
  if (source_of(tensor, ViewStep::kReshape) == nullptr) return {};
  if (!tensor.dynamic) return graph.literals(tensor.bounds());
  const Inputs& sizes = tensor.made_by<Rearrange>()->step.sizes;
  const auto is_inferred = [](const Operand* size) { return size->integer() == -1; };
  return std::none_of(sizes.begin(), sizes.end(), is_inferred) ? sizes : Inputs();
}

void take_extension(Graph& graph, Stft& stft) {
  const Inputs shape = spelled_out_shape(graph, *stft.signal);
  const auto skip_views = [&](Operand* tensor) { return shape.empty() ? tensor : before_regrouping(tensor); };
  const bool reflects = take_reflection(graph, skip_views(stft.signal), stft);
  const bool pads = take_padding(skip_views(stft.signal), stft);
  if (reflects || pads) stft.shape = shape;
}

// What the spectrum has become, some way down the chain of its sole users.
struct Result {
  enum Form { kBins, kParts, kSquaredParts };  // The last two have a dimension for the real and imaginary part.

  Operand* tensor;
  Ints dims;  // Which of the spectrum's dimensions each one is. That of the parts comes after them.
  Form form = kBins;
  Bins bins = Bins::kComplex;
  std::optional<int64_t> frames_end;

  bool can_be_written() const {
    return form == kBins && tensor->is_row_major() &&
           std::equal(dims.begin(), dims.end() - 2, ascending(tensor->rank()).begin());
  }
};

bool raises_to(const Node& node, double exponent) {
  const Map* map = node.as<Map>();
  return map != nullptr &&
         (map->function == Function::kMultiply ? exponent == 2 && map->a == map->b
                                               : map->function == Function::kPower && map->parameter == exponent);
}

bool drops_last_frames(const ViewStep& step, const Result& result, int frame_dim) {
  return step.type == ViewStep::kSlice && !result.frames_end && result.dims[step.dim] == frame_dim && step.step == 1 &&
         (step.start == nullptr || step.start->integer() == 0) && step.end != nullptr && step.end->integer();
}

// Takes in one more node, if the operator can do its work too.
bool advance(const Node& node, int rank, Result& result) {
  const bool is_complex = result.form == Result::kBins && result.bins == Bins::kComplex;
  const auto* view = node.as<Rearrange>();
  const auto* sum = node.as<Reduce>();
  if (view != nullptr && view->permutes()) {
    result.dims = arranged(result.dims, view->step.sources);
  } else if (view != nullptr && drops_last_frames(view->step, result, rank - 2)) {
    result.frames_end = view->step.end->integer();
  } else if (is_complex && node.as<Parts>() != nullptr) {
    result.form = Result::kParts;
    result.dims.push_back(rank);
  } else if (result.form == Result::kParts && raises_to(node, 2)) {
    result.form = Result::kSquaredParts;
  } else if (result.form == Result::kSquaredParts && sum != nullptr && sum->type == Reduce::kSum && !sum->keeps_dims &&
             arranged(result.dims, sum->dims) == Ints{rank}) {
    std::erase(result.dims, rank);
    result.form = Result::kBins;
    result.bins = Bins::kPower;
  } else if (is_complex && node.as<Map>() != nullptr && node.as<Map>()->function == Function::kAbs) {
    result.bins = Bins::kMagnitude;
  } else if (result.bins == Bins::kMagnitude && raises_to(node, 2)) {
    result.bins = Bins::kPower;
  } else if (result.bins == Bins::kComplex || !raises_to(node, 1)) {
    return false;
  }
  result.tensor = node.out();
  const bool stays_complex = result.form == Result::kBins && result.bins == Bins::kComplex;
  return result.tensor->dtype == (stays_complex ? ScalarType::kComplex64 : ScalarType::kFloat32) &&
         result.tensor->rank() == std::ssize(result.dims);
}

Result result_of(Operand* spectrum) {
  Result result{spectrum, ascending(spectrum->rank())};
  Result best = result;
  while (result.tensor->sole_user() != nullptr && advance(*result.tensor->sole_user(), spectrum->rank(), result)) {
    if (result.can_be_written()) best = result;
  }
  return best;
}

}  // namespace

void fuse_stft(Graph& graph) {
  for (const Node* node : graph.nodes()) {
    const auto* fft = node->as<Fft>();
    if (fft == nullptr || fft->length || node->is_constant()) continue;
    const Windowed windowed = split_window(fft->x);
    const auto* unfold = windowed.frames->made_by<Unfold>();
    if (unfold == nullptr) continue;
    const Result result = result_of(node->out());
    if (unfold->length > kLongestFrame || !unfold->x->is_dense(ScalarType::kFloat32) || !result.can_be_written()) {
      graph.miss(*node, "stft",
                 unfold->length > kLongestFrame ? "its frames are too long" : "its tensors are not row-major");
      continue;
    }
    const bool bins_first = result.dims.end()[-2] > result.dims.back();
    Stft stft{.signal = unfold->x,
              .framing = {unfold->length, unfold->hop, windowed.window, fft->normalization, bins_first},
              .frames_end = result.frames_end.value_or(INT64_MAX),
              .bins = result.bins};
    take_extension(graph, stft);
    graph.replace(result.tensor->producer, std::move(stft));
  }
}

}  // namespace wick::optimizer
