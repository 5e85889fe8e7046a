// UTF-8 and Unicode, over utf8proc. Text must be valid, unless a function says that it takes bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wick::tasks {

// How many of the bytes are valid, up to the first that is not.
size_t valid_length(std::string_view bytes);
void require_utf8(std::string_view bytes, const char* name);

// The character that `text` starts with.
std::string_view first_character(std::string_view text);
char32_t code_of(std::string_view character);
std::string character_of(char32_t code);

enum class NormalForm { kNfc, kNfd, kNfkc, kNfkd };
std::string normalized(std::string_view text, NormalForm form);
std::string lowercased(std::string_view text);
std::vector<std::string_view> graphemes_of(std::string_view text);

// Turns bytes that arrive in pieces into whole characters. What cannot become one is replaced with U+FFFD.
class CharacterStream {
 public:
  std::string push(std::string_view bytes);
  std::string finish();

 private:
  std::string incomplete_;
};

}  // namespace wick::tasks
