#include "tasks/model/sampler.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "tasks/base/failure.h"
#include "tasks/base/vectors.h"

namespace wick::tasks {
namespace {

void require_within(float value, float most, const char* rule) {
  if (!(value >= 0 && value <= most)) fail(WICK_INVALID_INPUT, rule);
}

// The item on which `share` of the weights, from 0 to 1, ends. Rounding cannot make it one without weight.
template <class Weight>
size_t index_at(double share, double total, size_t count, const Weight& weight_of) {
  double left = share * total;
  size_t chosen = 0;
  for (size_t i = 0; i < count && left >= 0; ++i) {
    if (weight_of(i) > 0) chosen = i;
    left -= weight_of(i);
  }
  return chosen;
}

}  // namespace

Sampler::Sampler(const wick_sampling& settings) : settings_(settings), random_(settings.seed) {
  require_within(settings.temperature, FLT_MAX, "the temperature must be finite and not negative");
  require_within(settings.repetition_penalty, FLT_MAX, "the repetition penalty must be finite and not negative");
  require_within(settings.top_p, 1, "top_p must be from 0 to 1");
  require_within(settings.min_p, 1, "min_p must be from 0 to 1");
  if (settings_.top_p == 0) settings_.top_p = 1;
}

Token Sampler::choose(std::span<float> logits, std::span<const Token> earlier) {
  if (settings_.repetition_penalty != 0 && settings_.repetition_penalty != 1) penalize(logits, earlier);
  const float top = largest(logits);
  if (!std::isfinite(top)) fail(WICK_INVALID_ARGUMENT, "the model's logits are not finite");
  if (settings_.temperature == 0) return first_above(logits, std::nextafter(top, -INFINITY));

  const float scale = std::min(1 / settings_.temperature, FLT_MAX);
  if (settings_.top_k > 0 && settings_.top_k < logits.size()) return draw_candidate(gather_top_k(logits, top, scale));
  const double total = exponentiate(logits, top, scale);
  if (settings_.top_p < 1 || settings_.min_p > 0) return draw_candidate(gather_likely(logits, total));
  return index_at(uniform(), total, logits.size(), [&](size_t token) { return logits[token]; });
}

// All are read before any is written, so that a token which came twice pays once.
void Sampler::penalize(std::span<float> logits, std::span<const Token> earlier) {
  const float penalty = settings_.repetition_penalty;
  candidates_.clear();
  for (const Token token : earlier) candidates_.push_back({logits[token], token});
  for (const auto& [logit, token] : candidates_) logits[token] = logit < 0 ? logit * penalty : logit / penalty;
}

double Sampler::gather_top_k(std::span<const float> logits, float top, float scale) {
  // The weights are still logits. Whenever there are twice as many as needed, the worse half goes.
  const size_t k = settings_.top_k;
  float bar = -INFINITY;
  const auto halve = [&] {
    std::nth_element(candidates_.begin(), candidates_.begin() + k - 1, candidates_.end());
    candidates_.resize(k);
    bar = candidates_.back().weight;
  };
  candidates_.clear();
  for (size_t token = 0; (token += first_above(logits.subspan(token), bar)) < logits.size(); ++token) {
    candidates_.push_back({logits[token], static_cast<Token>(token)});
    if (candidates_.size() == 2 * k) halve();
  }
  if (candidates_.size() > k) halve();
  std::sort(candidates_.begin(), candidates_.end());
  double total = 0;
  for (Candidate& each : candidates_) total += each.weight = std::exp((each.weight - top) * scale);
  return total;
}

// Few tokens usually hold the weight that top_p asks for, so the bar starts high, and only those above it are sorted.
double Sampler::gather_likely(std::span<const float> weights, double total) {
  const float lowest = std::nextafter(settings_.min_p, 0.0F);
  for (float bar = settings_.top_p < 1 ? 0x1p-9F : 0;; bar *= 0x1p-3F) {
    bar = std::max(bar, lowest);
    double gathered = 0;
    candidates_.clear();
    for (size_t token = 0; (token += first_above(weights.subspan(token), bar)) < weights.size(); ++token) {
      candidates_.push_back({weights[token], static_cast<Token>(token)});
      gathered += weights[token];
    }
    if (gathered >= settings_.top_p * total || bar == lowest) break;
  }
  if (settings_.top_p < 1) std::sort(candidates_.begin(), candidates_.end());
  return total;
}

Token Sampler::draw_candidate(double total) {
  const double enough = settings_.top_p < 1 ? settings_.top_p * total : HUGE_VAL;
  double kept = 0;
  size_t count = 0;
  while (count < candidates_.size() && kept < enough && candidates_[count].weight >= settings_.min_p) {
    kept += candidates_[count++].weight;
  }
  return candidates_[index_at(uniform(), kept, count, [&](size_t i) { return candidates_[i].weight; })].token;
}

}  // namespace wick::tasks
