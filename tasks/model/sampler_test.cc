#include "tasks/model/sampler.h"

#include <cmath>
#include <numeric>

#include "tasks/test/support.h"

namespace wick::tasks {
namespace {

// The rules, one after the other and with no care for speed.
std::vector<double> probabilities(std::vector<float> logits, const std::vector<Token>& earlier,
                                  const wick_sampling& how) {
  std::vector<double> weights;
  for (Token token = 0; token < std::ssize(logits); ++token) {
    double logit = logits[token];
    if (std::count(earlier.begin(), earlier.end(), token) > 0)
      logit *= std::pow(how.repetition_penalty, logit < 0 ? 1 : -1);
    weights.push_back(std::exp(logit / how.temperature));
  }
  std::vector<size_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return weights[a] > weights[b]; });
  const auto total = [&] { return std::accumulate(weights.begin(), weights.end(), 0.0); };
  for (size_t rank = how.top_k; how.top_k > 0 && rank < order.size(); ++rank) weights[order[rank]] = 0;
  double left = how.top_p * total();
  for (const size_t token : order) {
    const bool is_kept = left > 0 && weights[token] >= how.min_p * weights[order[0]];
    left -= weights[token];
    if (!is_kept) weights[token] = 0;
  }
  const double sum = total();
  for (double& weight : weights) weight /= sum;
  return weights;
}

TEST(Sampler, DrawsEachTokenWithItsProbability) {
  constexpr int kDraws = 4000;
  std::mt19937 random(19);
  const auto one_of = [&](std::initializer_list<float> values) { return values.begin()[random() % values.size()]; };
  for (int round = 0; round < 60; ++round) {
    std::vector<float> logits(1 + random() % 70);
    for (float& logit : logits) logit = std::normal_distribution<float>(0, 3)(random);
    if (logits.size() > 1) logits.back() = -INFINITY;
    const std::vector<Token> earlier = {0, static_cast<Token>(logits.size() / 2), 0};
    const wick_sampling how{.repetition_penalty = one_of({1, 1.8F}),
                            .temperature = one_of({0.3F, 1, 4}),
                            .top_k = static_cast<uint32_t>(one_of({0, 0, 1, 5, 1000})),
                            .top_p = one_of({1, 1, 0.5F, 0.999F}),
                            .min_p = one_of({0, 0, 0.1F, 1}),
                            .seed = random()};
    Sampler sampler(how);
    std::vector<int> counts(logits.size());
    for (int draw = 0; draw < kDraws; ++draw) {
      std::vector<float> copy = logits;
      ++counts.at(sampler.choose(copy, earlier));
    }
    const std::vector<double> wanted = probabilities(logits, earlier, how);
    for (size_t token = 0; token < logits.size(); ++token) {
      const double mean = wanted[token] * kDraws;
      ASSERT_NEAR(counts[token], mean, mean == 0 ? 0 : 5 * std::sqrt(mean) + 2)
          << "round " << round << ", token " << token;
    }
  }
}

TEST(Sampler, WithoutATemperatureTakesTheFirstOfTheLikeliest) {
  std::vector<float> logits(37, -1);
  logits[20] = logits[35] = 3;
  EXPECT_EQ(Sampler().choose(logits, {}), 20);
  const Token earlier[] = {20};
  EXPECT_EQ(Sampler({.repetition_penalty = 1.1F}).choose(logits, earlier), 35);
  EXPECT_EQ(Sampler({.temperature = 1e-44F}).choose(logits, {}), 35);
}

TEST(Sampler, RefusesLogitsThatAreNotNumbers) {
  for (size_t at = 0; at < 11; ++at) {
    std::vector<float> logits(11);
    logits[at] = NAN;
    EXPECT_TRUE(fails(WICK_INVALID_ARGUMENT, "not finite", [&] { Sampler().choose(logits, {}); }));
  }
}

}  // namespace
}  // namespace wick::tasks
