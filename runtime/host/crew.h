// Threads that help whichever caller has a loop to share. A process needs only one crew.
#pragma once

#include <atomic>
#include <mutex>

#include "kernels/function_ref.h"

namespace wick {

// Any thread may call any function. Threads exist only while something is hired, so that a library whose instances
// are all freed may be unloaded.
class Crew {
 public:
  // Survives fork(), and is never destroyed, so that calls may still be running at exit.
  static Crew& of_process();

  Crew() = default;
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  // Starts threads until there are as many as all users have hired, but no more than `limit` or than the system allows.
  void hire(int helpers, int limit);
  // Undoes a hire(). The last one ends the threads.
  void dismiss(int helpers);

  // Calls work(0), and meanwhile offers the other numbers below `workers` to idle helpers. An offer lapses when work(0)
  // returns, so that must leave nothing undone, and nobody waits for a helper that is busy, asleep or without a core.
  // Returns when every call has. Only for use between a hire() and its dismiss().
  void share(int workers, FunctionRef<void(int worker)> work);

 private:
  class Helper;

  void start_helpers();
  void forget_helpers();

  std::atomic<Helper*> first_ = nullptr;  // A list that share() walks without the lock. While hired, it only grows.
  std::atomic<bool> was_forked_ = false;

  std::mutex staffing_;  // Guards the counts, and changes to the list.
  int hired_ = 0;
  int wanted_ = 0;
};

}  // namespace wick
