#include "tasks/chat/reply.h"

#include "tasks/base/failure.h"

namespace wick::tasks {

Reply::Reply(Predictor& predictor, const Tokenizer& tokenizer, Request request)
    : predictor_(predictor),
      tokenizer_(tokenizer),
      tokens_(std::move(request.prompt)),
      end_tokens_(std::move(request.end_tokens)),
      has_text_(request.continues_text),
      max_tokens_(request.sampling.max_tokens != 0 ? request.sampling.max_tokens : UINT64_MAX),
      sampler_(request.sampling),
      prompt_tokens_(tokens_.size()) {
  if (tokens_.empty()) fail(WICK_INVALID_INPUT, "the prompt is empty");
  if (tokens_.size() >= predictor.context()) {
    fail(WICK_LIMIT_EXCEEDED, "the context is full: the prompt has ", tokens_.size(), " tokens, and it holds ",
         predictor.context(), " with the reply");
  }
  cached_tokens_ = predictor.cached(tokens_);

  std::vector<std::string> stops;
  for (size_t i = 0; i < request.sampling.stop_count; ++i) {
    const char* const stop = request.sampling.stop != nullptr ? request.sampling.stop[i] : nullptr;
    if (stop == nullptr || *stop == '\0') fail(WICK_INVALID_INPUT, "stop string ", i, " is empty");
    require_utf8(stops.emplace_back(stop), "a stop string");
    // A special token gives no text in which to find it.
    if (const Token token = tokenizer.find(stop); tokenizer.is_special(token)) end_tokens_.push_back(token);
  }
  stops_ = StopStrings(std::move(stops));
}

std::string Reply::next() {
  std::string piece;
  try {
    while (piece.empty() && finish_ == WICK_UNFINISHED) {
      const auto start = std::chrono::steady_clock::now();
      piece = step();
      (steps_++ == 0 ? first_step_ : later_steps_) += std::chrono::steady_clock::now() - start;
    }
  } catch (const Failure& failure) {
    if (failure.status == WICK_CANCELLED) return finish(WICK_FINISH_CANCELLED);
    abandon();
    throw;
  }
  return piece;
}

std::string Reply::step() {
  const Token token = sampler_.choose(predictor_.predict(tokens_), tokens_);
  if (std::find(end_tokens_.begin(), end_tokens_.end(), token) != end_tokens_.end()) return finish(WICK_FINISH_END);
  tokens_.push_back(token);

  std::string piece;
  if (!tokenizer_.is_special(token) && !tokenizer_.spelling(token).empty()) {
    piece = stops_.push(characters_.push(tokenizer_.bytes_of(token, {.is_first = !has_text_, .is_last = false})));
    has_text_ = true;
  }
  if (stops_.has_stopped()) return piece + finish(WICK_FINISH_STOP_STRING);
  if (tokens_.size() - prompt_tokens_ == max_tokens_) return piece + finish(WICK_FINISH_MAX_TOKENS);
  if (tokens_.size() == predictor_.context()) return piece + finish(WICK_FINISH_CONTEXT_FULL);
  return piece;
}

// Gives the text that was held back.
std::string Reply::finish(wick_finish reason) {
  finish_ = reason;
  const std::string rest = stops_.push(characters_.finish());
  return rest + stops_.finish();
}

void Reply::abandon() {
  if (finish_ == WICK_UNFINISHED) finish_ = WICK_FINISH_CANCELLED;
}

wick_reply Reply::report() const {
  return {.struct_size = sizeof(wick_reply),
          .finish = finish_,
          .tokens = tokens_.data(),
          .prompt_tokens = prompt_tokens_,
          .cached_tokens = cached_tokens_,
          .reply_tokens = tokens_.size() - prompt_tokens_,
          .context_tokens = predictor_.context(),
          .prompt_seconds = first_step_.count(),
          .tokens_per_second = later_steps_.count() > 0 ? static_cast<double>(steps_ - 1) / later_steps_.count() : 0};
}

}  // namespace wick::tasks
