// An instance's share of the process's threads, for its kernels and for XNNPACK.
#pragma once

#include <pthreadpool.h>

#include "kernels/workers.h"
#include "runtime/host/core_count.h"

namespace wick {

// Any number of threads may use it at once. A loop runs on its caller's thread, and on those that are idle just then.
class HostThreadPool final : public ThreadPool {
 public:
  // At most `threads` work on one loop, the caller's included, and never more than the process has CPUs.
  explicit HostThreadPool(int threads);
  HostThreadPool(const HostThreadPool&) = delete;
  HostThreadPool& operator=(const HostThreadPool&) = delete;
  ~HostThreadPool();

  void run(Index tasks, FunctionRef<void(Index task, int worker)> task) override;
  int size() const override { return size_; }

  pthreadpool_t handle() const { return loops_; }  // Null for one thread.

 private:
  int helpers() const { return static_cast<int>(pthreadpool_get_threads_count(loops_)) - 1; }

  int size_;
  pthreadpool_t loops_ = nullptr;
};

}  // namespace wick
