#include "runtime/host/thread_pool.h"

#include <algorithm>

#include "runtime/host/crew.h"

// Every loop of pthreadpool ends up here, through third_party/pthreadpool_port.c.
extern "C" void pthreadpool_port_share(size_t threads, void (*work)(void* loop, size_t worker), void* loop) {
  wick::Crew::of_process().share(static_cast<int>(threads), [&](int worker) { work(loop, worker); });
}

namespace wick {

HostThreadPool::HostThreadPool(int threads) : size_(std::max(threads, 1)) {
  if (size_ == 1) return;
  const int cpus = static_cast<int>(allowed_cpus().size());
  loops_ = pthreadpool_create(std::min(size_, cpus));
  if (helpers() > 0) Crew::of_process().hire(helpers(), cpus - 1);
}

HostThreadPool::~HostThreadPool() {
  if (helpers() > 0) Crew::of_process().dismiss(helpers());
  pthreadpool_destroy(loops_);
}

void HostThreadPool::run(Index tasks, FunctionRef<void(Index, int)> task) {
  const auto call = [](void* erased, size_t worker, size_t number) {
    (*static_cast<decltype(task)*>(erased))(static_cast<Index>(number), static_cast<int>(worker));
  };
  pthreadpool_parallelize_1d_with_thread(loops_, call, &task, static_cast<size_t>(tasks), 0);
}

}  // namespace wick
