// The committed conformance cases: programs, their inputs and PyTorch's outputs. archive.py packs them.
//
// A case is a folder with model.pte, other files, and case.txt. Each line of that is one of:
//   operator NAME               the program uses this operator
//   data FILE                   a .ptd file that it needs
//   call METHOD                 starts a call; all calls run in order on one instance
//   input FILE                  the call's next input
//   output FILE RTOL ATOL L2    its next output
//   none                        its next output is None
//   refused                     it must fail
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/runner/compare.h"

namespace wick::conformance {

struct Expected {
  std::string file;
  tools::Tolerance tolerance;
};

struct Call {
  std::string method;
  std::vector<std::string> inputs;
  std::vector<std::optional<Expected>> outputs;
  bool refused = false;
};

struct Case {
  std::map<std::string, std::string> files;  // From name to contents.
  std::vector<std::string> operators;
  std::vector<std::string> data_files;
  std::vector<Call> calls;
};

// By name, such as "ops/softmax/f32".
std::map<std::string, Case> read_cases(const std::string& tar_path);

// Those of this folder's archives, read from the test's runfiles on first use.
const std::map<std::string, Case>& all_cases();

}  // namespace wick::conformance
