#include "test/differential/builder.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "test/differential/session.h"
#include "test/differential/writer.h"

namespace wick::differential {
namespace {

constexpr int64_t kMostElements = 150'000;
constexpr size_t kMostRank = 6;
constexpr double kExtreme = 1e3;

// What the signals of one call are like.
enum Mood { kOrdinary, kFlat, kZeroPadded, kSilent, kNotFinite };

// An operator that is given the wrong shape for a result names the right one, before it computes anything.
std::vector<int64_t> wanted_shape(const std::string& file) {
  constexpr std::string_view kLead = "the result has shape [";
  const std::string refusal = Session(file, true, 1).run({}).refusal;
  const size_t lead = refusal.find(kLead);
  if (lead == std::string::npos) throw Unfit();
  std::istringstream list(refusal.substr(lead + kLead.size()));
  std::vector<int64_t> sizes;
  char separator = ',';
  for (int64_t size = 0; separator == ',' && list >> size >> separator;) {
    // Padding can take more from an empty input than it has.
    sizes.push_back(size >= 0 ? size : throw Unfit());
  }
  return sizes;
}

std::string qualified(const std::string& name) { return name.find("::") == std::string::npos ? "aten::" + name : name; }

}  // namespace

const Value& Term::value() const { return builder->value(id); }

Size Term::size(int dim) const {
  if (dim < -rank() || dim >= rank()) throw Unfit();
  return value().sizes[dim < 0 ? dim + rank() : dim];
}

int Term::fixed_size(int dim) const { return size(dim).varies() ? throw Unfit() : static_cast<int>(size(dim).bound()); }

Builder::Builder(uint64_t seed, const Traits& traits) : Random(seed), traits_(traits) {
  graph_.spelling = traits.spelling;
  graph_.calls = {0, 1, 2};
  if (traits.dynamic) graph_.calls = chance(0.5) ? std::vector{0, 1, 2, 3} : std::vector{1, 2, 0, 3};
  for (size_t i = 1; i < graph_.calls.size(); ++i) {
    moods_[graph_.calls[i]] = one_of({kOrdinary, kOrdinary, kFlat, kZeroPadded, kZeroPadded, kSilent});
  }
  // Last, since a NaN in the state would hide all that follows.
  if (!traits.finite && chance(0.5)) moods_[graph_.calls.back()] = kNotFinite;
}

Size Builder::varying(int bound, int least) {
  if (traits_.empty && least == 1 && chance(0.3)) {
    if (!traits_.dynamic) return 0;
    least = 0;
  }
  if (!traits_.dynamic || bound <= least || chance(0.3)) return bound;
  // Two sizes with one bound are easily taken for one size.
  if (!bounds_.empty() && bounds_.back() > least && bounds_.back() < 2 * bound && chance(0.3)) bound = bounds_.back();
  bounds_.push_back(bound);
  Size size;
  size.in_call = {bound, between(least, bound - 1), chance(0.7) ? least : bound, between(least, bound)};
  return size;
}

std::vector<double> Builder::draw(const std::vector<int64_t>& sizes, Fill fill) {
  std::vector<double> elements(count_of(sizes));
  const int64_t row = sizes.empty() ? 1 : sizes.back();
  const int style = below(3);
  int edge = 0;
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    if (fill.kind == Fill::kMask) {
      if (i % row == 0) edge = between(0, row);
      elements[i] = style == 0 ? chance(0.7) : style == 1 ? i % row >= edge : i % row <= edge;
    } else if (fill.kind == Fill::kBelow || fill.kind == Fill::kCodes) {
      const auto limit = static_cast<int64_t>(fill.scale);
      elements[i] = fill.kind == Fill::kBelow ? below(limit) : between(-limit, limit);
    } else {
      elements[i] = fill.scale * (fill.kind == Fill::kPositive ? 1 + signed_unit() / 2 : bell());
    }
  }
  return elements;
}

