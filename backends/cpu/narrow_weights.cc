#include "backends/cpu/narrow_weights.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "kernels/moves/moves.h"
#include "kernels/quantized/excess.h"
#include "kernels/quantized/winograd.h"
#include "optimizer/fuse/weights.h"
#include "optimizer/ir/codes.h"
#include "portable_ops/quantized/panels.h"

namespace wick::cpu {
namespace {

using quantized::Format;
using quantized::kPanelColumns;

// Reads one output's weights in the order of the kernels: tap by tap, and within each the inputs.
class ColumnReader {
 public:
  explicit ColumnReader(const StoredWeight& weight)
      : weight_(weight),
        view_(weight.panels ? View(ScalarType::kInt8, nullptr, weight.shape) : weight.elements->view()) {
    for (int d = 2; d < view_.rank(); ++d) {
      std::vector<Index> longer;
      for (const Index offset : taps_) {
        for (Index i = 0; i < view_.size(d); ++i) longer.push_back(offset + i * view_.stride(d));
      }
      taps_ = std::move(longer);
    }
  }

  Index depth() const { return std::ssize(taps_) * view_.size(1); }

  template <class T>
  void read(Index output, T* to) const {
    const Index inputs = view_.size(1);
    const Index step = view_.stride(1);
    for (const Index tap : taps_) {
      if (weight_.panels) {
        for (Index i = 0; i < inputs; ++i) *to++ = static_cast<T>(weight_.panels->code(output, tap + i * step));
        continue;
      }
      const T* from = view_.data<T>() + output * view_.stride(0) + tap;
      if (step == 1) std::copy_n(from, inputs, to);
      for (Index i = 0; i < inputs && step != 1; ++i) to[i] = from[i * step];
      to += inputs;
    }
  }

