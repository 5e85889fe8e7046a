// How kernels split work between threads, without knowing about an operating system.
#pragma once

#include "kernels/function_ref.h"
#include "kernels/index.h"

namespace wick {

class ThreadPool {
 public:
  // Calls `task` once for each number below `tasks` and returns when all are done. Tasks must not call run().
  virtual void run(Index tasks, FunctionRef<void(Index task, int worker)> task) = 0;
  virtual int size() const = 0;

 protected:
  ~ThreadPool() = default;
};

// The threads that one call may use. Pass it by value. Without a pool, all work runs on the calling thread.
class Workers {
 public:
  // Below about this many simple operations, waking another thread costs more than it saves.
  static constexpr Index kMinTaskCost = 32768;

  constexpr Workers() = default;
  constexpr explicit Workers(ThreadPool* pool) : pool_(pool) {}

  // Every `worker` number is below this, and no two threads have the same one at once.
  int count() const { return pool_ != nullptr ? pool_->size() : 1; }

  // Calls `body` on ranges that together cover [0, items). `item_cost` is the rough number of operations in an item.
  void for_ranges(Index items, Index item_cost, FunctionRef<void(Index begin, Index end, int worker)> body) const;

 private:
  ThreadPool* pool_ = nullptr;
};

}  // namespace wick
