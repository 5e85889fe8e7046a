#include "test/conformance/cases.h"

#include <sstream>

#include "tools/runner/errors.h"
#include "tools/runner/files.h"

namespace wick::conformance {
namespace {

// Reads ustar: each file is a header block and then its contents, padded to whole blocks.
void unpack(const std::string& tar, std::map<std::string, Case>& cases) {
  constexpr size_t kBlock = 512;
  for (size_t at = 0; at + kBlock <= tar.size(); at += kBlock) {
    if (tar[at] == '\0') continue;  // Empty blocks end an archive, but another may follow.
    const auto field = [&](size_t offset, size_t width) {
      const std::string text = tar.substr(at + offset, width);
      return text.substr(0, text.find('\0'));
    };
    const std::string prefix = field(345, 155);
    const std::string path = prefix + (prefix.empty() ? "" : "/") + field(0, 100);
    const size_t size = std::stoul(field(124, 12), nullptr, 8);
    const size_t slash = path.rfind('/');
    cases[path.substr(0, slash)].files[path.substr(slash + 1)] = tar.substr(at + kBlock, size);
    at += (size + kBlock - 1) / kBlock * kBlock;
  }
}

void read_description(Case& into) {
  std::istringstream words(into.files.at("case.txt"));
  for (std::string key; words >> key;) {
    if (key == "operator") {
      words >> into.operators.emplace_back();
    } else if (key == "data") {
      words >> into.data_files.emplace_back();
    } else if (key == "call") {
      words >> into.calls.emplace_back().method;
    } else if (key == "input") {
      words >> into.calls.back().inputs.emplace_back();
    } else if (key == "output") {
      Expected output;
      words >> output.file >> output.tolerance.rtol >> output.tolerance.atol >> output.tolerance.l2;
      into.calls.back().outputs.emplace_back(output);
    } else if (key == "none") {
      into.calls.back().outputs.emplace_back();
    } else if (key == "refused") {
      into.calls.back().refused = true;
    } else {
      break;
    }
    if (!words) throw tools::Refusal("case.txt has a bad value after " + key);
  }
  if (!words.eof() || into.calls.empty()) throw tools::Refusal("case.txt has an unknown line, or no call");
}

}  // namespace

std::map<std::string, Case> read_cases(const std::string& tar_path) {
  std::map<std::string, Case> cases;
  unpack(tools::read_file(tar_path), cases);
  for (auto& named : cases) tools::at(named.first, [&] { read_description(named.second); });
  return cases;
}

const std::map<std::string, Case>& all_cases() {
  static const std::map<std::string, Case> cases = read_cases("test/conformance/cases.tar");
  return cases;
}

}  // namespace wick::conformance
