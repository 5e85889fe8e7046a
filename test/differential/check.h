// Compares a graph's results with the optimizer and without.
#pragma once

#include <string>
#include <vector>

#include "test/differential/graph.h"
#include "test/differential/session.h"

namespace wick::differential {

struct Verdict {
  enum Kind : char {
    kAgrees,
    kInvalid,  // Both refuse it, so it tests nothing.
    kWrongValue,
    kLostNan,
    kWrongShape,
    kRefused,
    kFallsBack,
    kCrashes,
  };

  bool fails() const { return kind > kInvalid; }

  Kind kind = kAgrees;
  std::string details;
};

std::string text_of(const Verdict& verdict);

std::vector<Array> inputs_in_call(const Graph& graph, int call);
// Makes the graph's calls.
std::vector<Outcome> run_calls(const Graph& graph, Session& session);

// Whether the reference, running `file`, could have come to `found` by rounding in another way.
Verdict judge(const Graph& graph, const std::string& file, const std::vector<Outcome>& found);

// Judges the optimizer.
Verdict check(const Graph& graph, int threads);

}  // namespace wick::differential