void Builder::spoil(Array& input, int call, bool stays_finite) {
  std::vector<double>& elements = input.elements;
  if (elements.empty()) return;
  if (moods_[call] == kFlat) std::ranges::fill(elements, one_of({1.0, 0.1, bell()}));
  if (moods_[call] == kSilent) std::ranges::fill(elements, 0);
  if (moods_[call] == kZeroPadded && !input.sizes.empty()) {
    const int64_t period =
        count_of(std::vector(input.sizes.begin() + below(std::ssize(input.sizes)), input.sizes.end()));
    const int kept = between(period / 4, 3 * period / 4);
    for (int64_t i = 0; i < std::ssize(elements); ++i) elements[i] = i % period < kept ? elements[i] : 0;
  }
  for (int count = moods_[call] == kNotFinite && !stays_finite ? below(3) : 0; count > 0; --count) {
    elements[below(std::ssize(elements))] = one_of<double>({NAN, NAN, HUGE_VAL, -HUGE_VAL});
  }
}

Term Builder::add(Value value, bool is_extreme) {
  const Size count = count_of(value.sizes);
  if (count.bound() > kMostElements || value.sizes.size() > kMostRank) throw Unfit();
  if (count.least() == 0 && !traits_.empty) throw Unfit();
  if (value.dtype == kReal) value.dtype = traits_.real;
  graph_.values.push_back(std::move(value));
  notes_.push_back({is_extreme});
  return {this, static_cast<int>(notes_.size() - 1)};
}

Term Builder::input(const Sizes& sizes, Fill fill, wick_dtype dtype) {
  const bool is_signal = fill.kind == Fill::kSignal || fill.kind == Fill::kFinite;
  const Term term = add({Value::kInput, dtype, sizes, is_signal && sizes.size() == 4 && traits_.channels_last});
  auto data = std::make_shared<std::vector<Array>>(kCalls);
  for (const int call : graph_.calls) {
    (*data)[call] = {term.dtype(), sizes_in_call(sizes, call), draw(sizes_in_call(sizes, call), fill)};
    if (is_signal) spoil((*data)[call], call, fill.kind == Fill::kFinite);
  }
  graph_.values.back().data = data;
  return term;
}

Term Builder::constant(const Sizes& sizes, std::vector<double> elements, wick_dtype dtype) {
  const bool is_extreme = std::ranges::any_of(elements, [](double element) { return std::abs(element) > kExtreme; });
  const Term term = add({Value::kConstant, dtype, sizes}, is_extreme);
  if (term.value().varies()) throw Unfit();
  graph_.values.back().data =
      std::make_shared<std::vector<Array>>(1, Array{term.dtype(), sizes_in_call(sizes, 0), std::move(elements)});
  return term;
}

Term Builder::constant(const Sizes& sizes, Fill fill, wick_dtype dtype) {
  if (count_of(sizes).bound() > kMostElements) throw Unfit();
  return constant(sizes, draw(sizes_in_call(sizes, 0), fill), dtype);
}

Term Builder::weight(const Sizes& sizes, Fill fill, wick_dtype dtype) {
  return std::ranges::any_of(sizes, &Size::varies) || slips() ? input(sizes, fill, dtype)
                                                              : constant(sizes, fill, dtype);
}

Term Builder::state(const Sizes& sizes, wick_dtype dtype) {
  if (std::ranges::any_of(sizes, &Size::varies)) throw Unfit();
  return add({Value::kState, dtype, sizes});
}

