// From an _fft_r2c of frames, looks back for how the signal was padded and ahead for what becomes of the spectrum.
#include <algorithm>
#include <limits>
#include <numeric>

#include "backends/optimizer/passes/audio/frames.h"
#include "backends/optimizer/passes/audio/passes.h"
#include "backends/optimizer/passes/general/copies.h"
#include "kernels/fft/tuned.h"

namespace wick::optimizer {
namespace {

using fft::Bins;

// Arguments of wick::stft.
struct Source {
  Operand* signal;
  Argument padding = Ints{0, 0};
  double fill = 0;
  Argument reflection = Ints{};
  Argument shape = Ints{};
};

// Skips reshapes that, at the bounds, regroup only the leading dimensions. The operator checks that of each call.
Operand* before_regrouping(Operand* tensor) {
  while (tensor->producer != nullptr && tensor->producer->is_reshape()) {
    Operand* source = tensor->producer->argument(0);
    if (source->rank() == 0 || source->size(-1) != tensor->size(-1)) break;
    tensor = source;
  }
  return tensor;
}

// The int that a tensor of one element holds. Null if that is not clear.
Operand* int_in(Graph& graph, Operand* tensor) {
  while (is_index_cast(tensor->producer)) tensor = tensor->producer->argument(0);
  if (tensor->dtype != ScalarType::kInt32 && tensor->dtype != ScalarType::kInt64) return nullptr;
  if (const std::optional<Scalar> value = graph.uniform_value(tensor)) return graph.operand(value->to<int64_t>());
  const Node* node = tensor->made_by("aten::scalar_tensor.out");
  return node != nullptr && node->argument(0)->kind == Kind::kInt ? node->argument(0) : nullptr;
}

// Matches mirror - |x|, and moves `tensor` on to x. Null if it is something else.
Operand* take_fold(Graph& graph, Operand*& tensor) {
  const Node* sub = tensor->made_by("aten::sub.out");
  const Node* abs =
      sub != nullptr && sub->argument(2)->integer() == 1 ? sub->argument(1)->made_by("aten::abs.out") : nullptr;
  if (abs == nullptr || !tensor->is_dense(ScalarType::kInt64) || sub->argument(0)->rank() != 0) return nullptr;
  tensor = abs->argument(0);
  return int_in(graph, sub->argument(0));
}

// Reflect padding is exported as x[..., last - |last - |arange(start, end)||].
bool take_reflection(Graph& graph, Operand* padded, Source& source) {
  const Node* index = padded->made_by("aten::index.Tensor_out");
  if (index == nullptr || !index->argument(0)->is_dense(ScalarType::kFloat32)) return false;
  Operand* signal = index->argument(0);
  Operand* places = last_dim_index(*index->argument(1), *signal);
  Operand* outer = places != nullptr ? take_fold(graph, places) : nullptr;
  Operand* inner = outer != nullptr ? take_fold(graph, places) : nullptr;
  const std::optional<Arange> range = inner != nullptr && same_int(*outer, *inner) ? arange_of(*places) : std::nullopt;
  if (!range || range->start > 0) return false;
  if (const std::optional<int64_t> last = inner->integer()) {
    // A place that reflects past the other end is negative, which as an index wraps around.
    const bool inside = *last >= 0 && *last < signal->size(-1) && range->start >= -2 * *last &&
                        range->end->integer().value_or(0) <= 2 * *last + 1;
    if (!inside) return false;
  }
  source.signal = signal;
  source.reflection = std::vector{graph.operand(range->start), range->end, inner};
  return true;
}

bool take_padding(Operand* padded, Source& source) {
  const Node* pad = padded->made_by("aten::constant_pad_nd.out");
  if (pad == nullptr || !pad->argument(0)->is_dense(ScalarType::kFloat32) || !pad->argument(2)->number()) return false;
  const std::vector<Operand*>& amounts = pad->argument(1)->items;
  const auto is_zero = [](const Operand* amount) { return amount->integer() == 0; };
  if (amounts.size() < 2 || !std::all_of(amounts.begin() + 2, amounts.end(), is_zero)) return false;
  source.signal = pad->argument(0);
  source.padding = std::vector{amounts[0], amounts[1]};
  source.fill = pad->argument(2)->number()->to<double>();
  return true;
}

// The sizes of a reshape, if they leave nothing to infer. Only then can the operator check them.
std::optional<Argument> spelled_out_shape(const Operand& view) {
  if (view.producer == nullptr || !view.producer->is_reshape()) return std::nullopt;
  if (!view.dynamic) return Ints(view.sizes.begin(), view.sizes.end());
  Operand* sizes = view.producer->argument(1);
  const auto is_inferred = [](const Operand* size) { return size->integer() == -1; };
  if (std::any_of(sizes->items.begin(), sizes->items.end(), is_inferred)) return std::nullopt;
  return sizes;
}

Source source_of(Graph& graph, Operand* unfolded) {
  const std::optional<Argument> shape = spelled_out_shape(*unfolded);
  const auto skip_views = [&](Operand* tensor) { return shape ? before_regrouping(tensor) : tensor; };
  Source source{unfolded};
  const bool reflects = take_reflection(graph, skip_views(unfolded), source);
  const bool pads = take_padding(skip_views(source.signal), source);
  if (shape && (reflects || pads)) source.shape = *shape;
  return source;
}

// What the spectrum has become, some way down the chain of its sole users.
struct Result {
  enum Form { kBins, kParts, kSquaredParts };  // The last two have a dimension for the real and imaginary part.

