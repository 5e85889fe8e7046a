#include "test/differential/check.h"

#include <algorithm>
#include <cmath>

#include "test/differential/noise.h"
#include "test/differential/writer.h"

namespace wick::differential {
namespace {

// Most results are this close, in proportion, and need no noisy run.
constexpr double kClose = 4e-6;
constexpr double kDenormal = 1e-37;
constexpr int kNoisyRuns = 48;
// How much further than any noisy run a result may stray.
constexpr double kMargin = 2;

// An element that differs, until a noisy run explains it.
struct Suspect {
  bool is_close(wick_dtype dtype) const {
    if (std::isnan(expected)) return !std::isfinite(found);
    if (found == expected) return true;
    return is_floating(dtype) && std::isfinite(expected) &&
           std::abs(found - expected) <= kClose * std::abs(expected) + kDenormal;
  }

  bool is_explained_by(double noisy) const {
    if (!std::isfinite(found)) return std::isnan(found) ? std::isnan(noisy) : noisy == found;
    if (!std::isfinite(expected)) return std::isfinite(noisy);
    return std::isfinite(noisy) && std::abs(found - expected) <= kMargin * std::abs(noisy - expected);
  }

  size_t call;
  size_t output;
  size_t element;
  double expected;
  double found;
};

std::string place(size_t call, size_t output) {
  return "call " + std::to_string(call) + ", output " + std::to_string(output);
}

std::string type_of(const Array& array) { return wick_dtype_name(array.dtype) + text_of(array.sizes); }

void acquit(const Graph& graph, const std::string& file, uint64_t seed, std::vector<Suspect>& suspects) {
  Noise noise(seed);
  Session session(file, true, 1);
  session.observe(Noise::observe, &noise);
  for (size_t call = 0; !suspects.empty() && call <= suspects.back().call; ++call) {
    const Outcome noisy = session.run(noise.shaken(inputs_in_call(graph, graph.calls[call])));
    std::erase_if(suspects, [&](const Suspect& suspect) {
      return suspect.call == call && noisy.refusal.empty() &&
             suspect.is_explained_by(noisy.outputs[suspect.output].elements.at(suspect.element));
    });
  }
}

Verdict convict(const std::vector<Suspect>& suspects) {
  const Suspect& worst = *std::ranges::max_element(suspects, {}, [](const Suspect& suspect) {
    const double error = std::abs(suspect.found - suspect.expected);
    return std::isnan(error) ? HUGE_VAL : error;
  });
  return {std::isnan(worst.expected) ? Verdict::kLostNan : Verdict::kWrongValue,
          place(worst.call, worst.output) + ", element " + std::to_string(worst.element) + " is " +
              text_of(worst.found) + " and should be " + text_of(worst.expected) + " (" +
              std::to_string(suspects.size()) + " differ)"};
}

}  // namespace

std::string text_of(const Verdict& verdict) {
  constexpr const char* kKinds[] = {
      "agrees", "invalid", "wrong value", "lost NaN", "wrong shape", "refused by one side", "falls back", "crashes"};
  return kKinds[verdict.kind] + (verdict.details.empty() ? "" : ": " + verdict.details);
}

std::vector<Array> inputs_in_call(const Graph& graph, int call) {
  std::vector<Array> inputs;
  for (const int id : graph.inputs()) inputs.push_back((*graph.values[id].data)[call]);
  return inputs;
}

std::vector<Outcome> run_calls(const Graph& graph, Session& session) {
  std::vector<Outcome> outcomes;
  outcomes.reserve(graph.calls.size());
  for (const int call : graph.calls) outcomes.push_back(session.run(inputs_in_call(graph, call)));
  return outcomes;
}

Verdict judge(const Graph& graph, const std::string& file, const std::vector<Outcome>& found) {
  Session reference(file, true, 1);
  const std::vector<Outcome> expected = run_calls(graph, reference);
  std::vector<Suspect> suspects;
  for (size_t call = 0; call < expected.size(); ++call) {
    const std::string& refusal = expected[call].refusal;
    if (!refusal.empty() && !found[call].refusal.empty()) return {Verdict::kInvalid, refusal};
    if (!refusal.empty()) return {Verdict::kRefused, "the reference says: " + refusal};
    if (!found[call].refusal.empty()) return {Verdict::kRefused, found[call].refusal};
    if (found[call].outputs.size() != expected[call].outputs.size())
      return {Verdict::kWrongShape, "the number of outputs"};
    for (size_t output = 0; output < expected[call].outputs.size(); ++output) {
      const Array& right = expected[call].outputs[output];
      const Array& given = found[call].outputs[output];
      if (type_of(given) != type_of(right)) {
        return {Verdict::kWrongShape,
                place(call, output) + " is " + type_of(given) + " and should be " + type_of(right)};
      }
      for (size_t i = 0; i < right.elements.size(); ++i) {
        const Suspect suspect{call, output, i, right.elements[i], given.elements[i]};
        if (!suspect.is_close(right.dtype)) suspects.push_back(suspect);
      }
    }
  }
  for (int run = 0; run < kNoisyRuns && !suspects.empty(); ++run) acquit(graph, file, run, suspects);
  if (!suspects.empty() && graph.spelling.delegates) {
    // Noise cannot reach the roundings within a payload.
    Graph opened = graph;
    opened.spelling.delegates = false;
    const std::string plain = write_file(opened);
    for (int run = 0; run < kNoisyRuns && !suspects.empty(); ++run) acquit(graph, plain, run, suspects);
  }
  return suspects.empty() ? Verdict() : convict(suspects);
}

Verdict check(const Graph& graph, int threads) {
  const std::string file = write_file(graph);
  Session optimized(file, false, threads);
  Verdict verdict = judge(graph, file, run_calls(graph, optimized));
  const std::string reason = optimized.fallback_reason();
  return verdict.kind == Verdict::kAgrees && !reason.empty() ? Verdict{Verdict::kFallsBack, reason} : verdict;
}

}  // namespace wick::differential
