#include "test/differential/graph.h"

#include <algorithm>
#include <functional>

namespace wick::differential {
namespace {

template <class Operation>
Size combine(Size a, const Size& b, Operation operation) {
  for (int call = 0; call < kCalls; ++call) a.in_call[call] = operation(a.in_call[call], b.in_call[call]);
  return a;
}

}  // namespace

int64_t Size::bound() const { return std::ranges::max(in_call); }
int64_t Size::least() const { return std::ranges::min(in_call); }

Size operator+(Size a, const Size& b) { return combine(a, b, std::plus()); }
Size operator-(Size a, const Size& b) { return combine(a, b, std::minus()); }
Size operator*(Size a, const Size& b) { return combine(a, b, std::multiplies()); }
Size operator/(Size a, const Size& b) {
  if (b.least() <= 0) throw Unfit();
  return combine(a, b, std::divides());
}

Size count_of(const Sizes& sizes) {
  Size count = 1;
  for (const Size& size : sizes) count = count * size;
  return count;
}

std::vector<int64_t> sizes_in_call(const Sizes& sizes, int call) {
  std::vector<int64_t> numbers;
  numbers.reserve(sizes.size());
  for (const Size& size : sizes) numbers.push_back(size.in_call[call]);
  return numbers;
}

bool Value::varies() const { return std::ranges::any_of(sizes, &Size::varies); }

Argument::Argument(std::nullopt_t) : kind(kNone) {}
Argument::Argument(bool flag) : kind(kBool), ints{Size(flag)} {}
Argument::Argument(int number) : Argument(Size(number)) {}
Argument::Argument(const Size& number) : kind(kInt), ints{number} {}
Argument::Argument(double number) : kind(kDouble), doubles{number} {}
Argument::Argument(const char* string) : kind(kString), text(string) {}
Argument::Argument(const Sizes& numbers) : kind(kInts), ints(numbers) {}
Argument::Argument(const std::vector<double>& numbers) : kind(kDoubles), doubles(numbers) {}
Argument::Argument(Kind list, std::vector<int> values) : kind(list), tensors(std::move(values)) {}
Argument::Argument(const Argument&) = default;
Argument& Argument::operator=(const Argument&) = default;
Argument::~Argument() = default;

std::vector<int> Node::operands() const {
  std::vector<int> all;
  for (const Argument& argument : arguments) all.insert(all.end(), argument.tensors.begin(), argument.tensors.end());
  std::erase(all, Argument::kAbsent);
  return all;
}

std::vector<int> Graph::inputs() const {
  std::vector<int> all;
  for (int id = 0; id < std::ssize(values); ++id) {
    if (values[id].role == Value::kInput) all.push_back(id);
  }
  return all;
}

Graph pruned(const Graph& graph) {
  Graph result{.outputs = graph.outputs, .calls = graph.calls, .spelling = graph.spelling};
  std::vector<bool> needed(graph.values.size());
  for (const int id : graph.outputs) needed[id] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!node->results.empty() && std::ranges::none_of(node->results, [&](int id) { return needed[id]; })) continue;
    for (const int id : node->results) needed[id] = true;
    for (const int id : node->operands()) needed[id] = true;
    result.nodes.push_back(*node);
  }
  std::reverse(result.nodes.begin(), result.nodes.end());

  std::vector<int> new_ids(graph.values.size());
  for (size_t id = 0; id < graph.values.size(); ++id) {
    new_ids[id] = static_cast<int>(result.values.size());
    if (needed[id]) result.values.push_back(graph.values[id]);
  }
  const auto renumber = [&](std::vector<int>& ids) {
    for (int& id : ids) id = id == Argument::kAbsent ? id : new_ids[id];
  };
  renumber(result.outputs);
  for (Node& node : result.nodes) {
    renumber(node.results);
    for (Argument& argument : node.arguments) renumber(argument.tensors);
  }
  return result;
}

}  // namespace wick::differential