 private:
  const StoredWeight& weight_;
  View view_;
  std::vector<Index> taps_ = {0};
};

void pack_panels(Workers workers, const StoredWeight& weight, Index groups, const quantized::Weights& packed) {
  const ColumnReader reader(weight);
  const Index filters = weight.shape[0] / groups;
  const Index places = round_up(filters, kPanelColumns);
  const bool has_floats = quantized::bits_of(packed.format) == 16;
  std::vector<float> lines(2 * workers.count() * packed.depth);
  workers.for_ranges(
      groups * places / kPanelColumns, kPanelColumns * packed.depth, [&](Index begin, Index end, int worker) {
        float* floats = lines.data() + 2 * packed.depth * worker;
        auto* line = reinterpret_cast<int8_t*>(floats + packed.depth);
        for (Index place = begin * kPanelColumns; place < end * kPanelColumns; ++place) {
          const Index output = place / places * filters + place % places;
          if (place % places >= filters) {
            std::fill_n(line, 2 * packed.depth, 0);
          } else if (has_floats) {
            reader.read(output, floats);
            for (Index i = 0; i < reader.depth() && !weight.scales.empty(); ++i) floats[i] *= weight.scales[output];
            moves::narrow(packed.format == Format::kFloat16 ? moves::Format::kFloat16 : moves::Format::kBFloat16,
                          floats, line, reader.depth());
          } else {
            reader.read(output, line);
          }
          quantized::pack_column(packed.format, line, packed.depth, place % kPanelColumns,
                                 const_cast<std::byte*>(packed.panel(place / kPanelColumns)));
        }
      });
}

quantized::Scales scales_in(const Tensor& scales) {
  return {scales.data(), scales.dtype() == ScalarType::kBFloat16, scales.size(1)};
}

std::optional<StoredWeight> stored_in_panels(const Decode& decode, const Sizes& shape) {
  StoredWeight stored{shape, decode.codes, quantized::Weights(), decode.scales};
  Diagnostic unused;
  if (ops::read_panels(decode.codes->view(), decode.scales->view(), shape, *stored.panels, unused) != Status::kOk ||
      (stored.has_groups() && stored.panels->group_depth() % quantized::kBlockDepth != 0)) {
    return std::nullopt;
  }
  // The tiles multiply the padding too, and the operator does not read it.
  const Index depth = View(ScalarType::kInt8, nullptr, shape).numel() / shape[0];
  for (Index row = depth; row < stored.panels->depth; ++row) {
    for (Index i = 0; i < shape[0]; ++i) {
      if (stored.panels->code(i, row) != 0) return std::nullopt;
    }
  }
  for (Index i = 0; i < shape[0] && !stored.has_groups(); ++i) stored.scales.push_back(stored.panels->scales.at(i, 0));
  return stored;
}

}  // namespace

std::optional<StoredWeight> StoredWeight::of_codes(Graph& graph, const optimizer::Convolution& layer,
                                                   bool inputs_first) {
  if (const auto* decode = layer.weight->made_by<Decode>())
    return inputs_first ? std::nullopt : stored_in_panels(*decode, layer.weight->bounds());
  Filter filter(layer);
  filter.inputs_first = inputs_first;
  std::optional<CodedFilter> coded = codes_of(graph, filter);
  if (!coded || graph.materialize(coded->codes.tensor) == nullptr) return std::nullopt;
  Operand* codes = inputs_first ? rearranged_constant(graph, *coded->codes.tensor, {1, 0}) : coded->codes.tensor;
  return StoredWeight{.shape = codes->bounds(), .elements = codes, .scales = std::move(coded->scales)};
}

quantized::Weights PackedWeights::in(const Frame& frame) const {
  quantized::Weights weights = at([&](const Input& input) { return frame.floats(input); });
  if (const Tensor* given = frame.optional(scales)) weights.scales = scales_in(*given);
  return weights;
}

quantized::Weights PackedWeights::at(FunctionRef<const void*(const Input&)> address_of) const {
  quantized::Weights weights{format, depth, static_cast<const std::byte*>(address_of(codes))};
  if (const auto* starts = static_cast<const int32_t*>(address_of(excess_places)))
    weights.excess = {starts, starts + excess_parts + 1, static_cast<const std::byte*>(address_of(excess_codes)),
                      lanes};
  return weights;
}

bool is_ready(const StoredWeight& weight, Index groups) {
  return weight.panels && weight.panels->depth % quantized::kBlockDepth == 0 && groups == 1 &&
         ColumnReader(weight).depth() == weight.shape[1];
}

PackedWeights pack_for(Graph& graph, const quantized::Kernel& kernel, const StoredWeight& weight, Index groups) {
  PackedWeights packed{weight.elements, weight.panel_scales, kernel.format};
  const Index panels = groups * divide_up(weight.shape[0] / groups, kPanelColumns);
  if (is_ready(weight, groups) && weight.panels->format == kernel.format) {
    packed.depth = weight.panels->depth;
  } else {
    packed.depth = round_up(ColumnReader(weight).depth(), kernel.depth_unit());
    const Sizes sizes = {panels, quantized::Weights{kernel.format, packed.depth}.panel_bytes()};
    const auto fill = [&](std::byte* bytes) {
      pack_panels(graph.workers(), weight, groups, {kernel.format, packed.depth, bytes});
    };
    std::string recipe = "narrow panels " + std::to_string(static_cast<int>(kernel.format));
    for (const Index size : weight.shape) recipe += " " + std::to_string(size);
    // Floats that are scaled first no longer follow from the file alone.
    const bool is_shared = !weight.elements->is_float() || weight.scales.empty();
    packed.codes = is_shared ? graph.packed(*weight.elements, recipe + " in " + std::to_string(groups),
                                            ScalarType::kUInt8, sizes, fill)
                             : graph.constant(ScalarType::kUInt8, sizes, fill);
  }
  if (kernel.activations == quantized::Activations::kCodes || weight.elements->is_float()) {
    packed.scales = nullptr;
  } else if (!weight.panels) {
    std::vector<float> scales = weight.scales;
    scales.resize(panels * kPanelColumns);
    packed.scales = graph.constant(scales, {panels, 1, kPanelColumns});
  }
  return packed;
}

std::optional<PackedWeights> pack_in_parts(Graph& graph, const quantized::Kernel& kernel, const StoredWeight& weight,
                                           Index groups) {
  // Beyond this share of the steps, widening the codes is as fast.
  constexpr double kMostExcess = 0.35;
  const Index lanes = kernel.lanes;
  const Index depth = round_up(ColumnReader(weight).depth(), quantized::kChunkDepth);
  const Index parts = groups * round_up(weight.shape[0] / groups, kPanelColumns) / lanes;
  PackedWeights packed{.format = kernel.format, .depth = depth, .lanes = lanes, .excess_parts = parts};
  std::byte* panels = nullptr;
  packed.codes = graph.constant(ScalarType::kUInt8, {parts * lanes * depth}, [&](std::byte* bytes) {
    pack_panels(graph.workers(), weight, groups, {kernel.format, depth, panels = bytes});
  });
  if (panels == nullptr) return std::nullopt;
  const auto for_each_part = [&](FunctionRef<void(Index part, std::byte * codes)> body) {
    graph.workers().for_ranges(parts, depth, [&](Index begin, Index end, int /*worker*/) {
      for (Index i = begin; i < end; ++i)
        body(i, panels + i * lanes / kPanelColumns * kPanelColumns * depth + i * lanes % kPanelColumns * 4);
    });
  };

  std::vector<int32_t> starts(parts + 1);
  for_each_part([&](Index i, std::byte* codes) {
    starts[i + 1] = static_cast<int32_t>(quantized::count_excess(codes, depth, lanes));
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const Index count = starts.back();
  if (4. * static_cast<double>(count) > kMostExcess * static_cast<double>(parts * depth)) return std::nullopt;
  packed.excess_places = graph.constant(ScalarType::kInt32, {parts + 1 + count}, [&](std::byte* places) {
    int32_t* rows = std::copy(starts.begin(), starts.end(), reinterpret_cast<int32_t*>(places));
    packed.excess_codes = graph.constant(ScalarType::kInt8, {count * 4 * lanes}, [&](std::byte* excess) {
      for_each_part([&](Index i, std::byte* codes) {
        quantized::take_excess(codes, depth, lanes, rows + starts[i], excess + starts[i] * 4 * lanes);
      });
    });
  });
  weight.elements->release_pages();
  return packed;
}

Operand* pack_for_winograd(Graph& graph, const StoredWeight& weight, std::vector<int32_t>& sums) {
  const ColumnReader reader(weight);
  const Index filters = weight.shape[0];
  const Index depth = reader.depth();
  std::vector<int8_t> codes(filters * depth);
  sums.assign(filters + quantized::kSpareColumns, 0);
  for (Index i = 0; i < filters; ++i) {
    reader.read(i, &codes[i * depth]);
    int64_t size = 0;
    for (const int8_t code : std::span(codes).subspan(i * depth, depth)) sums[i] += code, size += std::abs(code);
    if (size > quantized::kLargestWinogradFilter) return nullptr;
  }
  const Index bytes = quantized::winograd_weight_bytes(weight.shape[1], filters);
  return graph.packed(*weight.elements, "int8 winograd of " + std::to_string(weight.shape[1]), ScalarType::kUInt8,
                      {bytes}, [&](std::byte* packed) {
                        std::fill_n(packed, bytes, std::byte{0});
                        graph.workers().for_ranges(
                            divide_up(filters, kPanelColumns), Workers::kMinTaskCost, [&](Index begin, Index end, int) {
                              for (Index i = begin * kPanelColumns; i < std::min(end * kPanelColumns, filters); ++i)
                                quantized::transform_filter(&codes[i * depth], weight.shape[1], i, filters, packed);
                            });
                      });
}

Operand* pack_depthwise(Graph& graph, const StoredWeight& weight, std::vector<int32_t>& sums) {
  const ColumnReader reader(weight);
  const Index channels = weight.shape[0];
  const Index count = round_up(reader.depth(), 2) * channels + quantized::kSpareColumns;
  std::vector<int8_t> codes(reader.depth());
  sums.assign(channels + quantized::kSpareColumns, 0);
  return graph.constant(ScalarType::kInt16, {count}, [&](std::byte* bytes) {
    auto* packed = reinterpret_cast<int16_t*>(bytes);
    std::fill_n(packed, count, 0);
    for (Index channel = 0; channel < channels; ++channel) {
      reader.read(channel, codes.data());
      for (Index tap = 0; tap < reader.depth(); ++tap) sums[channel] += packed[tap * channels + channel] = codes[tap];
    }
  });
}

std::vector<int32_t> sum_columns(Graph& graph, const quantized::Kernel& kernel, const PackedWeights& packed,
                                 Index groups, Index filters) {
  const Index places = round_up(filters, kPanelColumns);
  std::vector<int32_t> sums(groups * places + quantized::kSpareColumns);
  if (!graph.failure().empty()) return sums;
  quantized::Weights weights =
      packed.at([](const Operand* x) -> const void* { return x != nullptr ? x->view().data() : nullptr; });
  if (const Operand* scales = packed.scales) weights.scales = scales_in(scales->view());
  const Index each = static_cast<Index>(quantized::scratch_bytes(kernel, packed.depth));
  std::vector<std::byte> scratch(graph.workers().count() * each);
  graph.workers().for_ranges(groups * places / kPanelColumns, packed.depth, [&](Index begin, Index end, int worker) {
    quantized::sum_columns(kernel, weights, begin, end - begin, scratch.data() + worker * each,
                           sums.data() + begin * kPanelColumns);
  });
  for (Index group = 1; group < groups; ++group)
    std::memmove(&sums[group * filters], &sums[group * places], filters * sizeof(int32_t));
  return sums;
}

}  // namespace wick::cpu
