#include "tasks/base/unicode.h"

#include <utf8proc.h>

#include <algorithm>

#include "tasks/base/failure.h"

namespace wick::tasks {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

// The length of the first character, or 0 if the bytes do not start with one.
size_t decode(std::string_view bytes, int32_t& code) {
  const auto size = static_cast<utf8proc_ssize_t>(bytes.size());
  return std::max<utf8proc_ssize_t>(utf8proc_iterate(reinterpret_cast<const uint8_t*>(bytes.data()), size, &code), 0);
}

template <class Visit>
void for_each_code(std::string_view text, const Visit& visit) {
  for (size_t at = 0, length = 0; at < text.size(); at += length) {
    int32_t code = 0;
    length = decode(text.substr(at), code);
    if (length == 0) fail(WICK_INVALID_INPUT, "the text is not UTF-8");
    visit(code, at);
  }
}

// Whether the lowest or the highest continuation bytes would complete a character.
bool begins_character(std::string_view bytes) {
  int32_t code = 0;
  return decode(std::string(bytes) + "\x80\x80\x80", code) > 0 || decode(std::string(bytes) + "\xBF\xBF\xBF", code) > 0;
}

int combining_class(int32_t code) { return utf8proc_get_property(code)->combining_class; }

}  // namespace

size_t valid_length(std::string_view bytes) {
  size_t at = 0;
  int32_t code = 0;
  while (const size_t length = decode(bytes.substr(at), code)) at += length;
  return at;
}

void require_utf8(std::string_view bytes, const char* name) {
  const size_t valid = valid_length(bytes);
  if (valid < bytes.size()) fail(WICK_INVALID_INPUT, name, " is not UTF-8 at byte ", valid);
}

std::string_view first_character(std::string_view text) {
  return text.substr(0, text.empty() ? 0 : std::max<int>(utf8proc_utf8class[static_cast<uint8_t>(text[0])], 1));
}

char32_t code_of(std::string_view character) {
  int32_t code = 0;
  decode(character, code);
  return code;
}

std::string character_of(char32_t code) {
  uint8_t bytes[4];
  return {bytes, bytes + utf8proc_encode_char(static_cast<int32_t>(code), bytes)};
}

std::string normalized(std::string_view text, NormalForm form) {
  const int compatible = form == NormalForm::kNfkc || form == NormalForm::kNfkd ? UTF8PROC_COMPAT : 0;
  std::vector<int32_t> codes;
  for_each_code(text, [&](int32_t code, size_t) {
    int32_t parts[32];  // The longest has 18.
    const auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | compatible);
    codes.insert(codes.end(), parts, parts + utf8proc_decompose_char(code, parts, std::ssize(parts), options, nullptr));
  });
  // utf8proc's own ordering of marks is quadratic.
  for (auto run = codes.begin(); run != codes.end();) {
    const auto end = std::find_if(run, codes.end(), [](int32_t code) { return combining_class(code) == 0; });
    if (end - run > 1) std::stable_sort(run, end, [](int a, int b) { return combining_class(a) < combining_class(b); });
    run = end == run ? end + 1 : end;
  }
  if (form == NormalForm::kNfc || form == NormalForm::kNfkc) {
    const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    codes.resize(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), options));
  }
  std::string result;
  for (const int32_t code : codes) result += character_of(code);
  return result;
}

std::string lowercased(std::string_view text) {
  constexpr int32_t kDottedI = 0x130;  // The one letter whose small form is two characters.
  std::string result;
  for_each_code(text, [&](int32_t code, size_t) {
    result += code == kDottedI ? "i\u0307" : character_of(utf8proc_tolower(code));
  });
  return result;
}

std::vector<std::string_view> graphemes_of(std::string_view text) {
  std::vector<std::string_view> graphemes;
  size_t start = 0;
  int32_t previous = 0, state = 0;
  for_each_code(text, [&](int32_t code, size_t at) {
    if (at > 0 && utf8proc_grapheme_break_stateful(previous, code, &state)) {
      graphemes.push_back(text.substr(start, at - start));
      start = at;
    }
    previous = code;
  });
  if (!text.empty()) graphemes.push_back(text.substr(start));
  return graphemes;
}

std::string CharacterStream::push(std::string_view bytes) {
  incomplete_ += bytes;
  std::string text;
  std::string_view rest = incomplete_;
  while (true) {
    const size_t valid = valid_length(rest);
    text += rest.substr(0, valid);
    rest.remove_prefix(valid);
    size_t begun = 0;
    while (begun < rest.size() && begins_character(rest.substr(0, begun + 1))) ++begun;
    if (begun == rest.size()) break;
    text += kReplacement;
    rest.remove_prefix(std::max<size_t>(begun, 1));
  }
  incomplete_.erase(0, incomplete_.size() - rest.size());
  return text;
}

std::string CharacterStream::finish() {
  const bool is_cut = !incomplete_.empty();
  incomplete_.clear();
  return is_cut ? std::string(kReplacement) : "";
}

}  // namespace wick::tasks
