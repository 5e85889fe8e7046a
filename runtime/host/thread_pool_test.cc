#include "runtime/host/thread_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <thread>
#include <vector>

namespace wick {
namespace {

// Through the kind of loop that XNNPACK's matrix products use.
void expect_each_cell_once(const HostThreadPool& pool, size_t rows) {
  constexpr size_t kColumns = 37;
  const auto mark = [](void* cells, size_t row, size_t column, size_t height, size_t width) {
    for (size_t i = 0; i < height * width; ++i) {
      ++static_cast<int*>(cells)[(row + i / width) * kColumns + column + i % width];
    }
  };
  std::vector<int> cells(rows * kColumns);
  pthreadpool_parallelize_2d_tile_2d(pool.handle(), mark, cells.data(), rows, kColumns, 3, 8, 0);
  EXPECT_EQ(cells, std::vector<int>(cells.size(), 1));
}

void expect_each_task_once(HostThreadPool& pool, Index tasks) {
  std::vector<int> calls(tasks);
  std::vector<std::thread::id> threads(pool.size());
  pool.run(tasks, [&](Index task, int worker) {
    ++calls.at(task);
    ASSERT_LT(worker, pool.size());
    if (threads[worker] == std::thread::id()) threads[worker] = std::this_thread::get_id();
    EXPECT_EQ(threads[worker], std::this_thread::get_id());
  });
  EXPECT_EQ(calls, std::vector<int>(tasks, 1));
}

TEST(HostThreadPool, DoesEverythingOnceUnderItsOwnCap) {
  const HostThreadPool larger(64);
  for (const int threads : {1, 2, 3, 1000}) {
    HostThreadPool pool(threads);
    EXPECT_EQ(pool.size(), threads);
    EXPECT_EQ(pthreadpool_get_threads_count(pool.handle()), std::min<size_t>(threads, allowed_cpus().size()));
    for (const Index count : {0, 1, 2, 3, 7, 100, 1001}) {
      expect_each_task_once(pool, count);
      expect_each_cell_once(pool, count);
    }
  }
}

TEST(HostThreadPool, ALoopDoesNotWaitForAnother) {
  HostThreadPool pool(std::ssize(allowed_cpus()));
  std::atomic<int> arrived = 0;
  std::atomic<bool> is_over = false;
  std::thread other([&] {
    pool.run(pool.size(), [&](Index /*task*/, int /*worker*/) {
      for (++arrived; !is_over;) std::this_thread::yield();
    });
  });
  while (arrived < pool.size()) std::this_thread::yield();
  pool.run(100, [caller = std::this_thread::get_id()](Index /*task*/, int /*worker*/) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
  });
  expect_each_task_once(pool, 100);
  expect_each_cell_once(pool, 100);
  is_over = true;
  other.join();
}

TEST(HostThreadPool, ServesSeveralCallersAtOnce) {
  HostThreadPool pool(2);
  std::vector<std::thread> callers(3);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int count = 0; count < 200; ++count) {
        expect_each_task_once(pool, count);
        expect_each_cell_once(pool, count);
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
}

TEST(HostThreadPool, FlushesDenormalsOnEveryThreadButOnlyInALoopThatAsks) {
  struct Census {
    size_t threads;
    std::atomic<size_t> arrived = 0;
    std::atomic<size_t> flushing = 0;
  };
  const auto count = [](void* erased, size_t /*task*/) {
    Census& census = *static_cast<Census*>(erased);
    const volatile float least_normal = std::numeric_limits<float>::min();
    if (least_normal / 2 == 0) ++census.flushing;
    for (++census.arrived; census.arrived < census.threads;) std::this_thread::yield();
  };
  const HostThreadPool pool(2);
  for (const bool asks : {true, false}) {
    Census census{pthreadpool_get_threads_count(pool.handle())};
    pthreadpool_parallelize_1d(pool.handle(), count, &census, census.threads,
                               asks ? PTHREADPOOL_FLAG_DISABLE_DENORMALS : 0);
    EXPECT_EQ(census.flushing, asks ? census.threads : 0);
  }
}

}  // namespace
}  // namespace wick
