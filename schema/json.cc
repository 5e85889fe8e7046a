#include "schema/json.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace wick::schema {
namespace {

constexpr int kMaxDepth = 128;

void append_utf8(uint32_t code, std::string& text) {
  static constexpr uint8_t kLeads[] = {0, 0xc0, 0xe0, 0xf0};
  int rest = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>(kLeads[rest] | code >> (6 * rest)));
  while (rest-- > 0) text.push_back(static_cast<char>(0x80 | (code >> (6 * rest) & 0x3f)));
}

// Each function consumes what it reads, and says whether that was well formed.
class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  bool document(Json& json) {
    if (!value(json, 0)) return false;
    skip_blanks();
    return rest_.empty();
  }

 private:
  bool value(Json& json, int depth) {
    if (token("\"")) {
      json.kind = Json::kString;
      return rest_of_string(json.text);
    }
    if (token("[")) return rest_of_container(Json::kArray, "]", json, depth);
    if (token("{")) return rest_of_container(Json::kObject, "}", json, depth);
    json.kind = Json::kLiteral;
    json.text = rest_.substr(0, rest_.find_first_of(",:[]{}\" \t\r\n"));
    rest_.remove_prefix(json.text.size());
    return !json.text.empty();
  }

  bool rest_of_container(Json::Kind kind, std::string_view end, Json& json, int depth) {
    json.kind = kind;
    if (token(end)) return true;
    do {
      Json& item = json.items.emplace_back();
      if (kind == Json::kObject && !(token("\"") && rest_of_string(item.key) && token(":"))) return false;
      if (depth == kMaxDepth || !value(item, depth + 1)) return false;
    } while (token(","));
    return token(end);
  }

  bool rest_of_string(std::string& text) {
    constexpr std::string_view kEscapes = "\"\\/bfnrt";
    constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t";
    while (!take("\"")) {
      if (take("\\u")) {
        if (!code_point(text)) return false;
        continue;
      }
      const bool escaped = take("\\");
      if (rest_.empty() || (escaped && kEscapes.find(rest_[0]) == std::string_view::npos)) return false;
      text.push_back(escaped ? kEscaped[kEscapes.find(rest_[0])] : rest_[0]);
      rest_.remove_prefix(1);
    }
    return true;
  }

  // One beyond 16 bits is written as a pair of surrogates.
  bool code_point(std::string& text) {
    uint32_t code = 0;
    if (!four_hex_digits(code) || code >> 10 == 0xdc00 >> 10) return false;
    if (code >> 10 == 0xd800 >> 10) {
      uint32_t low = 0;
      if (!take("\\u") || !four_hex_digits(low) || low >> 10 != 0xdc00 >> 10) return false;
      code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
    }
    append_utf8(code, text);
    return true;
  }

  bool four_hex_digits(uint32_t& number) {
    if (rest_.size() < 4 || std::from_chars(rest_.data(), rest_.data() + 4, number, 16).ptr != rest_.data() + 4) {
      return false;
    }
    rest_.remove_prefix(4);
    return true;
  }

  bool token(std::string_view word) {
    skip_blanks();
    return take(word);
  }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  std::string_view rest_;
};

}  // namespace

Json Json::parse(std::string_view text) {
  Json json;
  if (!Reader(text).document(json)) json = {};
  return json;
}

const Json& Json::operator[](std::string_view member) const {
  static const Json absent;
  const auto found = std::find_if(items.begin(), items.end(), [&](const Json& item) { return item.key == member; });
  return kind == kObject && found != items.end() ? *found : absent;
}

}  // namespace wick::schema
