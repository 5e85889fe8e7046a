// From a conversation to the model's tokens, in such a way that no message can spell a control token.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tasks/chat/chat_template.h"
#include "tasks/tokenizer/tokenizer.h"

namespace wick::tasks {

// What chat needs of a tokenizer_config.json.
struct TokenizerConfig {
  static TokenizerConfig parse(std::string_view json);

  std::map<std::string, std::string> named_tokens;  // Such as "eos_token".
  std::optional<std::string> chat_template;
};

class Prompter {
 public:
  // It borrows the tokenizer. Without a template, a prompt is the messages' texts one after the other.
  Prompter(const Tokenizer& tokenizer, const TokenizerConfig& config);

  bool has_template() const { return template_.has_value(); }
  std::vector<Token> tokens_of(std::span<const Message> messages) const;

 private:
  std::string marked(const Message& message) const;

  const Tokenizer& tokenizer_;
  std::optional<ChatTemplate> template_;
  // The special tokens, and the other added ones that the template spells, such as "<think>". Sorted.
  std::vector<Token> controls_;
  PrefixSet spellings_;
};

}  // namespace wick::tasks
