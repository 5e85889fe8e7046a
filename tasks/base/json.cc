#include "tasks/base/json.h"

#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "tasks/base/failure.h"

namespace wick::tasks {
namespace {

constexpr size_t kMostDepth = 32;
constexpr size_t kMostNodes = size_t{1} << 23;

}  // namespace

// The functions are those that nlohmann's parser calls.
class JsonDocument::Builder {
 public:
  explicit Builder(JsonDocument& document) : nodes_(document.nodes_), texts_(document.texts_) {}

  bool null() { return add({Json::kNull, 0, 0}); }
  bool boolean(bool flag) { return add({Json::kFlag, flag ? 1U : 0U, 0}); }
  bool number_integer(int64_t number) { return number_float(static_cast<double>(number), {}); }
  bool number_unsigned(uint64_t number) { return number_float(static_cast<double>(number), {}); }
  bool number_float(double number, const std::string&) {
    uint32_t halves[2];
    std::memcpy(halves, &number, sizeof(number));
    return add({Json::kNumber, halves[0], halves[1]});
  }
  bool string(const std::string& text) {
    texts_ += text;
    return add({Json::kText, static_cast<uint32_t>(texts_.size() - text.size()), static_cast<uint32_t>(text.size())});
  }
  bool key(const std::string& text) { return string(text); }
  bool binary(const nlohmann::json::binary_t&) { return false; }
  bool start_object(size_t) { return open(Json::kObject); }
  bool start_array(size_t) { return open(Json::kArray); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool parse_error(size_t, const std::string&, const std::exception& error) {
    // After the library's own code for the error, and before its quotation of the file.
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);
    fail(WICK_INVALID_FILE, "it is not JSON: ", reason.substr(0, std::min<size_t>(reason.find("; last read"), 200)));
  }

 private:
  bool add(Json::Node node) {
    if (nodes_.size() > kMostNodes) fail(WICK_LIMIT_EXCEEDED, "it has more than ", kMostNodes, " keys and values");
    nodes_.push_back(node);
    return true;
  }
  bool open(Json::Kind kind) {
    if (open_.size() == kMostDepth) fail(WICK_LIMIT_EXCEEDED, "it is nested more than ", kMostDepth, " deep");
    open_.push_back(nodes_.size());
    return add({kind, 0, 0});
  }
  bool close() {
    nodes_[open_.back()].first = nodes_.size();
    open_.pop_back();
    return true;
  }

  std::vector<Json::Node>& nodes_;
  std::string& texts_;
  std::vector<size_t> open_;
};

JsonDocument::JsonDocument(std::string_view text) {
  if (text.size() > kMostJsonBytes) fail(WICK_LIMIT_EXCEEDED, "it has more than ", kMostJsonBytes, " bytes");
  nodes_.reserve(std::min(text.size() / 5, kMostNodes));
  texts_.reserve(text.size());
  Builder builder(*this);
  nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &builder);
}

bool Json::is_null() const { return document_->nodes_[index_].kind == kNull; }
bool Json::is_text() const { return document_->nodes_[index_].kind == kText; }
bool Json::is_array() const { return document_->nodes_[index_].kind == kArray; }
bool Json::is_object() const { return document_->nodes_[index_].kind == kObject; }

const Json::Node& Json::node(Kind kind) const {
  static constexpr const char* kNames[] = {"nothing", "a flag", "a number", "a string", "a list", "an object"};
  const Node& node = document_->nodes_[index_];
  if (node.kind != kind) fail(WICK_INVALID_FILE, "expected ", kNames[kind], " in ", name_, ", got ", kNames[node.kind]);
  return node;
}

uint32_t Json::after(uint32_t index) const {
  const Node& node = document_->nodes_[index];
  return node.kind >= kArray ? node.first : index + 1;
}

std::string_view Json::text() const {
  const Node& found = node(kText);
  return {document_->texts_.data() + found.first, found.second};
}

double Json::number() const {
  const Node& found = node(kNumber);
  const uint32_t halves[] = {found.first, found.second};
  double number = 0;
  std::memcpy(&number, halves, sizeof(number));
  return number;
}

int32_t Json::integer(int32_t most) const {
  const double value = number();
  if (value < 0 || value > most || value != std::floor(value)) {
    fail(WICK_INVALID_FILE, "expected a whole number from 0 to ", most, " in ", name_);
  }
  return static_cast<int32_t>(value);
}

bool Json::flag_or(bool absent) const { return is_null() ? absent : node(kFlag).first != 0; }

Json Json::operator[](std::string_view key) const {
  uint32_t found = 0;
  if (!is_null())
    for_each_member([&](std::string_view name, Json value) { found = name == key ? value.index_ : found; });
  return {document_, found, key};
}

Json Json::item(size_t index) const {
  const uint32_t end = end_of(kArray);
  uint32_t i = index_ + 1;
  for (; index > 0 && i < end; --index) i = after(i);
  return {document_, i < end ? i : 0, name_};
}

}  // namespace wick::tasks
