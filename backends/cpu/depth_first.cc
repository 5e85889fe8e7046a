// Chooses which neighbouring calls run depth first together.
#include <numeric>

#include "backends/cpu/strips.h"
#include "optimizer/raise/writer.h"

namespace wick::cpu {
namespace {

// Costs are in multiply-adds of a product, summed over the threads.
constexpr double kSharingCost = 8;    // Of reading or writing a float that another core may hold.
constexpr double kBarrierCost = 1e5;  // For each thread.
// Each thread reads all weights, where a layer on its own could give it a part of them.
constexpr double kWeightCost = 4;
// The share of the time that is lost if a thread has one strip, and so cannot make up for a slower one.
constexpr double kUnevenness = 0.015;

// Strips are so short that what one has in use fits a second-level cache. But each does at least so much work for each
// weight that it reads, and for each float that it keeps from the last.
constexpr double kCachedFloats = 128 * 1024;
constexpr double kWorkForEachWeight = 96;
constexpr double kWorkForEachKept = 100;
// A thread's buffers come on top of the arena, so none of that lets them grow past this.
constexpr double kMostFloats = 2 * kCachedFloats;

constexpr size_t kNever = SIZE_MAX;

struct Choice {
  double gain = -INFINITY;
  Index units = 0, strips = 0;
};

// Marks the stages that windows read, however indirectly. Gives the number of equal parts that the others can be cut
// into, or 0 if these stages cannot be a run.
Index mark_overlaps(std::span<Stage> run) {
  for (Stage& stage : run) stage.overlaps = false;
  Index units = 0;
  for (size_t number = run.size(); number-- > 0;) {
    const Stage& stage = run[number];
    // Two threads would write the same lines.
    const auto is_shared = [&](const Stage::Result& result) { return stage.overlaps && leaves(run, number, result); };
    if (std::any_of(stage.results.begin(), stage.results.end(), is_shared)) return 0;
    if (!stage.overlaps) units = std::gcd(units, stage.lines);
    for (size_t i = 0; i < stage.sources.size(); ++i) {
      const Stage::Source& source = stage.sources[i];
      if (!is_made_in_run(source, number)) continue;
      if (source.line_floats == 0) return 0;
      run[number - source.distance].overlaps |= stage.overlaps || (i == 0 && !stage.window.is_point());
    }
  }
  return units;
}

// The lines that two neighbouring strips both need. Where one thread's strips meet another's they are computed twice,
// and elsewhere they are moved.
struct Seam {
  double cost = 0, floats = 0;
};

Seam seam_of(std::span<const Stage> run, Index units) {
  Index images = 1;
  for (const Stage& stage : run) images = std::max(images, std::gcd(units, stage.images));
  const Index middle = divide_up(units / images, 2);
  Share above[kMostStages];
  Share below[kMostStages];
  find_shares(run, {0, middle}, units, above);
  find_shares(run, {middle, units}, units, below);
  Seam seam;
  for (size_t i = 0; i < run.size(); ++i) {
    const auto lines = static_cast<double>(std::max<Index>(above[i].needed.end - below[i].needed.begin, 0));
    seam.cost += lines * run[i].cost / static_cast<double>(run[i].lines);
    seam.floats += lines * static_cast<double>(run[i].line_floats);
  }
  return seam;
}

// Sums over a run's stages.
struct Totals {
  void add(std::span<const Stage> run, size_t number) {
    const Stage& stage = run[number];
    double in_use = 0;
    for (const Stage::Source& source : stage.sources) {
      const auto floats = static_cast<double>(source.floats);
      const bool is_near = is_made_in_run(source, number);
      if (is_near) unshared += floats;
      if (!is_near || !run[number - source.distance].overlaps) (source.line_floats == 0 ? weights : in_use) += floats;
    }
    for (const Stage::Result& result : stage.results) {
      const auto floats = static_cast<double>(stage.lines * stage.line_floats);
      if (!leaves(run, number, result)) unshared += floats;
      (stage.overlaps ? overlapping : in_use) += floats;
    }
    // A small layer on its own has one thread, and no barrier.
    if (number > 0) barriers += std::min(kBarrierCost, stage.cost / 4);
    cost += stage.cost;
    widest = std::max(widest, in_use);
  }

  double cost = 0, barriers = 0;
  // These count floats: the reads and writes that stay with one thread, and then what the cache has to hold.
  double unshared = 0;
  double weights = 0, overlapping = 0, widest = 0;
};

Choice weigh(std::span<Stage> run, int threads) {
  const Index units = mark_overlaps(run);
  if (units < threads) return {};
  Totals totals;
  for (size_t number = 0; number < run.size(); ++number) totals.add(run, number);
  const Seam seam = seam_of(run, units);
  const double in_use = totals.overlapping + totals.widest;
  const double room = kMostFloats - seam.floats;
  if (room < kMostFloats / 4 || in_use > room * static_cast<double>(units)) return {};
  const double affordable = totals.cost / (kWorkForEachWeight * totals.weights + kWorkForEachKept * seam.floats + 1);
  const double strips = std::max(std::min(in_use / kCachedFloats, affordable), in_use / room);
  const Index each = std::clamp<Index>(static_cast<Index>(std::ceil(strips / threads)), 1, units / threads);
  const double idle = static_cast<double>(round_up(units, threads) - units) / static_cast<double>(units);
  const double saved = kSharingCost * totals.unshared + threads * totals.barriers;
  const double lost = totals.cost * (idle + kUnevenness / static_cast<double>(each)) +
                      (threads - 1) * (seam.cost + kWeightCost * totals.weights);
  return {saved - lost, units, each * threads};
}

// Its result has the bytes of its input, and it checks nothing when it runs.
bool is_alias(const Node& node) {
  const auto* view = node.as<Rearrange>();
  if (view == nullptr || view->x->dynamic || node.out()->dynamic || view->x->numel() != node.out()->numel())
    return false;
  if (!view->reshapes()) return keeps_bytes_in_order(*view, *node.out());
  const auto is_known = [](const Operand* size) { return size->integer().has_value(); };
  return view->x->is_row_major() && node.out()->is_row_major() &&
         std::all_of(view->step.sizes.begin(), view->step.sizes.end(), is_known);
}

class Runs {
 public:
  Runs(Graph& graph, Stages chains) : graph_(graph), chains_(std::move(chains)) {}

