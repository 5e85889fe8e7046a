// GPT-2's alphabet, in which each byte is a visible character.
#pragma once

#include <string>
#include <string_view>

namespace wick::tasks {

std::string to_byte_alphabet(std::string_view bytes);
// A token with any other character stands for itself.
std::string from_byte_alphabet(std::string_view token);

// "<0x0A>", by which other tokenizers spell a byte that their vocabulary has no character for.
std::string byte_token(char byte);

}  // namespace wick::tasks