std::vector<Sizes> Builder::find_sizes(const Node& node, const std::vector<wick_dtype>& dtypes) {
  const auto varies = [&](const Argument& argument) {
    return std::ranges::any_of(argument.ints, &Size::varies) ||
           std::ranges::any_of(argument.tensors, [&](int id) { return id >= 0 && value(id).varies(); });
  };
  const bool is_dynamic = std::ranges::any_of(node.arguments, varies);
  std::vector<Sizes> found(dtypes.size());
  std::vector<Value> values;
  Node probe = node;
  const auto copied = [&](const Value& original) {
    values.push_back({Value::kResult, original.dtype, original.sizes});
    return static_cast<int>(values.size() - 1);
  };
  for (Argument& argument : probe.arguments) {
    for (int& id : argument.tensors) id = id == Argument::kAbsent ? id : copied(value(id));
  }
  for (const wick_dtype dtype : dtypes) probe.results.push_back(copied({.dtype = dtype}));

  for (int call = 0; call < (is_dynamic ? kCalls : 1); ++call) {
    for (const int id : probe.results) values[id].sizes = Sizes(kMostRank + 1, 0);
    for (size_t i = 0; i < dtypes.size(); ++i) {
      const std::vector<int64_t> shape = wanted_shape(write_lone_call(values, probe, call));
      const Sizes sizes(shape.begin(), shape.end());
      if (call == 0) found[i] = sizes;
      if (shape.size() != found[i].size() || count_of(shape) > kMostElements) throw Unfit();
      for (size_t d = 0; d < shape.size(); ++d) found[i][d].in_call[call] = shape[d];
      values[probe.results[i]].sizes = sizes;
    }
  }
  return found;
}

std::vector<Term> Builder::add(Node node, const std::vector<Value>& results) {
  const bool is_extreme = node.name != "aten::_softmax.out" &&
                          std::ranges::any_of(node.operands(), [&](int id) { return notes_[id].is_extreme; });
  std::vector<Term> terms;
  for (const Value& result : results) {
    terms.push_back(add(result, is_extreme && result.dtype != WICK_BOOL));
    node.results.push_back(terms.back().id);
  }
  graph_.nodes.push_back(std::move(node));
  return terms;
}

std::vector<Term> Builder::op_with_results(const char* name, const std::vector<Argument>& arguments,
                                           const std::vector<wick_dtype>& dtypes) {
  const Node node{qualified(name), arguments};
  const std::vector<int> operands = node.operands();
  const bool keeps_order = node.name != kView && !operands.empty() && value(operands[0]).channels_last;
  const std::vector<Sizes> sizes = find_sizes(node, dtypes);
  std::vector<Value> results;
  results.reserve(dtypes.size());
  for (size_t i = 0; i < dtypes.size(); ++i)
    results.push_back({Value::kResult, dtypes[i], sizes[i], keeps_order && sizes[i].size() == 4});
  return add(node, results);
}

Term Builder::op(const char* name, const std::vector<Argument>& arguments, std::optional<wick_dtype> dtype) {
  if (!dtype) {
    const std::vector<int> operands = Node{name, arguments}.operands();
    const auto floating = std::ranges::find_if(operands, [&](int id) { return is_floating(value(id).dtype); });
    dtype = operands.empty() ? traits_.real : value(floating == operands.end() ? operands[0] : *floating).dtype;
  }
  return op_with_results(name, arguments, {*dtype})[0];
}

void Builder::write_in_place(const char* name, const std::vector<Argument>& arguments) {
  graph_.nodes.push_back({qualified(name), arguments});
}

void Builder::update(Term state, Term next) {
  if (state.sizes() != next.sizes()) throw Unfit();
  (chance(0.25) ? graph_.nodes : updates_).push_back({"aten::copy_", {state, next, false}});
}

Term Builder::with_dim_order(Term x, bool channels_last) {
  if (x.rank() != 4) throw Unfit();
  const Sizes order = channels_last ? Sizes{0, 2, 3, 1} : Sizes{0, 1, 2, 3};
  return add({"dim_order_ops::_to_dim_order_copy.out", {x, false, order}},
             {{Value::kResult, x.dtype(), x.sizes(), channels_last}})[0];
}

void Builder::hide_from(size_t first) {
  for (size_t id = first; id < notes_.size(); ++id) notes_[id].is_hidden = true;
}

Term Builder::branch(Term condition, const std::function<Term()>& first, const std::function<Term()>& second) {
  const Term opened = add({kIf, {condition}}, {{Value::kResult, WICK_BOOL}})[0];
  const Term one = first();
  const Value result{Value::kResult, one.dtype(), one.sizes(), one.value().channels_last};
  const Term turned = add({kElse, {opened, one}}, {result})[0];
  hide_from(opened.id);
  const Term other = second();
  if (other.sizes() != result.sizes || other.dtype() != result.dtype ||
      other.value().channels_last != result.channels_last)
    throw Unfit();
  hide_from(opened.id);
  return add({kEndIf, {turned, other}}, {result})[0];
}

