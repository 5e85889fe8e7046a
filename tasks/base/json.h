// JSON as one flat array, which is quick to build and small: a tokenizer has up to millions of values.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wick::tasks {

inline constexpr size_t kMostJsonBytes = size_t{64} << 20;

class JsonDocument;

// A value within a document, or an absent one, which counts as null. A function fails if the value is of another kind.
class Json {
 public:
  bool is_null() const;
  bool is_text() const;
  bool is_array() const;
  bool is_object() const;

  std::string_view text() const;
  double number() const;
  int32_t integer(int32_t most) const;  // From 0.
  std::string_view text_or(std::string_view absent) const { return is_null() ? absent : text(); }
  bool flag_or(bool absent) const;

  // `key` must outlive the result. Null has no members.
  Json operator[](std::string_view key) const;
  Json item(size_t index) const;

  template <class Visit>
  void for_each_item(const Visit& visit) const {
    for (uint32_t i = index_ + 1, end = end_of(kArray); i < end; i = after(i)) visit(Json(document_, i, name_));
  }

  template <class Visit>
  void for_each_member(const Visit& visit) const {
    for (uint32_t i = index_ + 1, end = end_of(kObject); i < end; i = after(i + 1)) {
      visit(Json(document_, i, name_).text(), Json(document_, i + 1, name_));
    }
  }

 private:
  friend JsonDocument;
  enum Kind : uint32_t { kNull, kFlag, kNumber, kText, kArray, kObject };

  // A text is `second` bytes from `first` on, and a container ends at the node `first`. A key precedes its value.
  struct Node {
    Kind kind;
    uint32_t first;
    uint32_t second;
  };

  Json(const JsonDocument* document, uint32_t index, std::string_view name)
      : document_(document), index_(index), name_(name) {}

  const Node& node(Kind kind) const;
  uint32_t end_of(Kind kind) const { return node(kind).first; }
  uint32_t after(uint32_t index) const;

  const JsonDocument* document_;
  uint32_t index_;
  std::string_view name_;  // The nearest key, for messages.
};

class JsonDocument {
 public:
  explicit JsonDocument(std::string_view text);

  Json root() const { return {this, 1, "the file"}; }

 private:
  friend Json;
  class Builder;

  std::vector<Json::Node> nodes_ = {{Json::kNull, 0, 0}};  // The first stands for what is absent.
  std::string texts_;
};

}  // namespace wick::tasks
