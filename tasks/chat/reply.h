// One reply, from its prompt's tokens to its text, a piece at a time.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "tasks/base/unicode.h"
#include "tasks/chat/stop_strings.h"
#include "tasks/model/predictor.h"
#include "tasks/model/sampler.h"

namespace wick::tasks {

class Reply {
 public:
  struct Request {
    std::vector<Token> prompt;
    std::vector<Token> end_tokens;
    bool continues_text;  // So that a space before its first word is kept.
    wick_sampling sampling;
  };

  // It borrows the first two. Fails if the request is invalid or does not fit.
  Reply(Predictor& predictor, const Tokenizer& tokenizer, Request request);

  // Empty only once the reply has finished.
  std::string next();
  void abandon();
  wick_reply report() const;

 private:
  std::string step();
  std::string finish(wick_finish reason);

  Predictor& predictor_;
  const Tokenizer& tokenizer_;
  std::vector<Token> tokens_;
  std::vector<Token> end_tokens_;
  bool has_text_;
  uint64_t max_tokens_;
  Sampler sampler_;
  CharacterStream characters_;
  StopStrings stops_;

  wick_finish finish_ = WICK_UNFINISHED;
  size_t prompt_tokens_;
  size_t cached_tokens_ = 0;
  size_t steps_ = 0;
  std::chrono::duration<double> first_step_{}, later_steps_{};
};

}  // namespace wick::tasks
