#include "backends/cpu/row_stages.h"

namespace wick::cpu {
namespace {

constexpr Index kFloatBytes = sizeof(float);
// For each element, in multiply-adds.
constexpr double kCopyCost = 4;
constexpr double kOperationCost = 8;

// Where the elements of a tensor lie in the memory of another.
struct Layout {
  Sizes sizes, strides;
  Index offset = 0;
};

Layout layout_of(const Operand& tensor) {
  const View view = tensor.view();
  return {tensor.bounds(), {view.strides().begin(), view.strides().end()}};
}

// Empty unless permutations and slices of known places lead from `base` to `view`.
std::optional<Layout> layout_in(const Operand& base, const Operand& view) {
  if (&view == &base) return layout_of(base);
  const auto& [x, step] = *view.made_by<Rearrange>();
  std::optional<Layout> layout = layout_in(base, *x);
  if (!layout || view.dynamic) return std::nullopt;
  if (step.permutes(x->rank()))
    return Layout{arranged(layout->sizes, step.sources), arranged(layout->strides, step.sources), layout->offset};
  std::optional<int64_t> start = step.start != nullptr ? step.start->integer() : 0;
  if (step.type != ViewStep::kSlice || step.step != 1 || !start) return std::nullopt;
  if (*start < 0) *start += x->bound(step.dim);
  if (*start < 0 || *start > x->bound(step.dim) - view.bound(step.dim)) return std::nullopt;
  layout->sizes[step.dim] = view.bound(step.dim);
  layout->offset += static_cast<Index>(*start) * layout->strides[step.dim];
  return layout;
}

bool broadcast(Layout& layout, const Sizes& sizes) {
  if (layout.sizes.size() > sizes.size()) return false;
  layout.strides.insert(layout.strides.begin(), sizes.size() - layout.sizes.size(), 0);
  layout.sizes.insert(layout.sizes.begin(), sizes.size() - layout.sizes.size(), 1);
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (layout.sizes[d] == 1) layout.strides[d] = 0;
    if (layout.sizes[d] != 1 && layout.sizes[d] != sizes[d]) return false;
  }
  layout.sizes = sizes;
  return true;
}

// Several dimensions that can be walked as one.
struct Walk {
  Index size = 1, stride = 0;
};

std::optional<Walk> walk_of(const Layout& layout, std::span<const uint8_t> dims) {
  Walk walk;
  for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) {
    if (layout.sizes[*dim] == 1) continue;
    if (walk.size == 1) walk.stride = layout.strides[*dim];
    if (layout.strides[*dim] != walk.size * walk.stride) return std::nullopt;
    walk.size *= layout.sizes[*dim];
  }
  return walk;
}

struct Part {
  // As in a transposition.
  bool rows_mingle() const { return offset + (columns.size - 1) * columns.stride >= rows.stride; }
  // Where `lines` start, given the stage's source.
  const float* start(const float* source, const Lines& lines) const {
    return source + offset + (rows_mingle() ? lines.first * rows.stride : 0);
  }

  Walk rows, columns;
  Index offset;
};

// The rows are the first `outer` dimensions in the result's memory.
std::optional<Part> part_of(const Layout& layout, const Operand& result, size_t outer) {
  const std::optional<Walk> rows = walk_of(layout, std::span(result.dim_order).first(outer));
  const std::optional<Walk> columns = walk_of(layout, std::span(result.dim_order).subspan(outer));
  return rows && columns ? std::optional(Part{*rows, *columns, layout.offset}) : std::nullopt;
}

// Runs a program on the parts, or without one puts them side by side.
struct RowWork {
  void run_lines(const Lines& lines) const { program ? evaluate(lines) : join(lines); }

  void evaluate(const Lines& lines) const {
    const Index shape[] = {lines.count, lines.stage.line_floats};
    const Index dense[] = {shape[1], 1};
    moves::PatchLoop loop(shape);
    loop.add(lines.results[0], kFloatBytes, shape, dense);
    for (size_t i = 0; i < parts.size(); ++i) {
      const Index strides[] = {parts[i].rows.stride, parts[i].columns.stride};
      loop.add(parts[i].start(lines.sources[i], lines), kFloatBytes, shape, strides);
    }
    elementwise::run(*program, loop, {});
  }

