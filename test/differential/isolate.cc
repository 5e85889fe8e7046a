#include "test/differential/isolate.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>

namespace wick::differential {
namespace {

constexpr unsigned kSecondsForJob = 300;

// Writes each verdict as its kind, its details and a zero.
[[noreturn]] void work(int first, int count, const std::function<Verdict(int)>& job, FILE* parent) noexcept {
  for (int i = first; i < count; ++i) {
    alarm(kSecondsForJob);
    const Verdict verdict = job(i);
    std::fprintf(parent, "%d%s%c", verdict.kind, verdict.details.c_str(), '\0');
    std::fflush(parent);
  }
  _exit(0);
}

void collect(FILE* child, std::vector<Verdict>& verdicts) {
  char* record = nullptr;
  size_t capacity = 0;
  while (getdelim(&record, &capacity, '\0', child) > 0) {
    verdicts.push_back({static_cast<Verdict::Kind>(record[0] - '0'), record + 1});
  }
  std::free(record);
}

std::string cause_of(int status) {
  if (!WIFSIGNALED(status)) return "exit status " + std::to_string(WEXITSTATUS(status));
  return WTERMSIG(status) == SIGALRM ? "it hangs" : strsignal(WTERMSIG(status));
}

}  // namespace

std::vector<Verdict> isolated(int count, const std::function<Verdict(int)>& job) {
  std::vector<Verdict> verdicts;
  while (std::ssize(verdicts) < count) {
    int ends[2];
    const pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (child == 0) work(static_cast<int>(verdicts.size()), count, job, fdopen(ends[1], "w"));
    close(ends[1]);
    FILE* const from_child = fdopen(ends[0], "r");
    collect(from_child, verdicts);
    std::fclose(from_child);
    int status = 0;
    waitpid(child, &status, 0);
    if (std::ssize(verdicts) < count) verdicts.push_back({Verdict::kCrashes, cause_of(status)});
  }
  return verdicts;
}

}  // namespace wick::differential
