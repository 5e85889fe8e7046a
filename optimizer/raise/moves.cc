// The spellings of what makes, moves and picks elements.
#include <algorithm>

#include "optimizer/raise/spelling.h"
#include "optimizer/raise/writer.h"

namespace wick::optimizer {
namespace {

Meaning rearranged(const Spelled& call, ViewStep step, int rank) {
  if (call.out().dtype != call.x().dtype || call.out().rank() != rank) return {};
  return Rearrange{call[0], std::move(step)};
}

Meaning arrangement(const Spelled& call, Ints sources) {
  const Operand& x = call.x();
  const auto has_its_bound = [&](int64_t source, const Extent& extent) {
    return extent.bound() == (source < 0 ? 1 : x.bound(static_cast<int>(source)));
  };
  if (!std::equal(sources.begin(), sources.end(), call.out().shape.begin(), call.out().shape.end(), has_its_bound) ||
      (x.dynamic && !call.out().dynamic)) {
    return {};
  }
  return rearranged(call, {ViewStep::kArrange, std::move(sources)}, call.out().rank());
}

Meaning copy(const Spelled& call) {
  if (call.out().dtype != call.x().dtype) return Map{Function::kCast, call[0]};
  return arrangement(call, ascending(call.x().rank()));
}

Meaning permute(const Spelled& call) {
  const std::optional<Ints> dims = call.dims(1, call.x().rank());
  return dims && std::ssize(*dims) == call.x().rank() ? arrangement(call, *dims) : Meaning();
}

Meaning transpose(const Spelled& call, std::optional<int> a, std::optional<int> b) {
  if (!a || !b) return {};
  Ints sources = ascending(call.x().rank());
  std::swap(sources[*a], sources[*b]);
  return arrangement(call, sources);
}

Meaning unsqueeze(const Spelled& call) {
  const std::optional<int> dim = call.dim(1, call.x().rank() + 1);
  if (!dim) return {};
  Ints sources = ascending(call.x().rank());
  sources.insert(sources.begin() + *dim, -1);
  return arrangement(call, sources);
}

Meaning squeeze(const Spelled& call) {
  const std::optional<Ints> dims = call.dims(1, call.x().rank());
  if (!dims) return {};
  Ints sources = ascending(call.x().rank());
  for (const int64_t dim : *dims) {
    const Extent extent = call.x().shape[dim];
    if (extent.bound() == 1) std::erase(sources, dim);
    if (extent.bound() != 1 && !extent.size()) return {};  // It may be 1 in one call and not in the next.
  }
  return arrangement(call, sources);
}

template <ViewStep::Type kType>
Meaning with_sizes(const Spelled& call) {
  const Inputs sizes = call.items(1);
  const bool fits =
      kType == ViewStep::kExpand ? std::ssize(sizes) >= call.x().rank() : call.x().numel() == call.out().numel();
  const bool may_vary = call.x().dynamic || call.out().dynamic;
  if (!fits && !(may_vary && kType == ViewStep::kReshape)) return {};
  return rearranged(call, {.type = kType, .sizes = sizes}, static_cast<int>(sizes.size()));
}

// Lifting has left only those that are aliases.
Meaning view(const Spelled& call) {
  call.node.view_offset = 0;
  return call.x().is_row_major() && call.out().is_row_major() ? with_sizes<ViewStep::kReshape>(call) : Meaning();
}

// A repetition is an expansion if it repeats only dimensions of size 1.
Meaning repeat(const Spelled& call) {
  const Operand& x = call.x();
  Inputs sizes = call.items(1);
  if (std::ssize(sizes) != x.rank()) return {};
  for (int d = 0; d < x.rank(); ++d) {
    if (sizes[d]->integer() != 1 && (!x.extent(d).is(1) || sizes[d]->integer().value_or(0) < 0)) return {};
    if (sizes[d]->integer() == 1) sizes[d] = call.graph.operand(int64_t{-1});
  }
  return rearranged(call, {.type = ViewStep::kExpand, .sizes = sizes}, x.rank());
}

Meaning slice(const Spelled& call) {
  const std::optional<int> dim = call.dim(1, call.x().rank());
  const int64_t step = call[4]->integer().value_or(0);
  if (!dim || step < 1) return {};
  return rearranged(
      call, {.type = ViewStep::kSlice, .dim = *dim, .start = call.optional(2), .end = call.optional(3), .step = step},
      call.x().rank());
}

Meaning select(const Spelled& call) {
  const std::optional<int> dim = call.dim(1, call.x().rank());
  return dim ? rearranged(call, {.type = ViewStep::kSelect, .dim = *dim, .start = call[2]}, call.x().rank() - 1)
             : Meaning();
}

Meaning split(const Spelled& call) {
  const std::optional<Ints> sizes = call[1]->integers();
  const std::optional<int> dim = call.dim(2, call.x().rank());
  const std::vector<Operand*> pieces = call.node.outputs;
  if (!sizes || !dim || sizes->size() != pieces.size()) return {};
  int64_t total = 0;
  for (const int64_t size : *sizes) {
    if (size < 0 || size > call.x().bound(*dim)) return {};
    total += size;
  }
  // Slices would not refuse a tensor of another length.
  if (call.x().extent(*dim).size() != total) return {};
  int64_t start = 0;
  for (size_t i = 0; i < pieces.size(); start += (*sizes)[i++]) {
    if (pieces[i]->is_used())
      Writer(call.graph, &call.node).slice(call[0], *dim, start, start + (*sizes)[i], pieces[i]);
  }
  call.graph.erase_if_unused(&call.node);
  return {};
}

template <bool kSplits>
Meaning parts(const Spelled& call) {
  const Operand& complex = kSplits ? call.x() : call.out();
  const Operand& real = kSplits ? call.out() : call.x();
  Sizes pairs = complex.bounds();
  pairs.push_back(2);
  const bool matching = (complex.dtype == ScalarType::kComplex64 && real.dtype == ScalarType::kFloat32) ||
                        (complex.dtype == ScalarType::kComplex128 && real.dtype == ScalarType::kFloat64);
  return matching && real.bounds() == pairs ? Parts{call[0], kSplits} : Meaning();
}

Meaning concatenate(const Spelled& call) {
  const Inputs parts = call.items(0);
  const std::optional<int> dim = call.dim(1, call.out().rank());
  const auto has_its_rank = [&](const Operand* part) { return part->rank() == call.out().rank(); };
  return dim && !parts.empty() && std::all_of(parts.begin(), parts.end(), has_its_rank) ? Concatenate{parts, *dim}
                                                                                        : Meaning();
}

Meaning pad(const Spelled& call) {
  const Inputs margins = call.items(1);
  const auto rank = static_cast<size_t>(call.x().rank());
  const std::optional<double> value = call.number(2);
  if (!value || margins.size() % 2 != 0 || margins.size() > 2 * rank || call.out().rank() != call.x().rank()) return {};
  const Inputs none(rank, call.graph.operand(int64_t{0}));
  Pad pad{call[0], none, none, *value};
  for (size_t i = 0; i < margins.size(); ++i) (i % 2 == 0 ? pad.before : pad.after)[rank - 1 - i / 2] = margins[i];
  return pad;
}

Meaning arange(const Spelled& call, std::optional<int64_t> start, Operand* end) {
  const bool counts = call.out().is_dense(ScalarType::kInt32) || call.out().is_dense(ScalarType::kInt64);
  return counts && call.out().rank() == 1 && start && end->kind == Kind::kInt ? Arange{*start, end} : Meaning();
}

Meaning patch(const Spelled& call) {
  call.node.patches = true;
  learn_extents(call.out(), {call.x().shape.begin(), call.x().shape.end()});
  return {};
}

Meaning put(const Spelled& call) {
  patch(call);
  return call.flag(3) ? Put{call[0], call.items(1), call[2], call.flag(3) == true} : Meaning();
}

template <Gather::Type kType>
Meaning gather(const Spelled& call) {
  Gather gather{kType, call[0], call[1]->integer().value_or(INT64_MAX), {call[2]}};
  if (kType != Gather::kGather) {
    patch(call);
    gather.source = call[3];
  }
  if (kType == Gather::kScatterReduce) {
    if (!call.flag(5)) return {};
    gather.reduction = call[4]->literal.string();
    gather.includes_x = call.flag(5) == true;
  }
  return call[1]->integer() ? std::move(gather) : Meaning();
}

Meaning size_of(const Spelled& call) {
  if (const std::optional<int> dim = call.dim(1, call.x().rank())) call.out().as_extent = call.x().extent(*dim);
  return {};
}

Meaning embedding(const Spelled& call) {
  std::vector<std::optional<Extent>> known(call[1]->shape.begin(), call[1]->shape.end());
  if (call.x().rank() == 2) known.emplace_back(call.x().extent(1));
  learn_extents(call.out(), known);
  return {};
}

// clang-format off
constexpr Spelling kSpellings[] = {
    {"executorch_prim::et_view.default", view},
    {"aten::view_copy.out", with_sizes<ViewStep::kReshape>},
    {"aten::expand_copy.out", with_sizes<ViewStep::kExpand>},
    {"aten::repeat.out", repeat},
    {"aten::permute_copy.out", permute},
    {"aten::transpose_copy.int_out", [](const Spelled& call) {
       return transpose(call, call.dim(1, call.x().rank()), call.dim(2, call.x().rank())); }},
    {"aten::t_copy.out", [](const Spelled& call) { return call.x().rank() == 2 ? transpose(call, 0, 1) : Meaning(); }},
    {"aten::unsqueeze_copy.out", unsqueeze},
    {"aten::squeeze_copy.dim_out", squeeze},
    {"aten::squeeze_copy.dims_out", squeeze},
    {"aten::slice_copy.Tensor_out", slice},
    {"aten::select_copy.int_out", select},
    {"aten::split_with_sizes_copy.out", split},
    {"aten::clone.out", copy},
    {"aten::alias_copy.out", copy},
    {"aten::detach_copy.out", copy},
    {"aten::lift_fresh_copy.out", copy},
    {"aten::_to_copy.out", copy},
    {"dim_order_ops::_clone_dim_order.out", copy},
    {"dim_order_ops::_to_dim_order_copy.out", copy},
    {"aten::view_as_real_copy.out", parts<true>},
    {"aten::view_as_complex_copy.out", parts<false>},
    {"aten::cat.out", concatenate},
    {"aten::constant_pad_nd.out", pad},
    {"aten::full.out", [](const Spelled& call) -> Meaning { return Fill{call[1], call.items(0)}; }},
    {"aten::full_like.out", [](const Spelled& call) -> Meaning { return Fill{call[1], {}, call[0]}; }},
    {"aten::scalar_tensor.out", [](const Spelled& call) -> Meaning { return Fill{call[0]}; }},
    {"aten::arange.out", [](const Spelled& call) { return arange(call, 0, call[0]); }},
    {"aten::arange.start_out", [](const Spelled& call) {
       return call[2]->integer() == 1 ? arange(call, call[0]->integer(), call[1]) : Meaning(); }},
    {"aten::index.Tensor_out", [](const Spelled& call) -> Meaning { return Pick{call[0], call.items(1)}; }},
    {"aten::index_put.out", put},
    {"aten::slice_scatter.out", patch},
    {"aten::select_scatter.out", patch},
    {"aten::gather.out", gather<Gather::kGather>},
    {"aten::scatter.src_out", gather<Gather::kScatter>},
    {"aten::scatter_add.out", gather<Gather::kScatterAdd>},
    {"aten::scatter_reduce.two_out", gather<Gather::kScatterReduce>},
    {"aten::copy_", [](const Spelled& call) -> Meaning { return Assign{call[0], call[1]}; }},
    {"aten::sym_size.int", size_of},
    {"aten::embedding.out", embedding},
};
// clang-format on

}  // namespace

std::span<const Spelling> spellings_of_moves() { return kSpellings; }

}  // namespace wick::optimizer
