// wick::Module in five lines: runs the example's denoiser on a second of hiss. Usage: denoise MODEL.pte
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

#include "wick/module.h"

namespace {

double decibels(const std::vector<float>& audio) {
  return 10 * std::log10(std::inner_product(audio.begin(), audio.end(), audio.begin(), 0.0));
}

int fail(const std::string& message) {
  std::fprintf(stderr, "%s\n", message.c_str());
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return fail("usage: denoise MODEL.pte");
  std::minstd_rand random;
  std::vector<float> hiss(16000);
  for (float& sample : hiss) sample = std::uniform_real_distribution<float>(-0.1F, 0.1F)(random);

  wick::Module module(argv[1]);
  const wick::Input input(hiss.data(), {1, 16000});
  const auto outputs = module.run({input});
  if (!outputs) return fail(outputs.error().message);
  const std::vector<float> quieter = (*outputs)[0].to_vector<float>();

  std::printf("%zu samples, %.0f dB quieter\n", quieter.size(), decibels(hiss) - decibels(quieter));
}
