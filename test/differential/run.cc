// Compares the optimizer with the reference on random graphs. See docs/testing.md.
#include <iostream>

#include "test/differential/campaign.h"
#include "test/differential/generate.h"
#include "tools/runner/flags.h"

int main(int argc, char** argv) try {
  using namespace wick;
  constexpr int64_t kMost = 1'000'000'000'000;
  differential::Campaign campaign;
  bool wants_help = false;
  std::string kinds_help = "Only seeds of these kinds:";
  for (const std::string_view kind : differential::kinds()) kinds_help += "\n  " + std::string(kind);
  const std::vector<tools::Flag> flags = {
      {"seed", "N", "The first seed (0)", tools::store(campaign.first_seed, 0, kMost)},
      {"count", "N", "How many graphs to check (1000)", tools::store(campaign.count, 1, kMost)},
      {"threads", "N", "The threads of the optimized instance (1)", tools::store(campaign.threads, 1, 256)},
      {"kinds", "KIND,...", kinds_help, tools::store(campaign.kinds)},
      {"minimise", "N", "How many failures to minimise and print (10)",
       tools::store(campaign.most_minimised, 0, kMost)},
      {"save", "FOLDER", "Writes each of those, with its inputs, to FOLDER/SEED", tools::store(campaign.folder)},
      {"print", "", "Prints every graph whole, with its verdict", tools::store(campaign.prints_all)},
      {"help", "", "Prints this", tools::store(wants_help)},
  };
  tools::parse_flags(flags, {argv + 1, argv + argc});
  if (wants_help) {
    std::cout << tools::describe_flags(flags);
    return 0;
  }
  for (const std::string& kind : campaign.kinds) tools::choose(kind, differential::kinds());

  const differential::Tally tally = differential::run(campaign, std::cout);
  std::cout << tally.invalid << " refused with the optimizer and without\n"
            << tally.passed << " passed, " << tally.failed << " failed\n";
  return tally.failed == 0 && tally.passed > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