Term Builder::scan(Term rows, std::optional<Term> carry, const std::function<Term(Term, std::optional<Term>&)>& body) {
  Sizes sizes = rows.sizes();
  if (rows.size(0).least() == 0 || (carry && carry->value().varies())) throw Unfit();
  std::vector<Value> opening = {{Value::kResult, WICK_BOOL},
                                {Value::kResult, rows.dtype(), {sizes.begin() + 1, sizes.end()}}};
  if (carry) opening.push_back({Value::kResult, carry->dtype(), carry->sizes()});
  const std::vector<Term> opened = add({kScan, {rows, carry ? Argument(*carry) : kNone}}, opening);
  if (carry) carry = opened[2];
  const Term result = body(opened[1], carry);
  hide_from(opened[0].id);

  sizes = result.sizes();
  sizes.insert(sizes.begin(), rows.size(0));
  std::vector<Value> closing = {{Value::kResult, result.dtype(), sizes}};
  if (carry) closing.push_back(carry->sizes() == opening[2].sizes ? opening[2] : throw Unfit());
  return add({kEndScan, {opened[0], result, carry ? Argument(*carry) : kNone}}, closing)[0];
}

std::vector<Term> Builder::candidates() {
  std::vector<Term> terms;
  for (int id = 0; id < std::ssize(notes_); ++id) {
    const bool is_usable = !notes_[id].is_extreme && !notes_[id].is_hidden && value(id).role != Value::kConstant;
    if (is_usable && value(id).dtype == traits_.real) terms.push_back({this, id});
  }
  return terms;
}

Term Builder::pick(int least_rank, int most_rank) {
  std::vector<Term> terms = candidates();
  std::erase_if(terms, [&](Term term) { return term.rank() < least_rank || term.rank() > most_rank; });
  if (terms.empty()) return fresh(between(least_rank, most_rank));
  return chance(0.75) ? terms.back() : one_of(terms);
}

Term Builder::fresh(int rank) {
  const Size batch = chance(0.5) ? varying(between(1, 4)) : 1;
  if (rank == 1) return input({varying(wide())});
  if (rank == 2) return input({varying(wide()), wide()});
  if (rank == 3) return chance(0.5) ? input({batch, varying(wide()), wide()}) : input({batch, wide(), varying(wide())});
  if (rank == 4) return input({batch, one_of({1, 3, 4, 8, 16, 17}), varying(between(1, 14)), varying(between(1, 14))});
  return input({batch, small(), small(), varying(small()), between(1, 12)});
}

std::optional<Term> Builder::attempt(Pattern pattern) {
  const size_t values = notes_.size();
  const size_t nodes = graph_.nodes.size();
  const size_t updates = updates_.size();
  try {
    return pattern(*this);
  } catch (const Unfit&) {
    notes_.resize(values);
    graph_.values.resize(values);
    graph_.nodes.resize(nodes);
    updates_.resize(updates);
    return std::nullopt;
  }
}

Graph Builder::finish() {
  std::vector<bool> is_used(notes_.size());
  for (const Node& node : graph_.nodes) {
    for (const int id : node.operands()) is_used[id] = true;
  }
  const double rate = one_of({0.0, 0.0, 0.03, 0.15});
  for (const Node& node : graph_.nodes) {
    for (const int id : node.results) {
      const bool is_loose_end = !is_used[id] && id == node.results[0];
      if (!notes_[id].is_hidden && (is_loose_end || chance(rate))) graph_.outputs.push_back(id);
    }
  }
  if (graph_.outputs.empty()) throw Unfit();
  graph_.nodes.insert(graph_.nodes.end(), updates_.begin(), updates_.end());
  return pruned(graph_);
}

}  // namespace wick::differential
