#include "tools/runner/profile.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <string_view>

#include "tools/runner/text.h"

namespace wick::tools {
namespace {

// Trace viewers give up on files of more than a few hundred megabytes.
constexpr size_t kMostSpans = 1'000'000;

}  // namespace

void Profile::observe(void* profile, const wick_event* event) {
  Profile& self = *static_cast<Profile*>(profile);
  const double now = self.keep_timeline_ ? self.clock_.milliseconds() : 0;
  auto total = self.totals_.find(std::string_view(event->name));
  if (total == self.totals_.end()) total = self.totals_.emplace(event->name, Total{}).first;
  ++total->second.calls;
  total->second.nanoseconds += event->nanoseconds;
  if (self.keep_timeline_ && self.timeline_.size() < kMostSpans) {
    self.timeline_.push_back({&total->first, event->instruction, now, event->nanoseconds});
  }
}

std::string Profile::table() const {
  std::vector<std::pair<std::string, Total>> rows(totals_.begin(), totals_.end());
  std::sort(rows.begin(), rows.end(),
            [](const auto& a, const auto& b) { return a.second.nanoseconds > b.second.nanoseconds; });
  Total all;
  for (const auto& [name, total] : rows) all = {all.calls + total.calls, all.nanoseconds + total.nanoseconds};
  rows.emplace_back("total", all);

  const auto ratio = [](uint64_t a, uint64_t b) {
    return b == 0 ? 0 : static_cast<double>(a) / static_cast<double>(b);
  };
  std::string text = "    total ms   share      calls     us/call  operator or delegate\n";
  for (const auto& [name, total] : rows) {
    char numbers[128];
    std::snprintf(numbers, sizeof(numbers), "%12.3f %6.1f%% %10" PRIu64 " %11.2f  ",
                  ratio(total.nanoseconds, 1'000'000), 100 * ratio(total.nanoseconds, all.nanoseconds), total.calls,
                  ratio(total.nanoseconds, total.calls) / 1000);
    text.append(numbers).append(name).push_back('\n');
  }
  return text;
}

std::string Profile::trace() const {
  std::string json = R"({"traceEvents": [)";
  for (const Span& span : timeline_) {
    const double microseconds = static_cast<double>(span.nanoseconds) / 1000;
    char fields[192];
    std::snprintf(fields, sizeof(fields),
                  R"(, "ph": "X", "pid": 1, "tid": 1, "ts": %.3f, "dur": %.3f, "args": {"instruction": %u}})",
                  1000 * span.end_milliseconds - microseconds, microseconds, span.instruction);
    json.append(&span == timeline_.data() ? "\n" : ",\n").append(R"({"name": )");
    json.append(json_string(*span.name)).append(fields);
  }
  return json + "\n]}\n";
}

}  // namespace wick::tools