  Operand* tensor;
  Ints dims;  // Which of the spectrum's dimensions each one is. That of the parts comes after them.
  Form form = kBins;
  Bins bins = Bins::kComplex;
  std::optional<int64_t> frames_end;

  int position_of(int64_t dim) const {
    return static_cast<int>(std::find(dims.begin(), dims.end(), dim) - dims.begin());
  }
  bool bins_first() const { return dims[dims.size() - 2] > dims.back(); }
  bool can_be_written() const {
    Ints order(dims.size());
    std::iota(order.begin(), order.end(), 0);
    return form == kBins && std::equal(order.begin(), order.end() - 2, dims.begin()) && tensor->is_row_major();
  }
};

bool raises_to(Graph& graph, const Node& node, double exponent) {
  if (node.is("aten::mul.out")) return exponent == 2 && node.argument(0) == node.argument(1);
  if (!node.is("aten::pow.Tensor_Scalar_out")) return false;
  const std::optional<Scalar> given = graph.uniform_value(node.argument(1));
  return given && given->to<double>() == exponent;
}

bool drops_last_frames(const Node& node, const Result& result, int frame_dim) {
  return node.is("aten::slice_copy.Tensor_out") && !result.frames_end &&
         names_dim(*node.argument(1), *result.tensor, result.position_of(frame_dim)) &&
         (node.argument(2)->is_none() || node.argument(2)->integer() == 0) && node.argument(3)->integer() &&
         node.argument(4)->integer() == 1;
}

bool sums_parts(const Node& node, const Result& result, int part_dim) {
  return node.is("aten::sum.IntList_out") && result.form == Result::kSquaredParts && node.argument(2)->integer() == 0 &&
         names_dim(*node.argument(1), *result.tensor, result.position_of(part_dim));
}

// Takes in one more node, if the operator can do its work too.
bool advance(Graph& graph, const Node& node, int rank, Result& result) {
  const bool measured = result.bins != Bins::kComplex;
  if (const std::optional<Ints> permutation = permutation_of(node)) {
    Ints dims;
    for (const int64_t source : *permutation) dims.push_back(result.dims[source]);
    result.dims = dims;
  } else if (drops_last_frames(node, result, rank - 2)) {
    result.frames_end = node.argument(3)->integer();
  } else if (result.form == Result::kBins && !measured && node.is("aten::view_as_real_copy.out")) {
    result.form = Result::kParts;
    result.dims.push_back(rank);
  } else if (result.form == Result::kParts && raises_to(graph, node, 2)) {
    result.form = Result::kSquaredParts;
  } else if (sums_parts(node, result, rank)) {
    std::erase(result.dims, rank);
    result.form = Result::kBins;
    result.bins = Bins::kPower;
  } else if (result.form == Result::kBins && !measured && node.is("aten::abs.out")) {
    result.bins = Bins::kMagnitude;
  } else if (result.bins == Bins::kMagnitude && raises_to(graph, node, 2)) {
    result.bins = Bins::kPower;
  } else if (!measured || !raises_to(graph, node, 1)) {
    return false;
  }
  result.tensor = node.out();
  const bool complex = result.form == Result::kBins && result.bins == Bins::kComplex;
  return result.tensor->dtype == (complex ? ScalarType::kComplex64 : ScalarType::kFloat32) &&
         result.tensor->rank() == std::ssize(result.dims);
}

Result result_of(Graph& graph, Operand* spectrum) {
  Result result{spectrum, Ints(spectrum->rank())};
  std::iota(result.dims.begin(), result.dims.end(), 0);
  Result best = result;
  while (result.tensor->sole_user() != nullptr &&
         advance(graph, *result.tensor->sole_user(), spectrum->rank(), result)) {
    if (result.can_be_written()) best = result;
  }
  return best;
}

void fuse(Graph& graph, const Node& fft) {
  Operand* spectrum = fft.out();
  const Windowed windowed = split_window(fft.argument(0));
  const Node* unfold = windowed.frames->made_by("aten::unfold_copy.out");
  if (unfold == nullptr || !names_last_dim(*fft.argument(1), *spectrum) || fft.argument(3)->integer() != 1 ||
      spectrum->dtype != ScalarType::kComplex64 || spectrum->rank() < 2) {
    return;
  }
  Operand* unfolded = unfold->argument(0);
  const int64_t length = unfold->argument(2)->integer().value_or(0);
  if (!unfolded->is_dense(ScalarType::kFloat32) || !names_last_dim(*unfold->argument(1), *unfolded) || length < 1 ||
      length > kLongestFrame) {
    return;
  }
  const Result result = result_of(graph, spectrum);
  if (!result.can_be_written()) return;
  const Source source = source_of(graph, unfolded);
  graph.replace(result.tensor->producer, "wick::stft",
                {length, unfold->argument(3), windowed.window, fft.argument(2), result.bins_first(), source.signal,
                 source.padding, source.fill, source.reflection, source.shape,
                 result.frames_end.value_or(std::numeric_limits<int64_t>::max()), static_cast<int64_t>(result.bins),
                 result.tensor});
}

}  // namespace

void fuse_stft(Graph& graph) {
  for (const Node* node : graph.nodes()) {
    if (node->is("aten::_fft_r2c.out")) fuse(graph, *node);
  }
}

}  // namespace wick::optimizer
