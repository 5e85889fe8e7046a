// The operators that this folder writes calls of.
#pragma once

#include "optimizer/lift/records.h"

extern "C" const wick::Operator wickop_decode_weight, wickop_dequantize_per_channel, wickop_dequantize_per_tensor,
    wickop_quantize_per_tensor, wickop_round_spans, wickop_squeeze_copy_dim, wickop_unsqueeze_copy, wickop_tuned_abs,
    wickop_tuned_add, wickop_tuned_bmm, wickop_tuned_cat, wickop_tuned_ceil, wickop_tuned_clamp_scalar,
    wickop_tuned_constant_pad, wickop_tuned_cos, wickop_tuned_div, wickop_tuned_elu, wickop_tuned_exp,
    wickop_tuned_floor, wickop_tuned_gelu, wickop_tuned_gt_scalar, wickop_tuned_hardswish, wickop_tuned_index,
    wickop_tuned_leaky_relu, wickop_tuned_linear, wickop_tuned_log, wickop_tuned_maximum, wickop_tuned_mean,
    wickop_tuned_minimum, wickop_tuned_mm, wickop_tuned_mul, wickop_tuned_neg, wickop_tuned_permute_copy,
    wickop_tuned_pow_scalar, wickop_tuned_sigmoid, wickop_tuned_silu, wickop_tuned_sin, wickop_tuned_slice_copy,
    wickop_tuned_softmax, wickop_tuned_sub, wickop_tuned_tanh, wickop_tuned_to_copy, wickop_tuned_where;