  void join(const Lines& lines) const {
    float* out = lines.results[0];
    for (size_t i = 0; i < parts.size(); out += parts[i++].columns.size) {
      const Walk& rows = parts[i].rows;
      const Walk& columns = parts[i].columns;
      moves::copy_patch(
          {out, lines.stage.line_floats * kFloatBytes, kFloatBytes},
          {parts[i].start(lines.sources[i], lines), rows.stride * kFloatBytes, columns.stride * kFloatBytes},
          lines.count, columns.size, kFloatBytes);
    }
  }

  std::vector<Part> parts;
  std::optional<elementwise::Program> program;
};

std::optional<Stage> stage_of(const Node& node, std::span<Operand* const> sources, Index columns, RowWork work) {
  const double cost = work.program ? kOperationCost * static_cast<double>(work.program->cost) : kCopyCost;
  std::optional<Stage> stage = new_stage(node, sources, columns, cost);
  if (!stage) return stage;
  for (size_t i = 0; i < sources.size(); ++i)
    stage->sources[i].line_floats = work.parts[i].rows_mingle() ? 0 : work.parts[i].rows.stride;
  stage->op = std::make_shared<RowWork>(std::move(work));
  stage->run = run_lines<RowWork>;
  return stage;
}

// Of a node that reads each of `views` where it lies in the tensor at the same place in `bases`.
std::optional<Stage> stage_of_views(const Node& node, std::span<Operand* const> views, std::span<Operand* const> bases,
                                    const std::optional<elementwise::Program>& program) {
  const Operand& out = *node.out();
  if (out.dynamic || out.numel() == 0 || bases.empty()) return std::nullopt;
  std::vector<Layout> layouts;
  for (size_t i = 0; i < bases.size(); ++i) {
    std::optional<Layout> layout = layout_in(*bases[i], *views[i]);
    if (!layout || !broadcast(*layout, out.bounds())) return std::nullopt;
    layouts.push_back(std::move(*layout));
  }
  // The shortest rows that all inputs have.
  for (size_t outer = out.dim_order.size(); outer-- > 1;) {
    std::vector<Part> parts;
    for (const Layout& layout : layouts) {
      if (const std::optional<Part> part = part_of(layout, out, outer)) parts.push_back(*part);
    }
    if (parts.size() < layouts.size()) continue;
    const Index columns = parts[0].columns.size;
    return stage_of(node, bases, columns, {std::move(parts), program});
  }
  return std::nullopt;
}

std::optional<Stage> stage_of_join(const Node& node, const Concatenate& joined) {
  // Narrower parts have loops of their own.
  constexpr Index kFewestColumns = 4;
  const Operand& out = *node.out();
  const size_t outer = std::find(out.dim_order.begin(), out.dim_order.end(), joined.dim) - out.dim_order.begin();
  const std::vector<Operand*> sources(joined.parts.begin(), joined.parts.end());
  RowWork work;
  Index columns = 0;
  for (const Operand* source : sources) {
    const std::optional<Part> part = part_of(layout_of(*source), out, outer);
    if (!part || part->columns.size < kFewestColumns) return std::nullopt;
    work.parts.push_back(*part);
    columns += part->columns.size;
  }
  const auto fills_rows = [&](const Part& part) { return part.rows.size * columns == out.numel(); };
  if (!std::all_of(work.parts.begin(), work.parts.end(), fills_rows)) return std::nullopt;
  return stage_of(node, sources, columns, std::move(work));
}

}  // namespace

std::optional<Stage> stage_of_chain(const Node& node, const WrittenChain& chain, std::span<Operand* const> bases) {
  return stage_of_views(node, chain.inputs, bases, chain.program);
}

std::optional<Stage> stage_of_copy(const Node& node) {
  if (const auto* joined = node.as<Concatenate>()) return stage_of_join(node, *joined);
  const auto* view = node.as<Rearrange>();
  if (view == nullptr) return std::nullopt;
  Operand* const base[] = {view->x};
  return stage_of_views(node, std::span(node.outputs).first(1), base, std::nullopt);
}

}  // namespace wick::cpu
