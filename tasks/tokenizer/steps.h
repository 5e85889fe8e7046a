// The stages of a tokenizer that are lists of steps, each read from its part of a tokenizer.json.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/base/failure.h"
#include "tasks/base/json.h"

namespace wick::tasks {

// Fails if its result would grow past `most_bytes`.
using Normalizer = std::function<std::string(std::string_view text, size_t most_bytes)>;
std::vector<Normalizer> read_normalizers(Json spec);

// Appends the words of `text`, none of them empty. `is_first` says that it starts the whole input.
using PreTokenizer = std::function<void(std::string_view text, bool is_first, std::vector<std::string>& words)>;
std::vector<PreTokenizer> read_pre_tokenizers(Json spec);

// Where a token stands among those that are decoded together.
struct Place {
  bool is_first;
  bool is_last;
};

// Each sees one token at a time, which is what lets text be streamed. The results are bytes.
using Decoder = std::function<std::string(std::string token, Place place)>;
std::vector<Decoder> read_decoders(Json spec);

// Visits a step and its type, or those in its list `members` if it is a "Sequence". Null is no step.
void for_each_step(Json spec, std::string_view members, const std::function<void(Json, std::string_view)>& visit);

// The character for a space in a Metaspace step, and where it is put before a text: "always", "first" or "never".
struct Metaspace {
  explicit Metaspace(Json step);

  std::string mark;
  std::string scheme;
};

[[noreturn]] inline void refuse(const char* stage, std::string_view type) {
  fail(WICK_UNSUPPORTED, "the ", stage, " ", type.substr(0, 100), " is not supported");
}

}  // namespace wick::tasks
