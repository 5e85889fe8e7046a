#include "backends/cpu/strips.h"

#include <cstring>

#include "kernels/gemm/tiles.h"

namespace wick::cpu {
namespace {

// Where the window of a line starts, among the lines of its own image.
Index corner_of(const Stage& stage, Index line) {
  return line % (stage.lines / stage.images) * stage.window.stride - stage.window.before;
}

// The lines of the first source that the windows of `lines` meet.
Span pixels_under(const Stage& stage, Span lines) {
  const auto pixel = [&](Index line, Index taps) {
    return line / (stage.lines / stage.images) * stage.image_pixels +
           std::clamp<Index>(corner_of(stage, line) + taps, 0, stage.image_pixels);
  };
  return {pixel(lines.begin, 0), pixel(lines.end - 1, stage.window.reach())};
}

struct DepthFirst {
  struct Worker {
    Share* shares;
    float* buffers;
    std::byte* scratch;
  };

  void reserve(Needs& needs, const Frame& /*frame*/) const {
    needs.scratch_per_worker<Share>(std::ssize(stages));
    needs.scratch_per_worker<float>(buffer_floats);
    needs.scratch_per_worker<std::byte>(scratch_bytes);
  }

  Status run(Context& ctx, const Frame& frame) const {
    PerWorker<Share> shares;
    PerWorker<float> buffers;
    PerWorker<std::byte> scratch;
    WICK_TRY(ctx.scratch_per_worker(shares, std::ssize(stages)));
    WICK_TRY(ctx.scratch_per_worker(buffers, buffer_floats));
    WICK_TRY(ctx.scratch_per_worker(scratch, scratch_bytes));
    for (int worker = 0; worker < ctx.workers.count(); ++worker) std::fill_n(shares[worker], stages.size(), Share());
    ctx.workers.for_ranges(strips, strip_cost, [&](Index begin, Index end, int worker) {
      for (Index strip = begin; strip < end; ++strip)
        run_strip(frame, strip, {shares[worker], buffers[worker], scratch[worker]});
    });
    return Status::kOk;
  }

  Span part(Index strip) const {
    // Long strips are likely to be the rows of products, which go best in whole tiles.
    const Index step = units >= 4 * kTileRows * strips ? kTileRows : 1;
    const auto start = [&](int64_t i) {
      return std::min(static_cast<Index>(i * divide_up(units, step) / strips) * step, units);
    };
    return {start(strip), start(strip + 1)};
  }

  void run_strip(const Frame& frame, Index strip, const Worker& worker) const {
    Share held[kMostStages];
    std::copy_n(worker.shares, stages.size(), held);
    find_shares(stages, part(strip), units, worker.shares);
    for (size_t number = 0; number < stages.size(); ++number) {
      const Stage& stage = stages[number];
      const auto [needed, first_new] = worker.shares[number];
      for (size_t i = 0; i < stage.results.size() && first_new > needed.begin; ++i) {
        float* buffer = worker.buffers + stage.results[i].home.offset;
        std::memmove(buffer, buffer + (needed.begin - held[number].needed.begin) * stage.line_floats,
                     (first_new - needed.begin) * stage.line_floats * sizeof(float));
      }
      for (Span lines{first_new}; lines.begin < needed.end; lines.begin = lines.end) {
        lines.end = std::min(round_up(lines.begin + 1, stage.lines / stage.images), needed.end);
        compute(frame, number, lines, worker);
      }
    }
  }

  void compute(const Frame& frame, size_t number, Span lines, const Worker& worker) const {
    const auto address = [&](size_t maker, size_t result, Index position) {
      const Stage::Home& home = stages[maker].results[result].home;
      if (home.result >= 0) return frame.out(home.result).data<float>() + position;
      return worker.buffers + home.offset + (position - worker.shares[maker].needed.begin * stages[maker].line_floats);
    };
    const Stage& stage = stages[number];
    const Span pixels = pixels_under(stage, lines);
    const float* sources[Stage::kMostSources];
    float* results[Stage::kMostResults];
    for (size_t i = 0; i < stage.sources.size(); ++i) {
      const Stage::Source& source = stage.sources[i];
      const Index position = (i == 0 ? pixels : lines).begin * source.line_floats;
      sources[i] = is_made_in_run(source, number) ? address(number - source.distance, source.result, position)
                                                  : frame.floats(source.tensor) + position;
    }
    for (size_t i = 0; i < stage.results.size(); ++i) results[i] = address(number, i, lines.begin * stage.line_floats);
    const Index padding = std::max<Index>(-corner_of(stage, lines.begin), 0);
    stage.run(stage.op.get(),
              {stage, lines.begin, lines.size(), pixels.size(), padding, sources, results, worker.scratch});
  }