  void make() {
    for (Node* node : graph_.nodes()) {
      if (is_alias(*node)) {
        roots_[node->out()] = root_of(node->inputs[0]);
      } else if (!node->is_constant()) {
        add(node);
      }
    }
    for (Operand* output : graph_.outputs) note_reader(output, kNever);
    choose();
  }

 private:
  struct Origin {
    size_t stage, result;
  };

  Operand* root_of(Operand* tensor) const {
    const auto found = roots_.find(tensor);
    return found != roots_.end() ? found->second : tensor;
  }

  const Origin* note_reader(Operand* tensor, size_t reader) {
    const auto found = origins_.find(root_of(tensor));
    if (found == origins_.end()) return nullptr;
    const auto [stage, result] = found->second;
    size_t& distance = stages_[stage].results[result].distance;
    distance = std::max(distance, reader - stage);
    return &found->second;
  }

  std::optional<Stage> stage_of(const Node& node) {
    if (!node.updates.empty() || node.outputs.empty()) return std::nullopt;
    if (const auto chain = chains_.find(&node); chain != chains_.end()) return std::move(chain->second);
    for (const auto find : {stage_of_pixel_convolution, stage_of_linear, stage_of_statistics, stage_of_copy,
                            stage_of_pool, stage_of_winograd, stage_of_winograd_signal, stage_of_narrow_layer}) {
      if (std::optional<Stage> stage = find(node)) return stage;
    }
    return std::nullopt;
  }

  static bool has_all_lines(const Stage& stage) {
    for (size_t i = 0; i < stage.sources.size(); ++i) {
      const Stage::Source& source = stage.sources[i];
      const int64_t lines = i == 0 ? stage.images * stage.image_pixels : stage.lines;
      if (source.line_floats != 0 && lines * source.line_floats != source.floats) return false;
    }
    return true;
  }

  void add(Node* node) {
    std::optional<Stage> stage = stage_of(*node);
    const size_t number = stages_.size();
    if (!stage || !has_all_lines(*stage)) {
      for (Operand* input : node->inputs) note_reader(input, kNever);
      stretch_start_ = number;
      return;
    }
    for (Stage::Source& source : stage->sources) {
      source.tensor = root_of(source.tensor);
      if (const Origin* origin = note_reader(source.tensor, number)) {
        source.distance = number - origin->stage;
        source.result = origin->result;
      }
    }
    for (size_t i = 0; i < stage->results.size(); ++i) origins_[stage->results[i].tensor] = {number, i};
    stages_.push_back(std::move(*stage));
    nodes_.push_back(node);
    earliest_.push_back(std::max(stretch_start_, number + 1 - std::min(number + 1, kMostStages)));
  }

  // The best runs among the first stages are the best among fewer, and one more run or a stage on its own.
  void choose() {
    struct Best {
      double gain = 0;
      size_t length = 1;
      Choice last;
    };
    std::vector<Best> best(stages_.size() + 1);
    for (size_t end = 1; end <= stages_.size(); ++end) {
      best[end].gain = best[end - 1].gain;
      for (size_t first = earliest_[end - 1]; first + 1 < end; ++first) {
        const Choice choice = weigh(std::span(stages_).subspan(first, end - first), graph_.workers().count());
        if (best[first].gain + choice.gain > best[end].gain)
          best[end] = {best[first].gain + choice.gain, end - first, choice};
      }
    }
    for (size_t end = stages_.size(); end > 0; end -= best[end].length) {
      if (best[end].length > 1) join(end - best[end].length, end, best[end].last);
    }
  }

  // The call stands where the first stage did, so that views of its results come after it.
  void join(size_t first, size_t end, const Choice& choice) {
    std::vector<Stage> run;
    for (size_t i = first; i < end; ++i) {
      if (nodes_[i]->erased) return;  // With a later run, whose nodes needed only its shape.
      for (const Stage::Source& source : stages_[i].sources) {
        if (!source.tensor->is_constant) continue;
        // One that is computed may come later than that.
        if (graph_.materialize(source.tensor) == nullptr) return;
        graph_.detach(source.tensor);
      }
      run.push_back(std::move(stages_[i]));
    }
    mark_overlaps(run);
    insert_strips(graph_, nodes_[first], std::move(run), choice.units, choice.strips);
    for (size_t i = end; i-- > first;) graph_.erase_if_unused(nodes_[i]);
  }

  Graph& graph_;
  Stages chains_;
  std::unordered_map<const Operand*, Operand*> roots_;  // Of aliases.
  std::unordered_map<const Operand*, Origin> origins_;
  // For each stage: its node, and the first stage that a run with it can have.
  std::vector<Stage> stages_;
  std::vector<Node*> nodes_;
  std::vector<size_t> earliest_;
  size_t stretch_start_ = 0;  // The first stage after the last call that is none.
};

}  // namespace

void run_depth_first(Graph& graph, Stages chains) {
  // One thread shares nothing, and waits for nobody. Keeping its data in a nearer cache has not measured as a gain.
  if (graph.workers().count() > 1) Runs(graph, std::move(chains)).make();
}

}  // namespace wick::cpu
