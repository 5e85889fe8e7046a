// Prints the size of the arena that a model needs on a microcontroller.
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "tools/firmware/model_files.h"

int main(int argc, char** argv) {
  using namespace wick;
  if (argc < 2 || argv[1][0] == '-') {
    std::fputs(
        "Usage: wick_arena_size MODEL.pte [DATA.ptd...]\n"
        "Prints the exact size in bytes of the arena that wick_firmware_load needs on a 32-bit target.\n",
        stderr);
    return 2;
  }
  // `bazel run` starts a program in its runfiles.
  if (const char* directory = std::getenv("BUILD_WORKING_DIRECTORY")) std::filesystem::current_path(directory);
  char message[WICK_MAX_MESSAGE];
  Diagnostic error(message);
  tools::ModelFiles files;
  uint64_t size = 0;
  if (files.open({argv + 1, argv + argc}, error) != Status::kOk ||
      files.model.measure(tools::kFirmwarePointerBytes, size, error) != Status::kOk) {
    std::fprintf(stderr, "wick_arena_size: %s\n", message);
    return 1;
  }
  std::printf("%llu\n", static_cast<unsigned long long>(size));
  return 0;
}
