#include "tasks/chat/prompter.h"

namespace wick::tasks {
namespace {

// A noncharacter, which carries through the template the fact that the next character is a message's own.
constexpr std::string_view kMark = "\uFDD0";
constexpr std::string_view kSpaces = " \t\r\n";

}  // namespace

TokenizerConfig TokenizerConfig::parse(std::string_view json) {
  const JsonDocument document(json);
  TokenizerConfig config;
  document.root().for_each_member([&](std::string_view name, Json value) {
    const Json spelling = value.is_object() ? value["content"] : value;
    if (name.ends_with("_token") && spelling.is_text()) config.named_tokens.emplace(name, spelling.text());
  });
  const Json templates = document.root()["chat_template"];
  if (templates.is_array()) {
    templates.for_each_item([&](Json each) {
      if (each["name"].text() == "default") config.chat_template = each["template"].text();
    });
  } else if (!templates.is_null()) {
    config.chat_template = templates.text();
  }
  return config;
}

Prompter::Prompter(const Tokenizer& tokenizer, const TokenizerConfig& config) : tokenizer_(tokenizer) {
  const std::string_view source = config.chat_template ? *config.chat_template : std::string_view();
  if (config.chat_template) template_.emplace(source, config.named_tokens);

  std::vector<PrefixSet::Entry> entries;
  for (const AddedToken& added : tokenizer.added_tokens()) {
    if (added.is_special) controls_.push_back(added.token);
    if (added.spelling.find_first_not_of(kSpaces) != std::string::npos)
      entries.push_back({added.spelling, added.token});
  }
  const PrefixSet visible(std::move(entries));
  for (size_t at = 0; at < source.size(); ++at) {
    if (const auto* const found = visible.longest_prefix(source.substr(at))) controls_.push_back(found->value);
  }
  std::sort(controls_.begin(), controls_.end());
  controls_.erase(std::unique(controls_.begin(), controls_.end()), controls_.end());

  entries = {{kMark, kNoToken}};
  for (const Token token : controls_) entries.push_back({tokenizer.spelling(token), token});
  spellings_ = PrefixSet(std::move(entries));
}

std::string Prompter::marked(const Message& message) const {
  // Templates look for such tokens as "</think>" in the model's own replies.
  const bool is_reply = message.role == "assistant";
  const size_t end = message.text.find_last_not_of(kSpaces) + 1;
  std::string text;
  for (size_t at = 0; at < message.text.size(); ++at) {
    const std::string_view rest = std::string_view(message.text).substr(at);
    bool spells = false;
    const bool is_cut = spellings_.for_each_prefix(rest, [&](const PrefixSet::Entry& entry) {
      spells = spells || !is_reply || entry.value == kNoToken || tokenizer_.is_special(entry.value);
    });
    // What follows a message, once the template has trimmed it, could complete a spelling.
    const auto ignore = [](const PrefixSet::Entry&) {};
    if (spells || is_cut || (at < end && spellings_.for_each_prefix(rest.substr(0, end - at), ignore))) text += kMark;
    text += rest[0];
  }
  return text;
}

std::vector<Token> Prompter::tokens_of(std::span<const Message> messages) const {
  if (!template_) {
    std::string text;
    for (const Message& message : messages) text += message.text;
    return tokenizer_.framed(tokenizer_.encode(text, false));
  }
  std::vector<Message> marked_messages;
  for (const Message& message : messages) marked_messages.push_back({message.role, marked(message)});
  const std::string rendered = template_->render(marked_messages);

  std::string text;
  std::vector<size_t> untrusted;
  for (size_t at = 0; at < rendered.size(); ++at) {
    if (rendered.compare(at, kMark.size(), kMark) == 0) {
      at += kMark.size();
      untrusted.push_back(text.size());
    }
    text.append(rendered, at, 1);
  }
  return tokenizer_.encode(
      text, [&](Token token) { return std::binary_search(controls_.begin(), controls_.end(), token); },
      [&](size_t at) { return !std::binary_search(untrusted.begin(), untrusted.end(), at); });
}

}  // namespace wick::tasks
