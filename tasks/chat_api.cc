// The C functions of a chat.
#include "tasks/boundary.h"
#include "tasks/chat/chat.h"

using namespace wick::tasks;

struct wick_chat : Handle<Chat> {
  using Handle::Handle;
};

wick_status wick_chat_open(const wick_source* model, const wick_chat_options* options, wick_chat** chat,
                           wick_error* error) {
  return guarded(error, [&] {
    *WICK_GIVEN(chat) = nullptr;
    const wick_chat_options given = read_struct(options);
    ChatFiles files{.model = read_struct(WICK_GIVEN(model)),
                    .tokenizer = read_optional(given.tokenizer),
                    .tokenizer_config = read_optional(given.tokenizer_config),
                    .chat_template = read_optional(given.chat_template)};
    for (size_t i = 0; i < given.data_file_count; ++i) {
      files.data_files.push_back(read_struct(not_null(given.data_files, "data_files"), i));
    }
    *chat = new wick_chat(files, given.runtime);
  });
}

void wick_chat_free(wick_chat* chat) { delete chat; }

wick_status wick_chat_send(wick_chat* chat, const char* text, const wick_sampling* sampling, wick_error* error) {
  return in_turn(chat, error, [&](Chat& object) { object.send(text, read_struct(sampling)); });
}

wick_status wick_chat_complete(wick_chat* chat, const char* prompt, const wick_sampling* sampling, wick_error* error) {
  return in_turn(chat, error, [&](Chat& object) { object.complete(WICK_GIVEN(prompt), read_struct(sampling)); });
}

wick_status wick_chat_next(wick_chat* chat, const char** piece, size_t* size, wick_error* error) {
  return in_turn(chat, error, [&](Chat& object) {
    *WICK_GIVEN(piece) = nullptr;
    const std::string& next = object.next();
    if (!next.empty()) *piece = next.c_str();
    if (size != nullptr) *size = next.size();
  });
}

wick_status wick_chat_reply(wick_chat* chat, wick_reply* reply, wick_error* error) {
  return in_turn(chat, error, [&](Chat& object) { write_struct(object.report(), WICK_GIVEN(reply)); });
}

wick_status wick_chat_message(wick_chat* chat, size_t index, wick_message* message, wick_error* error) {
  return in_turn(chat, error, [&](Chat& object) {
    if (index >= object.messages().size()) fail(WICK_NOT_FOUND, "there are ", object.messages().size(), " messages");
    const auto& [role, text] = object.messages()[index];
    write_struct({.role = role.c_str(), .text = text.c_str(), .size = text.size()}, WICK_GIVEN(message));
  });
}

wick_status wick_chat_add(wick_chat* chat, const char* role, const char* text, wick_error* error) {
  return in_turn(chat, error, [&](Chat& object) { object.add(WICK_GIVEN(role), WICK_GIVEN(text)); });
}

wick_status wick_chat_rewind(wick_chat* chat, size_t count, wick_error* error) {
  return in_turn(chat, error, [&](Chat& object) { object.rewind(count); });
}

void wick_chat_cancel(wick_chat* chat) {
  if (chat != nullptr) chat->object.cancel();
}