  std::vector<Stage> stages;
  Index units, strips;
  Index strip_cost = 0, buffer_floats = 0, scratch_bytes = 0;
  WICK_OPERATOR("wick::depth_first", stages)
};

// Gives each result that stays in the run room for its longest share. A stage that overlaps keeps its lines for the
// next strip, and the others pass their room on.
void lay_buffers(DepthFirst& fused) {
  Index longest[kMostStages] = {};
  for (Index strip = 0; strip < fused.strips; ++strip) {
    Share shares[kMostStages];
    find_shares(fused.stages, fused.part(strip), fused.units, shares);
    for (size_t i = 0; i < fused.stages.size(); ++i) longest[i] = std::max(longest[i], shares[i].needed.size());
  }
  struct Room {
    Index offset, floats;
    size_t last_reader;
  };
  std::vector<Room> rooms;
  for (size_t number = 0; number < fused.stages.size(); ++number) {
    Stage& stage = fused.stages[number];
    const Index floats = round_up(longest[number] * stage.line_floats, kLineFloats);
    for (Stage::Result& result : stage.results) {
      if (result.home.result >= 0) continue;
      const auto is_free = [&](const Room& room) { return room.last_reader < number && room.floats >= floats; };
      auto room = stage.overlaps ? rooms.end() : std::find_if(rooms.begin(), rooms.end(), is_free);
      if (room == rooms.end()) {
        room = rooms.insert(room, {fused.buffer_floats, floats});
        fused.buffer_floats += floats;
      }
      room->last_reader = stage.overlaps ? kMostStages : number + result.distance;
      result.home.offset = room->offset;
    }
  }
}

}  // namespace

void find_shares(std::span<const Stage> run, Span part, Index units, Share* shares) {
  Span asked[kMostStages];
  for (size_t number = run.size(); number-- > 0;) {
    const Stage& stage = run[number];
    const Index each = stage.lines / units;
    const Span needed = stage.overlaps ? asked[number] : Span{part.begin * each, part.end * each};
    const Span held = shares[number].needed;
    const bool holds_start = stage.overlaps && held.begin <= needed.begin && needed.begin < held.end;
    const Span missing{holds_start ? std::min(held.end, needed.end) : needed.begin, needed.end};
    shares[number] = {needed, missing.begin};
    for (size_t i = 0; i < stage.sources.size() && missing.size() > 0; ++i) {
      const Stage::Source& source = stage.sources[i];
      if (!is_made_in_run(source, number)) continue;
      const Span read = i == 0 ? pixels_under(stage, missing) : missing;
      const Index floats = run[number - source.distance].line_floats;
      const Span lines{read.begin * source.line_floats / floats, divide_up(read.end * source.line_floats, floats)};
      Span& all = asked[number - source.distance];
      all = all.size() > 0 ? Span{std::min(all.begin, lines.begin), std::max(all.end, lines.end)} : lines;
    }
  }
}

void insert_strips(Graph& graph, Node* next, std::vector<Stage> run, Index units, Index strips) {
  constexpr double kProductsInAnOperation = 8;
  DepthFirst fused{std::move(run), units, strips};
  std::vector<Operand*> outputs;
  double cost = 0;
  for (size_t number = 0; number < fused.stages.size(); ++number) {
    Stage& stage = fused.stages[number];
    for (Stage::Source& source : stage.sources) {
      if (is_made_in_run(source, number)) source.tensor = nullptr;
    }
    for (Stage::Result& result : stage.results) {
      if (!leaves(fused.stages, number, result)) continue;
      result.home.result = static_cast<int>(outputs.size());
      outputs.push_back(result.tensor);
    }
    cost += stage.cost / kProductsInAnOperation / static_cast<double>(strips);
    fused.scratch_bytes = std::max(fused.scratch_bytes, stage.scratch_bytes);
  }
  fused.strip_cost = static_cast<Index>(std::min<double>(cost, Workers::kMinTaskCost));
  lay_buffers(fused);
  insert_fused(graph, next, std::move(fused), outputs);
}

}  // namespace wick::cpu
