#include "tasks/chat/chat.h"

#include "tasks/base/failure.h"
#include "tasks/base/file.h"

namespace wick::tasks {
namespace {

TokenizerConfig read_config(const ChatFiles& files, const ModelFile& model) {
  TokenizerConfig config;
  if (const auto& source = files.tokenizer_config) {
    config = concerning(name_of(*source, "the tokenizer's configuration"),
                        [&] { return TokenizerConfig::parse(File(*source).read_text(kMostJsonBytes)); });
  } else if (const auto json = model.text("tokenizer_config")) {
    config = concerning("the model's tokenizer_config", [&] { return TokenizerConfig::parse(*json); });
  }
  if (const auto& source = files.chat_template) {
    config.chat_template =
        concerning(name_of(*source, "the chat template"), [&] { return File(*source).read_text(kMostTemplateBytes); });
  }
  return config;
}

std::vector<Token> end_tokens_of(const ModelFile& model, const Tokenizer& tokenizer, const TokenizerConfig& config) {
  std::vector<Token> tokens;
  for (const char* const key : {"get_eos_ids", "get_eos_id"}) {
    for (const int64_t token : model.integers(key)) tokens.push_back(std::clamp<int64_t>(token, kNoToken, INT32_MAX));
  }
  const auto named = config.named_tokens.find("eos_token");
  if (named != config.named_tokens.end()) tokens.push_back(tokenizer.find(named->second));
  return tokens;
}

}  // namespace

Chat::Chat(const ChatFiles& files, const wick_options* options) : file_(files.model, files.data_files, options) {
  const std::string name = name_of(files.model, "the model");
  std::future<std::unique_ptr<const Tokenizer>> tokenizer;
  if (files.tokenizer) tokenizer = std::async(Tokenizer::load, *files.tokenizer);
  concerning(name, [&] {
    const std::string_view task = file_.task().value_or("chat");
    if (task != "chat") fail(WICK_UNSUPPORTED, "it is a model for `", task, "`, not for `chat`");
    if (!files.tokenizer) tokenizer = file_.tokenizer();
    predictor_.emplace(file_);
    if (!files.tokenizer) tokenizer_ = tokenizer.get();
  });
  if (files.tokenizer) tokenizer_ = tokenizer.get();
  const TokenizerConfig config = read_config(files, file_);
  prompter_.emplace(*tokenizer_, config);
  end_tokens_ = concerning(name, [&] { return end_tokens_of(file_, *tokenizer_, config); });
}

void Chat::send(const char* text, const wick_sampling& sampling) {
  file_.resume();
  std::vector<Message> messages = messages_;
  if (text != nullptr) require_utf8(messages.emplace_back(Message{"user", text}).text, "the message");
  Reply::Request request{prompter_->tokens_of(messages), end_tokens_, !prompter_->has_template(), sampling};
  auto reply = std::make_unique<Reply>(*predictor_, *tokenizer_, std::move(request));
  messages.push_back({"assistant", ""});
  messages_ = std::move(messages);
  begin(std::move(reply), true);
}

void Chat::complete(std::string_view prompt, const wick_sampling& sampling) {
  file_.resume();
  Reply::Request request{tokenizer_->framed(tokenizer_->encode(prompt, true)), end_tokens_, true, sampling};
  begin(std::make_unique<Reply>(*predictor_, *tokenizer_, std::move(request)), false);
}

void Chat::begin(std::unique_ptr<Reply> reply, bool is_message) {
  reply_ = std::move(reply);
  reply_is_message_ = is_message;
}

const std::string& Chat::next() {
  piece_ = reply_ ? reply_->next() : "";
  if (reply_is_message_ && !piece_.empty()) messages_.back().text += piece_;
  return piece_;
}

wick_reply Chat::report() const {
  return reply_ ? reply_->report()
                : wick_reply{.struct_size = sizeof(wick_reply), .context_tokens = predictor_->context()};
}

void Chat::add(std::string_view role, std::string_view text) {
  // Templates write a role into the prompt as it is.
  if (role.empty() || role.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") != std::string_view::npos) {
    fail(WICK_INVALID_INPUT, "a role is a word in small letters, such as system, user or assistant");
  }
  require_utf8(text, "the message");
  messages_.push_back({std::string(role), std::string(text)});
  if (reply_) reply_->abandon();
}

void Chat::rewind(size_t count) {
  if (count > messages_.size()) fail(WICK_INVALID_INPUT, "cannot keep ", count, " of ", messages_.size(), " messages");
  messages_.resize(count);
  if (reply_) reply_->abandon();
}

}  // namespace wick::tasks
