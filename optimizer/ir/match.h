// Matches formulas over float32 tensors, in whatever order and grouping a graph writes their sums and products.
//
//   Variable x;
//   const Pattern silu = x * sigmoid(x);
//   if (match(graph, *node, silu, "silu")) ... x.tensor ...
#pragma once

#include "optimizer/ir/operators.h"

namespace wick::optimizer {

// Stands for any tensor, and for the same one wherever it occurs.
struct Variable {
  Operand* tensor = nullptr;
};

// Stands for the constant of a sum or a product, which is 0 or 1 if the graph has none, or for a clamp's lower bound.
struct Constant {
  double value = 0;
};

struct Pattern {
  enum Type : uint8_t { kVariable, kNumber, kMap, kReduce, kSum, kProduct, kEither };

  Pattern(Variable& variable) : type(kVariable), variable(&variable) {}
  Pattern(Constant& constant) : type(kNumber), constant(&constant) {}
  Pattern(double number) : type(kNumber), number(number) {}
  Pattern(Type type, std::vector<Pattern> parts) : type(type), parts(std::move(parts)) {}
  Pattern(const Pattern&);
  Pattern& operator=(const Pattern&);
  ~Pattern();

  Type type;
  std::vector<Pattern> parts;
  Variable* variable = nullptr;  // Of any type of pattern: gets the tensor that it matched.
  Constant* constant = nullptr;
  double number = 0;  // Also the constant of a sum or a product, and a clamp's lower bound.
  double high = INFINITY;
  double exponent = 1;       // As a factor.
  bool is_optional = false;  // Likewise.
  Function function = Function::kOther;
  Reduce::Type reduction = Reduce::kSum;
};

Pattern operator+(const Pattern& a, const Pattern& b);
Pattern operator*(const Pattern& a, const Pattern& b);
Pattern operator/(const Pattern& a, const Pattern& b);
Pattern operator|(const Pattern& a, const Pattern& b);
Pattern power(const Pattern& base, double exponent);
Pattern apply(Function function, std::vector<Pattern> operands);  // A condition comes last.
Pattern clamp(const Pattern& x, const Pattern& low, double high = INFINITY);
// Along the last dimension, which is kept.
Pattern of_rows(Reduce::Type reduction, const Pattern& x);
Pattern named(Variable& variable, Pattern pattern);
// A factor that may be absent. The variable is then null.
Pattern optional(Variable& variable);

inline Pattern operator-(const Pattern& a, const Pattern& b) { return apply(Function::kSubtract, {a, b}); }
inline Pattern sqrt(const Pattern& x) { return power(x, 0.5); }
inline Pattern erf(const Pattern& x) { return apply(Function::kErf, {x}); }
inline Pattern tanh(const Pattern& x) { return apply(Function::kTanh, {x}); }
inline Pattern sigmoid(const Pattern& x) { return apply(Function::kSigmoid, {x}); }

// Whether `node` computes the pattern, and nothing else needs what lies between the variables and it. If only that
// stands in the way, it is a near miss of `rule`, unless that is empty.
bool match(Graph& graph, const Node& node, const Pattern& pattern, std::string_view rule);

// A node that gives `x` times a constant that is finite and not 0.
struct Scaling {
  Operand* x;
  double factor;
};
std::optional<Scaling> scaling_of(Graph& graph, const Operand& product);

}  // namespace wick::optimizer
