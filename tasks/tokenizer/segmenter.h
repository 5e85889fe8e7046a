// From one word to its tokens: what a tokenizer.json calls the model.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "tasks/base/json.h"
#include "tasks/tokenizer/vocabulary.h"

namespace wick::tasks {

// Tokens that a word may not become. A vocabulary can spell "</s>" like any other piece.
using Forbidden = std::function<bool(Token)>;

// Appends the tokens. It borrows its vocabulary.
using Segmenter = std::function<void(std::string_view word, const Forbidden& forbidden, std::vector<Token>& tokens)>;

Segmenter read_bpe(Json spec, const Vocabulary& vocabulary);
Segmenter read_word_piece(Json spec, const Vocabulary& vocabulary);
Segmenter read_unigram(Json spec, const Vocabulary& vocabulary);

// Appends a token for each byte, if the vocabulary has them all.
bool append_bytes(std::string_view bytes, const Vocabulary& vocabulary, std::vector<Token>& tokens);
// Fails if there is none.
Token unknown_token(Token token);

}  // namespace wick::tasks
