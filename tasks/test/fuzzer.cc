// Usage: fuzzer TARGET ARGUMENT..., where the arguments are libFuzzer's own. See targets.h.
#include <cstdint>

#include "tasks/test/targets.h"

extern "C" int LLVMFuzzerRunDriver(int* count, char*** words, int (*run)(const uint8_t* data, size_t size));

int main(int count, char** words) {
  if (count < 2) return 2;
  static const std::string_view target = words[1];
  words[1] = words[0];
  ++words, --count;
  return LLVMFuzzerRunDriver(&count, &words, [](const uint8_t* data, size_t size) {
    wick::tasks::try_input(target, {reinterpret_cast<const char*>(data), size});
    return 0;
  });
}
