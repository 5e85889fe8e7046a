/* A conversation with a model from `wick convert`, a line of input for each turn. Usage: chat MODEL.pte */
#include <stdio.h>
#include <string.h>

#include "wick/tasks.h"

static wick_status answer(wick_chat* chat, const char* message, wick_error* error) {
  const wick_sampling sampling = {.struct_size = sizeof(sampling), .max_tokens = 256};
  const char* piece = NULL;
  wick_status status = wick_chat_send(chat, message, &sampling, error);
  while (status == WICK_OK && (status = wick_chat_next(chat, &piece, NULL, error)) == WICK_OK && piece != NULL) {
    fputs(piece, stdout);
    fflush(stdout);
  }
  putchar('\n');

  wick_reply reply = {.struct_size = sizeof(reply)};
  if (status == WICK_OK) status = wick_chat_reply(chat, &reply, error);
  if (status == WICK_OK) fprintf(stderr, "[%zu tokens, %.1f tokens/s]\n", reply.reply_tokens, reply.tokens_per_second);
  return status;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: chat MODEL.pte\n");
    return 2;
  }
  const wick_source model = {.struct_size = sizeof(model), .path = argv[1]};
  wick_chat* chat = NULL;
  wick_error error;
  char line[16384];

  wick_status status = wick_chat_open(&model, NULL, &chat, &error);
  while (status == WICK_OK && fgets(line, sizeof(line), stdin) != NULL) {
    line[strcspn(line, "\r\n")] = '\0';
    status = answer(chat, line, &error);
  }
  if (status != WICK_OK) fprintf(stderr, "%s\n", error.message);
  wick_chat_free(chat);
  return status == WICK_OK ? 0 : 1;
}
