// A method that gives the logits of the next token, and a record of which tokens its cache holds.
//
// It takes tokens [1, n], and with a cache also their positions: the first alone, as `wick convert` and ExecuTorch's
// export_llm write it, or all n, as optimum-executorch does.
#pragma once

#include <span>
#include <vector>

#include "tasks/model/model_file.h"

namespace wick::tasks {

class Predictor {
 public:
  explicit Predictor(ModelFile& file);

  size_t context() const { return context_; }
  size_t vocabulary_size() const { return logits_.size(); }

  // How many of `tokens` predict() need not compute again.
  size_t cached(std::span<const Token> tokens) const;
  void forget() { cache_.clear(); }

  // There must be from 1 to context() tokens. The caller may change the result, which lasts until the next call.
  std::span<float> predict(std::span<const Token> tokens);

 private:
  enum Positions { kNone, kFirst, kAll };

  void run(std::span<const Token> tokens, size_t start);
  void read_logits();

  ModelFile& file_;
  wick_method* method_;
  Positions positions_ = kNone;
  size_t most_tokens_;  // In one call.
  size_t context_;
  size_t ring_ = 0;  // Past this length, a cache overwrites its start, and cannot be rewound.
  std::vector<Token> cache_;
  std::vector<float> logits_;
};

}  // namespace wick::tasks
