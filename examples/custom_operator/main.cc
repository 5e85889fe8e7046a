// Runs a model that uses example::mu_law. Nothing here mentions the operator: the registry in BUILD links it.
#include <cstdio>
#include <vector>

#include "wick/module.h"

int main(int argc, char** argv) {
  wick::Module module(argc > 1 ? argv[1] : "examples/custom_operator/model.pte");
  const std::vector<float> wave = {-2, -0.1F, 0, 0.01F, 0.5F};
  const auto outputs = module.run({wick::Input(wave.data(), {static_cast<int64_t>(wave.size())})});
  if (!outputs) {
    std::fprintf(stderr, "%s\n", outputs.error().message.c_str());
    return 1;
  }
  for (const float sample : (*outputs)[0].to_vector<float>()) std::printf("%.4f\n", sample);
  return 0;
}
