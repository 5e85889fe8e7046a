#include "optimizer/ir/match.h"

#include <algorithm>

namespace wick::optimizer {
namespace {

// Models give constants such as sqrt(2 / pi) to seven or eight digits.
constexpr double kTolerance = 1e-6;
constexpr size_t kMostTerms = 6;

bool is_close(double found, double wanted) {
  return found == wanted || (std::isfinite(wanted) && std::abs(found - wanted) <= kTolerance * std::abs(wanted));
}

bool is_whole(double number) { return number == std::round(number); }

// Sums and products are flat, with their constants taken out.
Pattern joined(Pattern::Type type, std::initializer_list<const Pattern*> operands) {
  Pattern whole(type, {});
  whole.number = type == Pattern::kProduct ? 1 : 0;
  for (const Pattern* operand : operands) {
    if (operand->type != Pattern::kNumber && (operand->type != type || operand->variable != nullptr)) {
      whole.parts.push_back(*operand);
      continue;
    }
    whole.parts.insert(whole.parts.end(), operand->parts.begin(), operand->parts.end());
    if (operand->constant != nullptr) {
      whole.constant = operand->constant;
    } else {
      whole.number = type == Pattern::kProduct ? whole.number * operand->number : whole.number + operand->number;
    }
  }
  // A variable matches anything, so it takes what the other parts leave.
  std::stable_partition(whole.parts.begin(), whole.parts.end(),
                        [](const Pattern& part) { return part.type != Pattern::kVariable; });
  return whole;
}

class Matcher {
 public:
  Matcher(Graph& graph, const Node& root) : graph_(graph), root_(root) {}

  bool matches(const Pattern& pattern, Operand* operand) {
    const size_t bound = bound_.size();
    const size_t inner = inner_.size();
    if (has_form(pattern, operand) && bind(pattern.variable, operand)) return true;
    bound_.resize(bound);
    inner_.resize(inner);
    return false;
  }

  bool is_private() const {
    const auto is_inner = [&](const Node* node) { return std::count(inner_.begin(), inner_.end(), node) > 0; };
    return std::all_of(inner_.begin(), inner_.end(), [&](const Node* node) {
      const std::vector<Node*>& users = node->out()->users;
      return node == &root_ || (!node->out()->is_output && std::all_of(users.begin(), users.end(), is_inner));
    });
  }

 private:
  struct Term {
    Operand* base;
    double exponent;
  };
  struct Flat {
    double constant;
    std::vector<Term> terms;
  };

  bool bind(Variable* variable, Operand* operand) {
    if (variable == nullptr) return true;
    if (std::count(bound_.begin(), bound_.end(), variable) > 0) return variable->tensor == operand;
    bound_.push_back(variable);
    variable->tensor = operand;
    return true;
  }

  static bool is_constant(const Pattern& pattern, double value) {
    if (pattern.constant == nullptr) return is_close(value, pattern.number);
    pattern.constant->value = value;
    return std::isfinite(value);
  }

  // An expansion does no more than broadcasting would, if the result is no larger than the root's.
  Operand* unexpanded(Operand* operand) {
    const auto* expand = operand->made_by<Rearrange>();
    if (expand == nullptr || expand->step.type != ViewStep::kExpand || !same_bounds(*operand, *root_.out()))
      return operand;
    inner_.push_back(operand->producer);
    return expand->x;
  }

  // Only the root and what has one user are taken apart. Anything else is a term.
  const Map* opened(const Operand* operand, int depth) const {
    const bool is_own = depth == 0 || operand->sole_user() != nullptr;
    return is_own && operand->is_float() && depth < kDeepestLook ? operand->made_by<Map>() : nullptr;
  }

  void add_summand(Operand* operand, int depth, Flat& flat) {
    const Map* map = opened(operand, depth);
    if (const std::optional<double> number = graph_.scalar(operand)) {
      flat.constant += *number;
    } else if (map != nullptr && map->function == Function::kAdd && flat.terms.size() < kMostTerms) {
      inner_.push_back(operand->producer);
      for (Operand* summand : {map->a, map->b}) add_summand(summand, depth + 1, flat);
    } else {
      flat.terms.push_back({operand, 1});
    }
  }

  // A root of a product is not the product of the roots, so what is under one stays whole.
  void add_factor(Operand* operand, double exponent, int depth, Flat& flat) {
    operand = unexpanded(operand);
    const Map* map = is_whole(exponent) && flat.terms.size() < kMostTerms ? opened(operand, depth) : nullptr;
    const Function function = map != nullptr ? map->function : Function::kOther;
    const auto is_alike = [&](const Term& term) { return term.base == operand && term.exponent * exponent > 0; };
    if (const std::optional<double> number = graph_.scalar(operand)) {
      flat.constant *= std::pow(*number, exponent);
    } else if (function == Function::kMultiply || function == Function::kDivide) {
      inner_.push_back(operand->producer);
      if (map->a == map->b && function == Function::kMultiply) return add_factor(map->a, 2 * exponent, depth + 1, flat);
      add_factor(map->a, exponent, depth + 1, flat);
      add_factor(map->b, function == Function::kDivide ? -exponent : exponent, depth + 1, flat);
    } else if (function == Function::kPower || (function == Function::kAbs && is_whole(exponent / 2))) {
      inner_.push_back(operand->producer);
      add_factor(map->a, function == Function::kPower ? exponent * map->parameter : exponent, depth + 1, flat);
    } else if (const auto alike = std::find_if(flat.terms.begin(), flat.terms.end(), is_alike);
               alike != flat.terms.end() && is_whole(exponent) && is_whole(alike->exponent)) {
      alike->exponent += exponent;
    } else {
      flat.terms.push_back({operand, exponent});
    }
  }

