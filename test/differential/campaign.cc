#include "test/differential/campaign.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "test/differential/generate.h"
#include "test/differential/isolate.h"
#include "test/differential/minimise.h"
#include "test/differential/writer.h"
#include "tools/runner/npy.h"

namespace wick::differential {
namespace {

constexpr int64_t kSeedsInProcess = 200;

void write_bytes(const std::filesystem::path& path, const std::string& bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

void save(const Graph& graph, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  write_bytes(folder / "model.pte", write_file(graph));
  write_bytes(folder / "graph.txt", text_of(graph));
  for (size_t call = 0; call < graph.calls.size(); ++call) {
    int index = 0;
    for (const Array& input : inputs_in_call(graph, graph.calls[call])) {
      const std::string bytes = encode(input.dtype, input.elements);
      write_bytes(folder / ("call" + std::to_string(call) + "_input" + std::to_string(index++) + ".npy"),
                  tools::format_npy({input.dtype, input.sizes, {bytes.begin(), bytes.end()}}));
    }
  }
}

void report_minimised(const Campaign& campaign, int64_t seed, Verdict verdict, std::ostream& report) {
  const Graph graph = minimise(generate(seed), [&](const Graph& smaller) {
    const Verdict found = isolated(1, [&](int) { return check(smaller, static_cast<int>(campaign.threads)); })[0];
    if (found.kind == verdict.kind) verdict = found;
    return found.kind == verdict.kind;
  });
  report << text_of(graph) << "  # " << text_of(verdict) << "\n\n";
  if (!campaign.folder.empty()) save(graph, std::filesystem::path(campaign.folder) / std::to_string(seed));
}

}  // namespace

Tally run(const Campaign& campaign, std::ostream& report) {
  Tally tally;
  int64_t next_seed = campaign.first_seed;
  for (int64_t left = campaign.count; left > 0; left -= kSeedsInProcess) {
    std::vector<int64_t> seeds;
    for (; std::ssize(seeds) < std::min(left, kSeedsInProcess); ++next_seed) {
      if (campaign.kinds.empty() || std::ranges::count(campaign.kinds, kind_of(next_seed)) > 0)
        seeds.push_back(next_seed);
    }
    const std::vector<Verdict> verdicts = isolated(static_cast<int>(seeds.size()), [&](int i) {
      return check(generate(seeds[i]), static_cast<int>(campaign.threads));
    });
    for (size_t i = 0; i < seeds.size(); ++i) {
      const Verdict& verdict = verdicts[i];
      ++(verdict.fails() ? tally.failed : verdict.kind == Verdict::kInvalid ? tally.invalid : tally.passed);
      if (!verdict.fails() && !campaign.prints_all) continue;
      report << "seed " << seeds[i] << " (" << kind_of(seeds[i]) << ") " << text_of(verdict) << '\n' << std::flush;
      if (campaign.prints_all) report << text_of(generate(seeds[i])) << "\n";
      if (verdict.fails() && tally.failed <= campaign.most_minimised)
        report_minimised(campaign, seeds[i], verdict, report);
    }
  }
  return tally;
}

}  // namespace wick::differential
