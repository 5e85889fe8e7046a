// A test case: a graph of operators, how its file is spelled, and the inputs of a few calls on one instance.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "test/differential/array.h"

namespace wick::differential {

inline constexpr int kCalls = 4;

// An integer as it is in each call. That is all there is to a dynamic shape here: the writer finds out how the file can
// compute it.
struct Size {
  Size(int64_t fixed = 0) { in_call.fill(fixed); }
  bool operator==(const Size&) const = default;
  bool varies() const { return *this != in_call[0]; }
  int64_t bound() const;
  int64_t least() const;

  std::array<int64_t, kCalls> in_call;
};

Size operator+(Size a, const Size& b);
Size operator-(Size a, const Size& b);
Size operator*(Size a, const Size& b);
Size operator/(Size a, const Size& b);

using Sizes = std::vector<Size>;

Size count_of(const Sizes& sizes);
std::vector<int64_t> sizes_in_call(const Sizes& sizes, int call);

// Thrown by whatever finds that a graph is not valid, or cannot be written.
struct Unfit {};

struct Value {
  enum Role { kResult, kInput, kConstant, kState };

  bool varies() const;

  Role role = kResult;
  wick_dtype dtype = WICK_FLOAT32;
  Sizes sizes;
  bool channels_last = false;
  std::shared_ptr<const std::vector<Array>> data;  // One for a constant, and one in each call for an input.
};

struct Argument {
  enum Kind { kNone, kBool, kInt, kDouble, kString, kInts, kDoubles, kTensor, kTensors, kOptionalTensors };
  static constexpr int kAbsent = -1;

  Argument(std::nullopt_t);
  Argument(bool flag);
  Argument(int number);
  Argument(const Size& number);
  Argument(double number);
  Argument(const char* string);
  Argument(const Sizes& numbers);
  Argument(const std::vector<double>& numbers);
  Argument(Kind list, std::vector<int> values);
  Argument(const Argument&);
  Argument& operator=(const Argument&);
  ~Argument();

  Kind kind;
  Sizes ints;
  std::vector<double> doubles;
  std::string text;
  std::vector<int> tensors;
};

// An operator, with its arguments up to the outs. One without results writes to its first argument.
struct Node {
  int tensor(int argument) const { return arguments[argument].tensors[0]; }
  int64_t integer(int argument, int item = 0) const { return arguments[argument].ints[item].in_call[0]; }
  bool has(int argument) const { return arguments[argument].kind != Argument::kNone; }
  std::vector<int> operands() const;

  std::string name;
  std::vector<Argument> arguments;
  std::vector<int> results;
};

// Nodes that stand for control flow. The first result of an opening one is a token, which the next one takes first.
inline constexpr char kIf[] = "if";             // (condition) -> token
inline constexpr char kElse[] = "else";         // (token, result of the first branch) -> token
inline constexpr char kEndIf[] = "end_if";      // (token, result of the second branch) -> result
inline constexpr char kScan[] = "scan";         // (rows, first carry or None) -> token, row, carry
inline constexpr char kEndScan[] = "end_scan";  // (token, result, next carry or None) -> stacked results, last carry

inline constexpr char kView[] = "aten::view_copy.out";

// The choices that an exporter has.
struct Spelling {
  bool aliases_views = false;  // A view is a second value on the same bytes, or an et_view.
  bool reuses_memory = false;
  bool delegates = false;  // What XNNPACK can run goes into payloads.
};

struct Graph {
  std::vector<int> inputs() const;

  std::vector<Value> values;
  std::vector<Node> nodes;
  std::vector<int> outputs;
  std::vector<int> calls;  // Which of the kCalls are made, in order.
  Spelling spelling;
};

// Without the nodes and values that neither an output nor a write in place needs.
Graph pruned(const Graph& graph);

std::string text_of(const Graph& graph);

}  // namespace wick::differential
