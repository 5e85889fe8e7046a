#include "tasks/model/predictor.h"

#include <hwy/base.h>

#include <algorithm>
#include <numeric>

#include "tasks/base/failure.h"

namespace wick::tasks {
namespace {

wick_value described(decltype(wick_method_describe_input) describe, wick_method* method, size_t index) {
  wick_value description{.struct_size = sizeof(description)};
  check(describe, method, index, &description);
  return description;
}

bool is_integers(const wick_value& value, int rank) {
  return value.kind == WICK_TENSOR && value.dtype == WICK_INT64 && value.rank == rank && value.sizes[rank - 1] > 0;
}

bool is_logits(const wick_value& value) {
  const bool is_real = value.dtype == WICK_FLOAT32 || value.dtype == WICK_FLOAT16 || value.dtype == WICK_BFLOAT16;
  return is_real && value.rank >= 2 && std::count(value.sizes, value.sizes + value.rank, 0) == 0 &&
         value.sizes[value.rank - 1] <= kLargestToken + 1;
}

void require_form(bool holds) {
  if (holds) return;
  fail(WICK_UNSUPPORTED,
       "it is not a language model, which takes int64 tokens [1, n] and their positions, and gives logits");
}

template <class Stored>
void widen(const wick_value& from, int64_t offset, std::span<float> to) {
  const Stored* const row = static_cast<const Stored*>(from.data) + offset;
  const int64_t stride = from.strides[from.rank - 1];
  if (std::is_same_v<Stored, float> && stride == 1) return hwy::CopyBytes(row, to.data(), to.size_bytes());
  for (int64_t i = 0; i < std::ssize(to); ++i) to[i] = hwy::ConvertScalarTo<float>(row[i * stride]);
}

}  // namespace

Predictor::Predictor(ModelFile& file) : file_(file), method_(file.method("forward")) {
  const size_t input_count = wick_method_input_count(method_);
  require_form((input_count == 1 || input_count == 2) && wick_method_output_count(method_) > 0);
  const wick_value tokens = described(wick_method_describe_input, method_, 0);
  const wick_value logits = described(wick_method_describe_output, method_, 0);
  require_form(is_integers(tokens, 2) && (tokens.dynamic != 0 || tokens.sizes[1] == 1) && is_logits(logits));
  logits_.resize(logits.sizes[logits.rank - 1]);
  context_ = most_tokens_ = tokens.sizes[1];
  if (input_count == 1) return;

  const wick_value positions = described(wick_method_describe_input, method_, 1);
  require_form(is_integers(positions, 1));
  positions_ = positions.sizes[0] == 1 ? kFirst : kAll;
  const char* const key = file.has("get_max_context_len") ? "get_max_context_len" : "get_max_seq_len";
  const int64_t context = file.integer(key).value_or(0);
  if (context < 1) fail(WICK_INVALID_FILE, "it does not say how long its cache is, by get_max_context_len or ", key);
  context_ = std::min<int64_t>(context, INT32_MAX);
  ring_ = std::clamp<int64_t>(file.integer("sliding_window").value_or(context), 0, INT32_MAX);
}

size_t Predictor::cached(std::span<const Token> tokens) const {
  const auto same = std::mismatch(cache_.begin(), cache_.end(), tokens.begin(), tokens.end() - 1);
  return same.first != cache_.end() && cache_.size() > ring_ ? 0 : same.first - cache_.begin();
}

std::span<float> Predictor::predict(std::span<const Token> tokens) {
  cache_.resize(cached(tokens));
  for (size_t start = cache_.size(); start < tokens.size(); start += most_tokens_) {
    const std::span<const Token> part = tokens.subspan(start, std::min(most_tokens_, tokens.size() - start));
    run(part, start);
    if (positions_ != kNone) cache_.insert(cache_.end(), part.begin(), part.end());
  }
  read_logits();
  return logits_;
}

void Predictor::run(std::span<const Token> tokens, size_t start) {
  const Token highest = *std::max_element(tokens.begin(), tokens.end());
  if (highest >= std::ssize(logits_)) {
    fail(WICK_INVALID_FILE, "the tokenizer gave token ", highest, ", but the model has only ", logits_.size());
  }
  const std::vector<int64_t> wide(tokens.begin(), tokens.end());
  std::vector<int64_t> positions(positions_ == kAll ? tokens.size() : 1);
  std::iota(positions.begin(), positions.end(), start);
  const int64_t token_sizes[] = {1, std::ssize(wide)}, position_sizes[] = {std::ssize(positions)};
  const wick_value inputs[] = {tensor_of(WICK_INT64, wide.data(), token_sizes),
                               tensor_of(WICK_INT64, positions.data(), position_sizes)};
  file_.run(method_, {inputs, positions_ == kNone ? 1U : 2U});
}

// Those of the last position.
void Predictor::read_logits() {
  wick_value output{.struct_size = sizeof(output)};
  check(wick_method_output, method_, 0, &output);
  require_form(is_logits(output) && output.sizes[output.rank - 1] == std::ssize(logits_));
  const int64_t offset = (output.sizes[output.rank - 2] - 1) * output.strides[output.rank - 2];
  if (output.dtype == WICK_FLOAT32) widen<float>(output, offset, logits_);
  if (output.dtype == WICK_FLOAT16) widen<hwy::float16_t>(output, offset, logits_);
  if (output.dtype == WICK_BFLOAT16) widen<hwy::bfloat16_t>(output, offset, logits_);
}

}  // namespace wick::tasks
