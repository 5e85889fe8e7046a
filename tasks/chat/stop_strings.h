// Passes streamed text on, up to the first stop string. It holds back what may be the start of one.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace wick::tasks {

class StopStrings {
 public:
  // None is empty. If they and the text are whole characters, so are the results.
  explicit StopStrings(std::vector<std::string> stops = {}) : stops_(std::move(stops)) {}

  bool has_stopped() const { return has_stopped_; }

  std::string push(std::string_view text) {
    if (has_stopped_) return {};
    held_ += text;
    size_t clear = held_.size();
    for (const std::string& stop : stops_) clear = std::min(clear, held_.find(stop));
    has_stopped_ = clear < held_.size();
    if (!has_stopped_) clear = first_possible_start();
    std::string passed = held_.substr(0, clear);
    held_.erase(0, has_stopped_ ? held_.size() : clear);
    return passed;
  }

  std::string finish() { return std::exchange(held_, {}); }

 private:
  size_t first_possible_start() const {
    size_t at = 0;
    const auto starts = [&](std::string_view stop) { return stop.starts_with(std::string_view(held_).substr(at)); };
    while (at < held_.size() && std::none_of(stops_.begin(), stops_.end(), starts)) ++at;
    return at;
  }

  std::vector<std::string> stops_;
  std::string held_;
  bool has_stopped_ = false;
};

}  // namespace wick::tasks
