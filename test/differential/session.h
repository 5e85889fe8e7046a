// Runs a file's `forward` through the C API, which is all that the tester knows of Wick.
#pragma once

#include <string>
#include <vector>

#include "test/differential/array.h"

namespace wick::differential {

struct Outcome {
  std::string refusal;  // Empty if the call succeeded.
  std::vector<Array> outputs;
};

class Session {
 public:
  // `file` must outlive the session. If it does not load, each call is refused.
  Session(const std::string& file, bool reference, int threads);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Outcome run(const std::vector<Array>& inputs);
  void observe(wick_observer observer, void* user_data);
  // Why the method is not optimized, or nothing.
  std::string fallback_reason() const;

 private:
  wick_instance* instance_ = nullptr;
  wick_method* method_ = nullptr;
  wick_error error_;
  bool is_reference_;
  bool is_in_place_ = false;  // The optimizer's calls take turns.
};

}  // namespace wick::differential