  // Tries each way to pair the parts with the terms.
  bool pairs_off(std::span<const Pattern> parts, std::span<Term> terms) {
    if (parts.empty()) return terms.empty();
    const size_t bound = bound_.size();
    const size_t inner = inner_.size();
    for (Term& term : terms) {
      std::swap(term, terms[0]);
      if (terms[0].exponent == parts[0].exponent && matches(parts[0], terms[0].base) &&
          pairs_off(parts.subspan(1), terms.subspan(1))) {
        return true;
      }
      std::swap(term, terms[0]);
      bound_.resize(bound);
      inner_.resize(inner);
    }
    return parts[0].is_optional && bind(parts[0].variable, nullptr) && pairs_off(parts.subspan(1), terms);
  }

  bool is_map(const Pattern& pattern, const Map& map) {
    if (map.function != pattern.function) return false;
    if (map.function == Function::kClamp && !(is_constant(pattern, map.low) && is_close(map.high, pattern.high)))
      return false;
    Operand* const operands[] = {map.a, map.b, map.condition};
    return std::equal(pattern.parts.begin(), pattern.parts.end(), operands,
                      [&](const Pattern& part, Operand* operand) { return matches(part, operand); });
  }

  bool has_form(const Pattern& pattern, Operand* operand) {
    if (pattern.type == Pattern::kNumber) {
      const std::optional<Scalar> value = graph_.uniform_value(operand);
      return value && is_constant(pattern, value->to<double>());
    }
    if (!operand->is_float() && !(pattern.type != Pattern::kVariable && operand->dtype == ScalarType::kBool))
      return false;
    Flat flat{pattern.type == Pattern::kProduct ? 1. : 0.};
    switch (pattern.type) {
      case Pattern::kMap:
        inner_.push_back(operand->producer);
        return operand->made_by<Map>() != nullptr && is_map(pattern, *operand->made_by<Map>());
      case Pattern::kReduce: {
        const auto* reduce = operand->made_by<Reduce>();
        inner_.push_back(operand->producer);
        return reduce != nullptr && reduce->type == pattern.reduction && reduce->is_of_rows() &&
               matches(pattern.parts[0], reduce->x);
      }
      case Pattern::kSum:
      case Pattern::kProduct:
        pattern.type == Pattern::kSum ? add_summand(operand, 0, flat) : add_factor(operand, 1, 0, flat);
        return flat.terms.size() <= pattern.parts.size() && is_constant(pattern, flat.constant) &&
               pairs_off(pattern.parts, flat.terms);
      case Pattern::kEither:
        return std::any_of(pattern.parts.begin(), pattern.parts.end(),
                           [&](const Pattern& part) { return matches(part, operand); });
      default:
        return true;
    }
  }

  Graph& graph_;
  const Node& root_;
  std::vector<Variable*> bound_;
  std::vector<const Node*> inner_;  // The nodes that the pattern has covered.
};

}  // namespace

Pattern::Pattern(const Pattern&) = default;
Pattern& Pattern::operator=(const Pattern&) = default;
Pattern::~Pattern() = default;

Pattern operator+(const Pattern& a, const Pattern& b) { return joined(Pattern::kSum, {&a, &b}); }
Pattern operator*(const Pattern& a, const Pattern& b) { return joined(Pattern::kProduct, {&a, &b}); }
Pattern operator/(const Pattern& a, const Pattern& b) { return a * power(b, -1); }
Pattern operator|(const Pattern& a, const Pattern& b) { return {Pattern::kEither, {a, b}}; }

Pattern power(const Pattern& base, double exponent) {
  Pattern product = joined(Pattern::kProduct, {&base});
  if (!is_whole(exponent)) (product = {Pattern::kProduct, {base}}).number = 1;
  product.number = std::pow(product.number, exponent);
  for (Pattern& factor : product.parts) factor.exponent *= exponent;
  return product;
}

Pattern apply(Function function, std::vector<Pattern> operands) {
  Pattern pattern(Pattern::kMap, std::move(operands));
  pattern.function = function;
  return pattern;
}

Pattern clamp(const Pattern& x, const Pattern& low, double high) {
  Pattern pattern = apply(Function::kClamp, {x});
  pattern.number = low.number;
  pattern.constant = low.constant;
  pattern.high = high;
  return pattern;
}

Pattern of_rows(Reduce::Type reduction, const Pattern& x) {
  Pattern pattern(Pattern::kReduce, {x});
  pattern.reduction = reduction;
  return pattern;
}

Pattern named(Variable& variable, Pattern pattern) {
  pattern.variable = &variable;
  return pattern;
}

Pattern optional(Variable& variable) {
  Pattern pattern(variable);
  pattern.is_optional = true;
  return pattern;
}

bool match(Graph& graph, const Node& node, const Pattern& pattern, std::string_view rule) {
  Matcher matcher(graph, node);
  if (!matcher.matches(pattern, node.out())) return false;
  const bool is_private = matcher.is_private();
  if (!is_private && !rule.empty()) graph.miss(node, rule, "something else uses one of its steps");
  return is_private;
}

std::optional<Scaling> scaling_of(Graph& graph, const Operand& product) {
  const Map* map = product.made_by<Map>();
  if (map == nullptr || !product.is_float()) return std::nullopt;
  const bool divides = map->function == Function::kDivide;
  if (!divides && map->function != Function::kMultiply) return std::nullopt;
  for (Operand* x : {map->a, map->b}) {
    if (!x->is_float() || !same_bounds(*x, product) || (divides && x != map->a)) continue;
    const double number = graph.scalar(map->other(x)).value_or(0);
    if (std::abs(number) > 1e-12 && std::abs(number) < 1e12) return Scaling{x, divides ? 1 / number : number};
  }
  return std::nullopt;
}

}  // namespace wick::optimizer
