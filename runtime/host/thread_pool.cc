#include "runtime/host/thread_pool.h"

#include <cpuinfo.h>
#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

namespace wick {
namespace {

bool may_run_on([[maybe_unused]] const cpuinfo_processor& processor) {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_ISSET(processor.linux_id, &allowed);
#endif
  return true;
}

// An efficiency core finishes its share of a loop so late that the others are better off without it.
bool is_efficiency_core(const cpuinfo_core& core) {
  switch (core.uarch) {
    case cpuinfo_uarch_cortex_a7:
    case cpuinfo_uarch_cortex_a35:
    case cpuinfo_uarch_cortex_a53:
    case cpuinfo_uarch_cortex_a55r0:
    case cpuinfo_uarch_cortex_a55:
    case cpuinfo_uarch_cortex_a510:
    case cpuinfo_uarch_mistral:
    case cpuinfo_uarch_tempest:
    case cpuinfo_uarch_thunder:
    case cpuinfo_uarch_icestorm:
    case cpuinfo_uarch_blizzard:
      return true;
    default:
      return false;
  }
}

// pthreadpool waits for ever for a thread that the system has refused to start, so try them first.
pthreadpool_t start_pool(int threads) {
  if (threads <= 1) return nullptr;
  const auto wait = [](void* gate) -> void* {
    const std::lock_guard lock(*static_cast<std::mutex*>(gate));
    return nullptr;
  };
  std::vector<pthread_t> trials(threads - 1);
  std::mutex gate;
  size_t started = 0;
  gate.lock();
  while (started < trials.size() && pthread_create(&trials[started], nullptr, wait, &gate) == 0) ++started;
  gate.unlock();
  for (size_t i = 0; i < started; ++i) pthread_join(trials[i], nullptr);
  return started == trials.size() ? pthreadpool_create(static_cast<size_t>(threads)) : nullptr;
}

}  // namespace

int performance_core_count() {
  if (!cpuinfo_initialize()) return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
  std::set<const cpuinfo_core*> fast;
  std::set<const cpuinfo_core*> slow;
  for (uint32_t i = 0; i < cpuinfo_get_processors_count(); ++i) {
    const cpuinfo_processor& processor = *cpuinfo_get_processor(i);
    if (may_run_on(processor)) (is_efficiency_core(*processor.core) ? slow : fast).insert(processor.core);
  }
  return std::max(static_cast<int>((fast.empty() ? slow : fast).size()), 1);
}

HostThreadPool::HostThreadPool(int threads)
    : pool_(start_pool(threads)), size_(static_cast<int>(pthreadpool_get_threads_count(pool_))) {}

HostThreadPool::~HostThreadPool() { pthreadpool_destroy(pool_); }

void HostThreadPool::run(Index tasks, FunctionRef<void(Index, int)> task) {
  const auto call = [](void* erased, size_t worker, size_t number) {
    (*static_cast<decltype(task)*>(erased))(static_cast<Index>(number), static_cast<int>(worker));
  };
  pthreadpool_parallelize_1d_with_thread(pool_, call, &task, static_cast<size_t>(tasks), 0);
}

}  // namespace wick
