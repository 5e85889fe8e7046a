// Chooses the next token from its logits, by the rules of wick_sampling.
#pragma once

#include <random>
#include <span>
#include <vector>

#include "tasks/tokenizer/lookup.h"
#include "wick/tasks.h"

namespace wick::tasks {

class Sampler {
 public:
  // Fails if a setting is out of range.
  explicit Sampler(const wick_sampling& settings = {});

  // Overwrites `logits`. `earlier` are the tokens that the repetition penalty applies to.
  Token choose(std::span<float> logits, std::span<const Token> earlier);

 private:
  struct Candidate {
    float weight;  // The likeliest token's is 1.
    Token token;

    // The likelier comes first.
    bool operator<(const Candidate& other) const {
      return weight != other.weight ? weight > other.weight : token < other.token;
    }
  };

  void penalize(std::span<float> logits, std::span<const Token> earlier);
  // These fill candidates_ with at least the tokens that may be chosen, and give the weight that top_p is a share of.
  double gather_top_k(std::span<const float> logits, float top, float scale);
  double gather_likely(std::span<const float> weights, double total);
  Token draw_candidate(double total);
  double uniform() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  wick_sampling settings_;
  std::mt19937_64 random_;
  std::vector<Candidate> candidates_;
};

}  // namespace wick::tasks
