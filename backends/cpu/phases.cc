#include "backends/cpu/phases.h"

#include <algorithm>
#include <numeric>

namespace wick::cpu {
namespace {

using optimizer::Window;

// Result o takes tap t from pixel (o + before - t * dilation) / stride, where that is a whole number. Later taps meet
// earlier pixels, so they come in reverse.
void transpose_axis(const Window& window, Index remainder, pixels::Axis& axis, Phase::Taps& taps) {
  const Index period = window.stride / std::gcd(window.stride, window.dilation);
  const auto distance = [&](Index tap) { return remainder + window.before - tap * window.dilation; };
  Index last = window.size - 1;
  while (last >= 0 && distance(last) % window.stride != 0) --last;
  axis = {.taps = last < 0 ? 0 : last / period + 1,
          .padding = -distance(last) / window.stride,
          .dilation = period * window.dilation / window.stride,
          .first = remainder,
          .step = window.stride};
  taps = {last, -period};
}

Index weights_of(const optimizer::Convolution& conv, const Phase& phase) {
  if (is_plain_depthwise(conv)) return phase.count() * conv.groups;
  return conv.groups * packed_floats(phase.count() * conv.group_inputs(), conv.outputs() / conv.groups);
}

// Where each of a phase's taps lies in a weight of rank 5.
std::vector<Index> offsets_of(const Phase& phase, const View& weight) {
  std::vector<Index> offsets = {0};
  for (int d = 0; d < 3; ++d) {
    std::vector<Index> longer;
    for (const Index offset : offsets) {
      for (Index tap = 0; tap < phase.axes[d].taps; ++tap)
        longer.push_back(offset + (phase.taps[d].first + tap * phase.taps[d].step) * weight.stride(2 + d));
    }
    offsets = std::move(longer);
  }
  return offsets;
}

void pack_phase(Workers workers, const optimizer::Convolution& conv, const Phase& phase, float* packed) {
  View weight = conv.weight->view();
  while (weight.rank() < 5) weight.insert(2);
  const std::vector<Index> offsets = offsets_of(phase, weight);
  const Index channels = conv.group_inputs();
  // All of a depthwise layer is one panel, whose filters are the groups.
  const bool is_depthwise = is_plain_depthwise(conv);
  const Index filters = is_depthwise ? conv.groups : conv.outputs() / conv.groups;
  const Index width = is_depthwise ? filters : panel_width();
  const Index filter_stride = weight.stride(conv.transposed && !is_depthwise ? 1 : 0);
  const Index channel_stride = weight.stride(conv.transposed ? 0 : 1);
  const Index group_stride = (conv.transposed ? channels : filters) * weight.stride(0);
  const Index panels = divide_up(filters, width);
  const Index panel_floats = phase.count() * channels * width;
  workers.for_ranges((is_depthwise ? 1 : conv.groups) * panels, panel_floats, [&](Index begin, Index end, int) {
    for (Index panel = begin; panel < end; ++panel) {
      const Index first = panel % panels * width;
      const Index count = std::min(width, filters - first);
      const float* from = weight.data<float>() + panel / panels * group_stride + first * filter_stride;
      float* to = packed + panel * panel_floats;
      if (count < width) std::fill_n(to, panel_floats, 0.F);
      for (size_t tap = 0; tap < offsets.size(); ++tap) {
        tile_kernels().copy({from + offsets[tap], channel_stride, filter_stride}, channels, count,
                            to + static_cast<Index>(tap) * channels * width, width);
      }
      if (conv.factors.empty()) continue;
      const float* factors = conv.factors.data() + panel / panels * filters + first;
      for (Index row = 0; row < panel_floats; row += width)
        std::transform(to + row, to + row + count, factors, to + row, std::multiplies());
    }
  });
}

}  // namespace

bool is_plain_depthwise(const optimizer::Convolution& conv) {
  return conv.is_depthwise() && conv.outputs() == conv.groups;
}

std::vector<Phase> phases_of(const optimizer::Convolution& conv) {
  std::vector<Phase> phases(1);
  size_t d = 3 - conv.windows.size();
  for (const Window& window : conv.windows) {
    std::vector<Phase> more;
    for (Phase phase : phases) {
      phase.axes[d] = {
          .taps = window.size, .stride = window.stride, .padding = window.before, .dilation = window.dilation};
      for (Index remainder = 0; remainder < (conv.transposed ? window.stride : 1); ++remainder) {
        if (conv.transposed) transpose_axis(window, remainder, phase.axes[d], phase.taps[d]);
        more.push_back(phase);
      }
    }
    phases = std::move(more);
    ++d;
  }
  for (size_t i = 1; i < phases.size(); ++i)
    phases[i].first_weight = phases[i - 1].first_weight + weights_of(conv, phases[i - 1]);
  return phases;
}

optimizer::Operand* pack_weights(optimizer::Graph& graph, const optimizer::Convolution& conv,
                                 const std::vector<Phase>& phases) {
  const Index count = phases.back().first_weight + weights_of(conv, phases.back());
  const auto fill = [&](std::byte* bytes) {
    auto* packed = reinterpret_cast<float*>(bytes);
    for (const Phase& phase : phases) pack_phase(graph.workers(), conv, phase, packed + phase.first_weight);
    std::fill_n(packed + count, kLineFloats, 0.F);
  };
  // Layers can share the result only if it follows from the weight and the groups.
  if (conv.factors.empty() && !conv.transposed) {
    return graph.packed(*conv.weight, "pixels of " + std::to_string(conv.groups), ScalarType::kFloat32,
                        {count + kLineFloats}, fill);
  }
  optimizer::Operand* packed = graph.constant(ScalarType::kFloat32, {count + kLineFloats}, fill);
  conv.weight->release_pages();
  return packed;
}

}  // namespace wick::cpu
