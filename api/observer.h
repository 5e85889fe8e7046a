// Tells the caller's wick_observer how long each instruction took and what it wrote.
#pragma once

#include <chrono>
#include <vector>

#include "api/description.h"
#include "runtime/host/dataflow.h"
#include "runtime/method.h"
#include "wick/wick.h"

namespace wick::api {

class EventReporter final : public Observer {
 public:
  // Takes all the memory that it will need. `dataflow` is that of the method's plan.
  EventReporter(const Method& method, const Dataflow& dataflow, wick_observer observer, void* user_data);

  void before() override { start_ = Clock::now(); }
  void after(Index instruction, std::string_view name, const Arguments& arguments) override;

 private:
  using Clock = std::chrono::steady_clock;

  const Method& method_;
  wick_observer observer_;
  void* user_data_;
  std::vector<std::vector<int32_t>> written_;  // By instruction.
  std::vector<Description> descriptions_;
  std::vector<wick_value> values_;
  Clock::time_point start_;
};

}  // namespace wick::api
