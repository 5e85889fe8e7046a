// All fuzz targets in one libFuzzer program, which must run in its runfiles. See docs/testing.md.
//
//   fuzzer                           lists the targets
//   fuzzer TARGET seeds FOLDER       writes the target's seeds there
//   fuzzer TARGET ARGUMENT...        libFuzzer's own command line
#include <cstdint>
#include <cstdio>
#include <string>

#include "test/safety/damage.h"
#include "test/safety/targets.h"
#include "tools/runner/files.h"

extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*run)(const uint8_t* data, size_t size));
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace {

const wick::fuzz::Target* chosen = nullptr;

int run_one(const uint8_t* data, size_t size) {
  chosen->run({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace

extern "C" __attribute__((visibility("default"))) size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                                                                 size_t capacity, unsigned seed) {
  if (seed % 4 == 0) return LLVMFuzzerMutate(data, size, capacity);
  wick::fuzz::damage(*chosen, {reinterpret_cast<char*>(data), size}, seed);
  return size;
}

int main(int argc, char** argv) {
  for (const wick::fuzz::Target& target : wick::fuzz::all_targets()) {
    if (argc == 1) std::puts(std::string(target.name).c_str());
    if (argc > 1 && target.name == argv[1]) chosen = &target;
  }
  if (argc == 1) return 0;
  if (chosen == nullptr) {
    std::fprintf(stderr, "there is no target '%s'\n", argv[1]);
    return 2;
  }
  if (argc == 4 && std::string_view(argv[2]) == "seeds") {
    size_t number = 0;
    for (const std::string& seed : chosen->seeds()) {
      wick::tools::write_all_or_none({{argv[3] + ("/seed-" + std::to_string(number++)), seed}});
    }
    return 0;
  }
  argv[1] = argv[0];
  ++argv, --argc;
  return LLVMFuzzerRunDriver(&argc, &argv, run_one);
}
