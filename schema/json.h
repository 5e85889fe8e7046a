// A reader for the JSON that a .pte file holds. Only hosts link this.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wick::schema {

struct Json {
  enum Kind { kAbsent, kLiteral, kString, kArray, kObject };

  // kAbsent if the text is malformed, or nested more than 128 deep.
  static Json parse(std::string_view text);

  // kAbsent unless this is an object with such a member.
  const Json& operator[](std::string_view member) const;

  Kind kind = kAbsent;
  std::string text;         // A string in UTF-8, or a literal (a number, true, false or null) as it was written.
  std::vector<Json> items;  // Of an array, or the members of an object.
  std::string key;          // Of a member.
};

}  // namespace wick::schema
