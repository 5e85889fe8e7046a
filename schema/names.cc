#include "schema/names.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "schema/json.h"

namespace wick::schema {
namespace {

// These bound the time and the memory that a file can cost. Beyond them, values go by their positions.
constexpr size_t kMaxText = size_t{1} << 20;
constexpr size_t kMaxName = 256;

using Strings = std::vector<std::string>;

Json root_of(const char* text) {
  if (text == nullptr || strnlen(text, kMaxText) == kMaxText) return {};
  Json spec = Json::parse(text);
  if (spec.items.size() != 2) return {};
  const Json& version = spec.items[1]["wick"];
  return version.kind == Json::kAbsent || version.text == "1" ? std::move(spec.items[1]) : Json();
}

// One for each child, and empty for a child that has none.
Strings keys_of(const Json& node) {
  const Json& context = node["context"];
  const Json parsed = Json::parse(context.text);
  const Json* listed = &parsed;
  const bool is_dict = node["type"].text.ends_with("dict") || node["type"].text.ends_with("Dict");
  if (node["fields"].kind == Json::kArray) {
    listed = &node["fields"];
  } else if (context.kind == Json::kObject) {
    listed = &context["dict_context"];
  } else if (!is_dict && !parsed.items.empty() && parsed.items[0].kind == Json::kArray) {
    listed = parsed.items.data();  // A dataclass lists the fields that it has, and then those that are None.
  }
  Strings keys(node["children_spec"].items.size());
  for (size_t i = 0; i < keys.size() && listed->items.size() == keys.size(); ++i) {
    if (is_dict || listed->items[i].kind == Json::kString) keys[i] = listed->items[i].text;
  }
  return keys;
}

// Adds a name for each leaf under `node`, which is empty if no key leads there.
void add_leaves(const Json& node, const std::string& path, bool has_key, Strings& names) {
  if (node["type"].kind != Json::kString) {
    names.push_back(has_key && path.size() <= kMaxName && path.find('\0') == std::string::npos ? path : "");
    return;
  }
  const Strings keys = keys_of(node);
  const std::vector<Json>& children = node["children_spec"].items;
  const std::string prefix = path.empty() ? path : path.substr(0, kMaxName) + ".";
  for (size_t i = 0; i < keys.size(); ++i) {
    add_leaves(children[i], prefix + (keys[i].empty() ? std::to_string(i) : keys[i]), has_key || !keys[i].empty(),
               names);
  }
}

Strings completed(Strings names, size_t count) {
  if (names.size() != count) names.assign(count, "");
  for (size_t i = 0; i < count; ++i) {
    if (names[i].empty()) names[i] = std::to_string(i);
  }
  std::vector<std::string_view> sorted(names.begin(), names.end());
  std::sort(sorted.begin(), sorted.end());
  return std::adjacent_find(sorted.begin(), sorted.end()) == sorted.end() ? names : completed({}, count);
}

Strings input_names(const Json& root) {
  Strings names;
  for (const Json& arguments : root["children_spec"].items) add_leaves(arguments, "", false, names);
  return names;
}

// An input that comes back keeps its name, unless one of the model's own outputs has that.
Strings output_names(const Json& root, const Strings& inputs, size_t count) {
  Strings own;
  add_leaves(root, "", false, own);
  if (own.size() > count) return {};
  std::vector<std::string_view> taken(own.begin(), own.end());
  std::sort(taken.begin(), taken.end());

  Strings names(count - own.size());
  const std::vector<Json>& written = root["written"].items;
  for (size_t i = 0; i < names.size() && written.size() == names.size(); ++i) {
    size_t input = inputs.size();
    std::from_chars(written[i].text.data(), written[i].text.data() + written[i].text.size(), input);
    if (input < inputs.size() && !std::binary_search(taken.begin(), taken.end(), inputs[input])) {
      names[i] = inputs[input];
    }
  }
  names.insert(names.end(), own.begin(), own.end());
  return names;
}

}  // namespace

Names names_of(NestingTexts nesting, size_t input_count, size_t output_count) {
  const Json root = root_of(nesting.inputs);
  const Strings inputs = input_names(root);
  return {completed(inputs, input_count),
          completed(output_names(root_of(nesting.outputs), inputs, output_count), output_count),
          nesting.inputs != nullptr && root["wick"].text.empty()};
}

}  // namespace wick::schema
