// Whisper on one window of audio: its prompt, and the rules by which it writes text between timestamps.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tasks/model/predictor.h"
#include "tasks/model/sampler.h"
#include "tasks/speech/loudness.h"

namespace wick::tasks {

inline constexpr size_t kWindowSamples = 30 * kSpeechRate;

// Positions count samples from the start of the window.
struct Phrase {
  size_t start;
  std::optional<size_t> end;  // None if the model broke off.
  std::string text;
};

struct Hearing {
  std::vector<Phrase> phrases;
  std::string language;
  bool expects_more = false;  // The model says that a phrase starts after the last, but runs past the window.
  float no_speech = 0;        // The probability that the model gives to that.
  float confidence = 0;       // The mean log probability of the tokens. Only measured if speech is in doubt.
};

inline constexpr float kDoubtsSpeech = 0.6F;

class Whisper {
 public:
  explicit Whisper(ModelFile& file);

  // Fails unless the model knows it.
  void check_language(std::string_view code) const;

  // At most kWindowSamples. An empty `language` is detected.
  Hearing hear(std::span<const float> samples, const std::string& language);

 private:
  Token token_for(std::string_view spelling) const;
  void listen(std::span<const float> samples);
  std::vector<Token> prompt_for(Hearing& hearing);
  // False if the model fell into a loop, which the result then has once.
  bool write(std::vector<Token>& tokens, Sampler sampler, Hearing& hearing);
  void apply_rules(std::span<float> logits, std::span<const Token> written) const;
  void read_phrases(std::span<const Token> written, Hearing& hearing) const;
  bool is_time(Token token) const { return token >= first_time_; }

  ModelFile& file_;
  wick_method* listen_;
  std::optional<Predictor> predictor_;
  std::unique_ptr<const Tokenizer> tokenizer_;
  std::vector<std::string_view> languages_;  // Empty for a model of English alone.
  std::vector<Token> language_tokens_;
  std::vector<Token> suppressed_;
  Token end_, start_, no_timestamps_, first_time_;
};

}  // namespace wick::tasks
