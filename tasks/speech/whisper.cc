#include "tasks/speech/whisper.h"

#include <algorithm>
#include <cmath>

#include "tasks/base/failure.h"
#include "tasks/base/vectors.h"

namespace wick::tasks {
namespace {

constexpr size_t kSamplesPerTime = kSpeechRate / 50;
constexpr size_t kLatestFirstTime = 50;
constexpr float kTemperatures[] = {0, 0.4F, 0.8F};  // Each is tried if the one before fell into a loop.

void forbid(std::span<float> logits) { std::fill(logits.begin(), logits.end(), -INFINITY); }

float log_sum_exp(std::span<const float> logits) {
  const float top = largest(logits);
  std::vector<float> copy(logits.begin(), logits.end());
  return std::isfinite(top) ? top + static_cast<float>(std::log(exponentiate(copy, top, 1))) : top;
}

// How many tokens at the end only repeat those before, more often than people do. Timestamps never repeat so.
size_t loop_length(std::span<const Token> tokens) {
  constexpr size_t kLeastRounds = 5, kLeastTokens = 48;
  for (size_t period = 1; period * kLeastRounds <= tokens.size(); ++period) {
    const size_t same =
        std::mismatch(tokens.rbegin() + period, tokens.rend(), tokens.rbegin()).second - tokens.rbegin();
    if (same >= kLeastTokens && same >= period * (kLeastRounds - 1)) return same;
  }
  return 0;
}

std::string trimmed(const std::string& text) {
  const size_t start = text.find_first_not_of(" \t\r\n");
  return start == std::string::npos ? "" : text.substr(start, text.find_last_not_of(" \t\r\n") + 1 - start);
}

}  // namespace

Whisper::Whisper(ModelFile& file) : file_(file) {
  if (file.task() != "transcribe") fail(WICK_UNSUPPORTED, "it is not a Whisper model that `wick convert` wrote");
  auto tokenizer = file.tokenizer();
  listen_ = file.method("listen");
  predictor_.emplace(file);
  tokenizer_ = tokenizer.get();

  end_ = token_for("<|endoftext|>");
  start_ = token_for("<|startoftranscript|>");
  no_timestamps_ = token_for("<|notimestamps|>");
  first_time_ = no_timestamps_ + 1;
  if (end_ >= no_timestamps_ || first_time_ + kLatestFirstTime >= predictor_->vocabulary_size() ||
      predictor_->context() < 8) {
    fail(WICK_INVALID_FILE, "its tokens are not laid out as Whisper's are");
  }
  languages_ = file.texts("languages");
  for (const std::string_view code : languages_) language_tokens_.push_back(token_for("<|" + std::string(code) + "|>"));
  for (const int64_t token : file.integers("suppress_tokens")) {
    if (token >= 0 && token < end_) suppressed_.push_back(static_cast<Token>(token));
  }
}

Token Whisper::token_for(std::string_view spelling) const {
  const Token token = tokenizer_->find(spelling);
  if (token == kNoToken || static_cast<size_t>(token) >= predictor_->vocabulary_size()) {
    fail(WICK_INVALID_FILE, "it lacks the token ", spelling);
  }
  return token;
}

void Whisper::check_language(std::string_view code) const {
  if (languages_.empty() ? code == "en" : std::count(languages_.begin(), languages_.end(), code) > 0) return;
  std::string known = languages_.empty() ? " en" : "";
  for (const std::string_view each : languages_) known.append(" ").append(each);
  fail(WICK_INVALID_INPUT, "the model does not know the language '", code, "'. Its codes are", known);
}

Hearing Whisper::hear(std::span<const float> samples, const std::string& language) {
  listen(samples);
  Hearing hearing{.language = language};
  const std::vector<Token> prompt = prompt_for(hearing);
  std::vector<Token> first;
  for (const float temperature : kTemperatures) {
    std::vector<Token> tokens = prompt;
    const bool is_sound = write(tokens, Sampler({.temperature = temperature}), hearing);
    if (is_sound || first.empty()) first = std::move(tokens);
    if (is_sound) break;
  }
  read_phrases(std::span(first).subspan(prompt.size()), hearing);
  return hearing;
}

void Whisper::listen(std::span<const float> samples) {
  std::vector<float> padded(kWindowSamples);
  std::copy(samples.begin(), samples.end(), padded.begin());
  const int64_t sizes[] = {1, kWindowSamples};
  const wick_value wave = tensor_of(WICK_FLOAT32, padded.data(), sizes);
  predictor_->forget();
  file_.run(listen_, {&wave, 1});
}

// What the model expects after the first token tells the language, and whether there is speech.
std::vector<Token> Whisper::prompt_for(Hearing& hearing) {
  const std::span<const float> logits = predictor_->predict({&start_, 1});
  hearing.no_speech = std::exp(logits[no_timestamps_ - 1] - log_sum_exp(logits));
  if (languages_.empty()) {
    hearing.language = "en";
    return {start_};
  }
  size_t chosen = std::find(languages_.begin(), languages_.end(), hearing.language) - languages_.begin();
  if (chosen == languages_.size()) {
    const auto is_less_likely = [&](Token a, Token b) { return logits[a] < logits[b]; };
    chosen =
        std::max_element(language_tokens_.begin(), language_tokens_.end(), is_less_likely) - language_tokens_.begin();
    hearing.language = languages_[chosen];
  }
  return {start_, language_tokens_[chosen], token_for("<|transcribe|>")};
}

bool Whisper::write(std::vector<Token>& tokens, Sampler sampler, Hearing& hearing) {
  const size_t prompt_size = tokens.size();
  const bool measures = hearing.no_speech > kDoubtsSpeech;
  float log_probability = 0;
  while (tokens.size() < predictor_->context()) {
    const std::span<float> logits = predictor_->predict(tokens);
    apply_rules(logits, std::span(tokens).subspan(prompt_size));
    const std::vector<float> kept(logits.begin(), measures ? logits.end() : logits.begin());
    const Token token = sampler.choose(logits, {});
    if (measures) log_probability += kept[token] - log_sum_exp(kept);
    hearing.confidence = log_probability / static_cast<float>(tokens.size() - prompt_size + 1);
    if (token == end_) break;
    tokens.push_back(token);
    if (const size_t repeated = loop_length(std::span(tokens).subspan(prompt_size))) {
      tokens.resize(tokens.size() - repeated);
      return false;
    }
  }
  return true;
}

// The model writes `time text time time text time ...`, and times never go back.
void Whisper::apply_rules(std::span<float> logits, std::span<const Token> written) const {
  const std::span<float> text = logits.first(end_), others = logits.first(first_time_),
                         times = logits.subspan(first_time_);
  for (const Token token : suppressed_) logits[token] = -INFINITY;
  forbid(others.subspan(end_ + 1));
  if (written.empty()) {
    forbid(others);
    forbid(times.subspan(kLatestFirstTime + 1));
    return;
  }
  const bool follows_time = is_time(written.back());
  const bool follows_end = follows_time && written.size() > 1 && !is_time(written.end()[-2]);
  if (follows_time) forbid(follows_end ? text : times);
  const Token latest = *std::max_element(written.begin(), written.end());
  forbid(times.first(latest - first_time_ + (follows_end ? 0 : 1)));
  // No single time is likely, since its neighbours are nearly as right.
  if (log_sum_exp(times) > largest(others)) forbid(others);
}

void Whisper::read_phrases(std::span<const Token> written, Hearing& hearing) const {
  const auto position_of = [&](Token time) { return (time - first_time_) * kSamplesPerTime; };
  for (auto start = written.begin(); start != written.end();) {
    const auto end = std::find_if(start + 1, written.end(), [&](Token token) { return is_time(token); });
    hearing.expects_more = end == start + 1;
    if (hearing.expects_more) return;
    Phrase& phrase = hearing.phrases.emplace_back(Phrase{.start = position_of(*start)});
    phrase.text = trimmed(tokenizer_->decode({start + 1, end}, false));
    if (end == written.end()) return;
    phrase.end = position_of(*end);
    start = end + 1;
  }
}

}  // namespace wick::tasks
