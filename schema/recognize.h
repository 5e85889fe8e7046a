// Tells what a file really is, for the message that refuses it. A good guess, and so never a reason to refuse.
#pragma once

#include <optional>
#include <string_view>

namespace wick::schema {

struct FileKind {
  std::string_view name;    // With its article: "an MP3 file".
  std::string_view advice;  // What to do with one, in the imperative.
};

std::optional<FileKind> recognize(std::string_view file);

}  // namespace wick::schema
