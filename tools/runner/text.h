// Names come from files that nobody vouches for. These keep them mere text in a terminal, in JSON and in XML.
#pragma once

#include <string>
#include <string_view>

namespace wick::tools {

// Keeps valid UTF-8, but writes as \xNN the bytes of anything else, and of characters that steer a terminal or
// reorder text.
std::string printable(std::string_view text);

// Both are of printable(text). The first has its quotes.
std::string json_string(std::string_view text);
std::string xml_text(std::string_view text);

}  // namespace wick::tools
