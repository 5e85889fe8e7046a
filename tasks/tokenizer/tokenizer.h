// A tokenizer.json, as the tokenizers package reads it, but for its truncation and padding.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/tokenizer/added_tokens.h"
#include "tasks/tokenizer/segmenter.h"
#include "tasks/tokenizer/steps.h"
#include "tasks/tokenizer/vocabulary.h"

namespace wick::tasks {

class Tokenizer {
 public:
  static std::unique_ptr<const Tokenizer> parse(std::string_view json);
  static std::unique_ptr<const Tokenizer> load(const wick_source& source);
  explicit Tokenizer(Json root);

  // Without `allow_special`, no text gives a special token but that for unknown text.
  std::vector<Token> encode(std::string_view text, bool allow_special) const;
  // For a text with several authors. A control token arises only from its exact spelling, at a trusted byte.
  std::vector<Token> encode(std::string_view text, const Forbidden& is_control,
                            const std::function<bool(size_t)>& is_trusted) const;
  // Adds what the model expects around a text.
  std::vector<Token> framed(std::vector<Token> tokens) const;

  std::string decode(std::span<const Token> tokens, bool spell_special) const;
  // They need not be whole characters.
  std::string bytes_of(Token token, Place place) const;

  Token find(std::string_view spelling) const;
  // Empty for a number that is no token.
  std::string_view spelling(Token token) const;
  bool is_special(Token token) const;
  std::span<const AddedToken> added_tokens() const { return added_.all(); }

 private:
  using Accepts = AddedTokens::Accepts;

  std::string normalize(std::string_view text) const;
  std::vector<Token> encode(std::string_view text, AddedTokens::Stage stage, const Accepts& accepts_raw,
                            const Forbidden& forbidden) const;
  void encode_words(std::string_view text, bool is_first, size_t most_bytes, const Forbidden& forbidden,
                    std::vector<Token>& tokens) const;
  void read_frame(Json step, std::string_view type);

  Vocabulary vocabulary_;
  Segmenter segment_;
  std::vector<Normalizer> normalizers_;
  std::vector<PreTokenizer> pre_tokenizers_;
  std::vector<Decoder> decoders_;
  AddedTokens added_;
  std::vector<Token> before_, after_;
};

}  // namespace wick::tasks
