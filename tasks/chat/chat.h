// A conversation with a language model. wick/tasks.h says what each function does.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tasks/chat/prompter.h"
#include "tasks/chat/reply.h"

namespace wick::tasks {

struct ChatFiles {
  wick_source model;
  std::vector<wick_source> data_files;
  std::optional<wick_source> tokenizer, tokenizer_config, chat_template;
};

class Chat {
 public:
  Chat(const ChatFiles& files, const wick_options* options);

  void send(const char* text, const wick_sampling& sampling);
  void complete(std::string_view prompt, const wick_sampling& sampling);
  // Empty after the last piece.
  const std::string& next();
  wick_reply report() const;

  const std::vector<Message>& messages() const { return messages_; }
  void add(std::string_view role, std::string_view text);
  void rewind(size_t count);
  void cancel() { file_.cancel(); }

 private:
  void begin(std::unique_ptr<Reply> reply, bool is_message);

  ModelFile file_;
  std::optional<Predictor> predictor_;
  std::unique_ptr<const Tokenizer> tokenizer_;
  std::optional<Prompter> prompter_;
  std::vector<Token> end_tokens_;

  std::vector<Message> messages_;
  std::unique_ptr<Reply> reply_;
  bool reply_is_message_ = false;  // Then it is the last one.
  std::string piece_;
};

}  // namespace wick::tasks
