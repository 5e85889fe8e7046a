// A plug-in host unloads Wick, after which no thread and no fork handler may run its code.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "test/api/support.h"

namespace wick::test {
namespace {

#define LOADED(function) reinterpret_cast<decltype(&(function))>(dlsym(library, #function))

void use_two_threads(void* library) {
  const std::string bytes = write_program({negation()});
  const wick_source source = source_of(bytes).raw();
  const wick_options options{.struct_size = sizeof(options), .threads = 2};
  wick_program* program = nullptr;
  wick_instance* instance = nullptr;
  ASSERT_EQ(LOADED(wick_program_load)(&source, nullptr, 0, &program, nullptr), WICK_OK);
  ASSERT_EQ(LOADED(wick_instance_create)(program, &options, &instance, nullptr), WICK_OK);
  LOADED(wick_instance_free)(instance);
  LOADED(wick_program_free)(program);
}

auto thread_count() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

TEST(Unloading, LeavesNothingBehind) {
  const char* path = std::getenv("WICK_LIBRARY");
  const auto threads_before = thread_count();
  void* library = dlopen(path, RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  use_two_threads(library);
  ASSERT_EQ(dlclose(library), 0);
  ASSERT_EQ(dlopen(path, RTLD_NOW | RTLD_NOLOAD), nullptr);

  // The system lists a thread for a moment after it has been joined.
  while (thread_count() > threads_before) std::this_thread::yield();
  const pid_t child = fork();
  if (child == 0) _exit(0);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace wick::test
