// The passes for short-time Fourier transforms, in float32.
#pragma once

#include "backends/optimizer/graph.h"

namespace wick::optimizer {

// Makes one wick::stft of: padding, unfold, a window, _fft_r2c, and then any transposition, dropping of last frames,
// and power or magnitude. Only unfold and _fft_r2c must be there.
void fuse_stft(Graph& graph);

// Makes one wick::istft of: a transposition, _fft_c2r, a window, overlap-add by index_put, a slice, and division by the
// window's envelope. Only _fft_c2r and overlap-add must be there.
void fuse_istft(Graph& graph);

}  // namespace wick::optimizer
