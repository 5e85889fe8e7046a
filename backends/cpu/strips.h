// Runs some stages depth first. Their last lines are cut into strips, and a worker takes one strip through all stages
// before it starts the next, so what lies between them stays in its cache, and it waits for no other worker.
#pragma once

#include "backends/cpu/stage.h"

namespace wick::cpu {

inline constexpr size_t kMostStages = 16;

struct Span {
  Index size() const { return end - begin; }

  Index begin = 0, end = 0;
};

// What one strip takes of a stage. A worker may still hold the first of those lines, from its last strip.
struct Share {
  Span needed;
  Index first_new = 0;
};

// Of a source of stage `number`.
inline bool is_made_in_run(const Stage::Source& source, size_t number) {
  return source.distance > 0 && source.distance <= number;
}

// Whether something after the run reads that result of stage `number`.
inline bool leaves(std::span<const Stage> run, size_t number, const Stage::Result& result) {
  return result.distance >= run.size() - number;
}

// The strip is `part` of `units` equal parts of the results that leave the run. `shares` has the worker's last strip,
// or none, and gets this one.
void find_shares(std::span<const Stage> run, Span part, Index units, Share* shares);

// Adds a call of the run before `next`, which takes over the results that leave it. The lines of each stage that does
// not overlap are a multiple of `units`, and no result of another leaves.
void insert_strips(Graph& graph, Node* next, std::vector<Stage> run, Index units, Index strips);

}  // namespace wick::cpu
