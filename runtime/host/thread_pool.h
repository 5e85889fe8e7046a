// The one pool of threads that an instance's kernels and XNNPACK share.
#pragma once

#include <pthreadpool.h>

#include "kernels/workers.h"

namespace wick {

// How many performance cores this process may run on. At least 1.
int performance_core_count();

class HostThreadPool final : public ThreadPool {
 public:
  // With one thread, or if the system refuses to start more, everything runs on the caller's.
  explicit HostThreadPool(int threads);
  HostThreadPool(const HostThreadPool&) = delete;
  HostThreadPool& operator=(const HostThreadPool&) = delete;
  ~HostThreadPool();

  void run(Index tasks, FunctionRef<void(Index task, int worker)> task) override;
  int size() const override { return size_; }

  pthreadpool_t handle() const { return pool_; }  // Null for one thread.

 private:
  pthreadpool_t pool_;
  int size_;
};

}  // namespace wick
