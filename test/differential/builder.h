// Grows a random graph. It has no rules for shapes: it asks the reference operators, and throws Unfit if they refuse.
#pragma once

#include <functional>
#include <vector>

#include "test/differential/graph.h"
#include "test/differential/random.h"

namespace wick::differential {

class Builder;

inline constexpr std::nullopt_t kNone = std::nullopt;

// A value of the graph that is being built.
struct Term {
  operator Argument() const { return {Argument::kTensor, {id}}; }
  const Value& value() const;
  wick_dtype dtype() const { return value().dtype; }
  Sizes sizes() const { return value().sizes; }
  int rank() const { return static_cast<int>(value().sizes.size()); }
  // These count from the end if `dim` is negative, and throw Unfit if there is no such size.
  Size size(int dim) const;
  int fixed_size(int dim) const;

  Builder* builder;
  int id;
};

// What an input or a constant holds.
struct Fill {
  enum Kind {
    kSignal,  // As kBell. In some calls an input is flat, zero-padded or not finite instead.
    kFinite,  // The same, but always finite.
    kBell,
    kPositive,
    kBelow,  // Whole numbers from 0 to under `scale`.
    kCodes,  // Whole numbers from -`scale` to `scale`.
    kMask,   // True where it keeps. It may hide the start or the end of rows, and whole rows.
  };

  Kind kind = kSignal;
  double scale = 1;
};

// What holds for a whole graph.
struct Traits {
  wick_dtype real = WICK_FLOAT32;
  bool dynamic = false;
  bool empty = false;   // Tensors may have no elements.
  bool finite = false;  // Quantization and payloads promise nothing for other numbers.
  bool channels_last = false;
  Spelling spelling;
};

class Builder : public Random {
 public:
  using Pattern = Term (*)(Builder&);

  Builder(uint64_t seed, const Traits& traits);

  const Traits& traits() const { return traits_; }
  const Value& value(int id) const { return graph_.values[id]; }

  // One of the rare choices that make a pattern a near miss.
  bool slips() { return chance(0.06); }
  int small() { return one_of({1, 1, 2, 2, 3, 4, 5, 8}); }
  int wide() { return one_of({1, 2, 3, 4, 7, 8, 12, 15, 16, 17, 24, 31, 32, 33, 48, 64, 65, between(1, 130)}); }
  // In a dynamic graph, it may be a size that varies from `least` to `bound`.
  Size varying(int bound, int least = 1);

  // A `dtype` of kReal stands for the graph's floats.
  static constexpr wick_dtype kReal = -1;
  Term input(const Sizes& sizes, Fill fill = {}, wick_dtype dtype = kReal);
  Term constant(const Sizes& sizes, std::vector<double> elements, wick_dtype dtype = kReal);
  Term constant(const Sizes& sizes, Fill fill, wick_dtype dtype = kReal);
  // A constant, unless its sizes vary or it slips.
  Term weight(const Sizes& sizes, Fill fill = {Fill::kBell}, wick_dtype dtype = kReal);
  Term state(const Sizes& sizes, wick_dtype dtype = kReal);

  // `name` is in aten:: unless it says otherwise. By default the result has the dtype of the first floating operand, or
  // else of the first operand.
  Term op(const char* name, const std::vector<Argument>& arguments, std::optional<wick_dtype> dtype = {});
  std::vector<Term> op_with_results(const char* name, const std::vector<Argument>& arguments,
                                    const std::vector<wick_dtype>& dtypes);
  void write_in_place(const char* name, const std::vector<Argument>& arguments);
  // Copies `next` to `state` when the method ends, or now and then at once.
  void update(Term state, Term next);
  Term with_dim_order(Term x, bool channels_last);

  // Each body may read what is there so far, and gives a result.
  Term branch(Term condition, const std::function<Term()>& first, const std::function<Term()>& second);
  // `body` takes a row and the carry, which it may replace. Without a carry, this is `map`.
  Term scan(Term rows, std::optional<Term> carry, const std::function<Term(Term, std::optional<Term>&)>& body);

  // An earlier value, most often the latest, or else a new input.
  Term pick(int least_rank = 1, int most_rank = 4);
  Term fresh(int rank);
  // The earlier values that hold ordinary floats.
  std::vector<Term> candidates();

  // Leaves no trace of a pattern that turns out unfit.
  std::optional<Term> attempt(Pattern pattern);
  // The outputs are what nothing uses, and a few other results.
  Graph finish();

 private:
  Term add(Value value, bool is_extreme = false);
  std::vector<Term> add(Node node, const std::vector<Value>& results);
  std::vector<double> draw(const std::vector<int64_t>& sizes, Fill fill);
  void spoil(Array& input, int call, bool stays_finite);
  std::vector<Sizes> find_sizes(const Node& node, const std::vector<wick_dtype>& dtypes);
  void hide_from(size_t first);

  struct Note {
    bool is_extreme = false;  // It holds a mask's huge numbers, and is no operand for just any layer.
    bool is_hidden = false;   // It belongs to a body that has ended.
  };

  Traits traits_;
  Graph graph_;
  std::vector<Note> notes_;  // One for each value.
  std::vector<Node> updates_;
  std::vector<int> bounds_;
  std::array<int, kCalls> moods_{};
};

}  // namespace wick::differential
