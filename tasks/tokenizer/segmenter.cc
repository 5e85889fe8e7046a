#include "tasks/tokenizer/segmenter.h"

#include "tasks/base/failure.h"
#include "tasks/tokenizer/byte_level.h"

namespace wick::tasks {

bool append_bytes(std::string_view bytes, const Vocabulary& vocabulary, std::vector<Token>& tokens) {
  const auto token_of = [&](char byte) { return vocabulary.find(byte_token(byte)); };
  if (std::any_of(bytes.begin(), bytes.end(), [&](char byte) { return token_of(byte) == kNoToken; })) return false;
  for (const char byte : bytes) tokens.push_back(token_of(byte));
  return true;
}

Token unknown_token(Token token) {
  if (token == kNoToken)
    fail(WICK_INVALID_FILE, "the text needs the token for unknown text, which the tokenizer lacks");
  return token;
}

}  // namespace wick::tasks
