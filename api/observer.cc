#include "api/observer.h"

#include <algorithm>

namespace wick::api {

EventReporter::EventReporter(const Method& method, const Dataflow& dataflow, wick_observer observer, void* user_data)
    : method_(method), observer_(observer), user_data_(user_data) {
  size_t most = 0;
  for (const std::vector<Use>& uses : dataflow.uses) {
    std::vector<int32_t>& written = written_.emplace_back();
    for (const Use use : uses) {
      if (use.access != Access::kRead) written.push_back(use.value);
    }
    most = std::max(most, written.size());
  }
  descriptions_.resize(most);
  values_.resize(most);
}

void EventReporter::after(Index instruction, std::string_view name, const Arguments& /*arguments*/) {
  const std::chrono::nanoseconds time = Clock::now() - start_;
  const std::vector<int32_t>& written = written_[instruction];
  for (size_t i = 0; i < written.size(); ++i) {
    describe(method_.value(written[i]), descriptions_[i]);
    values_[i] = descriptions_[i].value;
    values_[i].struct_size = sizeof(wick_value);
  }
  char text[128] = {};
  name.copy(text, sizeof(text) - 1);
  const wick_event event{.struct_size = sizeof(event),
                         .instruction = static_cast<uint32_t>(instruction),
                         .name = text,
                         .nanoseconds = static_cast<uint64_t>(time.count()),
                         .outputs = values_.data(),
                         .output_count = written.size()};
  observer_(user_data_, &event);
}

}  // namespace wick::api
