// What graphs are made of. Each pattern adds a layer that the optimizer fuses, in one of its spellings, or something
// that only looks like it. Most start from an earlier value.
#pragma once

#include "test/differential/torch.h"

namespace wick::differential {

// basic_patterns.cc
Term activate(Term x);
// Something that broadcasts with `x`.
Term partner_of(Term x);
// The activations and residual sums that follow a layer.
Term with_tail(Term x);
Term elementwise(Builder& builder);
Term movement(Builder& builder);
Term reduction(Builder& builder);
Term indexing(Builder& builder);
Term product(Builder& builder);

// image_patterns.cc
struct Convolution {
  static Convolution draw(Builder& builder, int dims, int inputs);
  Sizes filter_sizes() const;
  Term apply(Term x, Term filter, std::optional<Term> bias) const;
  int fan_in() const;

  int inputs;
  int outputs;
  int groups = 1;
  Sizes kernel;
  Sizes stride;
  Sizes padding;
  Sizes dilation;
  Sizes output_padding;
  bool transposed = false;
};
Term convolution(Builder& builder);
// Large enough for Winograd, or for another engine in one dimension.
Term wide_convolution(Builder& builder);
// Convolutions with what lies between them in real networks.
Term network(Builder& builder);
// Blocks of mobile networks and of transformers, on enough lines to be cut into strips.
Term blocks(Builder& builder);
// A mean over so many pixels that a float32 sum of them drifts.
Term long_mean(Builder& builder);
Term pool(Builder& builder);
Term upsampling(Builder& builder);

// norm_patterns.cc
Term normalize_channels(Term x);
Term channel_norm(Builder& builder);
Term row_norm(Builder& builder);

// attention_patterns.cc
Term attention(Builder& builder);

// audio_patterns.cc
Term spectrum(Builder& builder);

// quantized_patterns.cc
Term static_quantization(Builder& builder);
Term dynamic_quantization(Builder& builder);
Term quantized_weights(Builder& builder);

// stateful_patterns.cc
// Writes `rows` into a new cache along `dim`, and gives the whole of it.
Term cached(Term rows, int dim, int length);
Term recurrence(Builder& builder);
Term cache(Builder& builder);
Term branches(Builder& builder);
Term loop(Builder& builder);

}  // namespace wick::differential
