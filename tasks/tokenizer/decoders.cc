// From a token's spelling back to its bytes.
#include <charconv>

#include "tasks/base/unicode.h"
#include "tasks/tokenizer/byte_level.h"
#include "tasks/tokenizer/pattern.h"
#include "tasks/tokenizer/steps.h"

namespace wick::tasks {
namespace {

constexpr size_t kMostBytes = 16'384;  // Of one token's text.

std::string replaced(std::string_view text, std::string_view part, std::string_view replacement) {
  std::string result;
  for (size_t at = 0; !part.empty() && (at = text.find(part)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(replacement);
    text.remove_prefix(at + part.size());
  }
  return result.append(text);
}

Decoder word_pieces(std::string prefix, bool cleans_up) {
  return [prefix = std::move(prefix), cleans_up](std::string token, Place place) {
    if (!place.is_first) token = token.starts_with(prefix) ? token.substr(prefix.size()) : " " + token;
    if (!cleans_up) return token;
    token = replaced(replaced(token, " ' ", "'"), " do not", " don't");
    for (const std::string_view attached : {" .", " ?", " !", " ,", " n't", " 'm", " 's", " 've", " 're"}) {
      token = replaced(token, attached, attached.substr(1));
    }
    return token;
  };
}

std::string spelled_byte(std::string token, Place) {
  uint8_t byte = 0;
  const bool has_form = token.size() == 6 && token.starts_with("<0x") && token.back() == '>';
  if (has_form && std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5]) token.assign(1, byte);
  return token;
}

// Once the tokens are fused into one, only the first and the last have an end to strip.
Decoder stripping(Json step, bool is_fused) {
  const int leading = step["start"].integer(INT32_MAX), trailing = step["stop"].integer(INT32_MAX);
  return [=, content = std::string(step["content"].text())](std::string token, Place place) {
    const auto strip = [&](int count, bool at_start) {
      for (; count > 0 && !content.empty() && (at_start ? token.starts_with(content) : token.ends_with(content));
           --count) {
        token.erase(at_start ? 0 : token.size() - content.size(), content.size());
      }
    };
    if (place.is_first || !is_fused) strip(leading, true);
    if (place.is_last || !is_fused) strip(trailing, false);
    return token;
  };
}

Decoder read(Json step, std::string_view type, bool is_fused) {
  if (type == "ByteLevel") return [](std::string token, Place) { return from_byte_alphabet(token); };
  if (type == "ByteFallback") return spelled_byte;
  if (type == "WordPiece") return word_pieces(std::string(step["prefix"].text()), step["cleanup"].flag_or(true));
  if (type == "Strip") return stripping(step, is_fused);
  if (type == "Metaspace") {
    return [space = Metaspace(step)](std::string token, Place place) {
      return replaced(token, space.mark, place.is_first && space.scheme != "never" ? "" : " ");
    };
  }
  if (type == "BPEDecoder") {
    return [suffix = std::string(step["suffix"].text())](std::string token, Place place) {
      return replaced(token, suffix, place.is_last ? "" : " ");
    };
  }
  if (type != "Replace") refuse("decoder", type);
  return [pattern = Pattern::read(step["pattern"]), content = std::string(step["content"].text())](std::string token,
                                                                                                   Place) {
    return valid_length(token) == token.size() ? pattern.replace(token, content, kMostBytes) : token;
  };
}

}  // namespace

std::vector<Decoder> read_decoders(Json spec) {
  if (spec.is_null()) return {[](std::string token, Place place) { return place.is_first ? token : " " + token; }};
  std::vector<Decoder> steps;
  bool is_fused = false;
  for_each_step(spec, "decoders", [&](Json step, std::string_view type) {
    if (type != "Fuse") steps.push_back(read(step, type, is_fused));
    is_fused = is_fused || type == "Fuse" || type == "ByteLevel";
  });
  return steps;
}

}  // namespace wick::tasks
