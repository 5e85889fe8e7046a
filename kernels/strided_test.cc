// Strided walks, and the splitting of work that they rest on.
#include "kernels/strided.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace wick {
namespace {

using Numbers = std::vector<Index>;
using Visits = std::vector<std::pair<Index, Index>>;

class BackwardPool final : public ThreadPool {
 public:
  void run(Index tasks, FunctionRef<void(Index, int)> task) override {
    tasks_run += tasks;
    for (Index i = tasks - 1; i >= 0; --i) task(i, static_cast<int>(i % size()));
  }
  int size() const override { return 3; }

  Index tasks_run = 0;
};

TEST(Workers, RangesCoverEachItemOnce) {
  BackwardPool pool;
  for (const Index items : {0, 1, 2, 5, 24, 25, 1000}) {
    for (const Index cost : {Index{0}, Index{100}, Workers::kMinTaskCost, PTRDIFF_MAX}) {
      Numbers visits(items);
      Workers(&pool).for_ranges(items, cost, [&](Index begin, Index end, int worker) {
        EXPECT_LT(begin, end);
        EXPECT_LT(worker, pool.size());
        for (Index i = begin; i < end; ++i) ++visits.at(i);
      });
      EXPECT_EQ(visits, Numbers(items, 1));
    }
  }
}

TEST(Workers, WakeThePoolOnlyForEnoughWork) {
  BackwardPool pool;
  Workers(&pool).for_ranges(Workers::kMinTaskCost, 1, [](Index, Index, int) {});
  EXPECT_EQ(pool.tasks_run, 0);
  Workers(&pool).for_ranges(7 * Workers::kMinTaskCost, 1, [](Index, Index, int) {});
  EXPECT_EQ(pool.tasks_run, 6);
}

// Mostly dense, so that dimensions merge, with some gaps, reversals and swaps.
Numbers random_strides(const Numbers& sizes, std::mt19937& random) {
  Numbers order(sizes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random() % 2 == 0) std::shuffle(order.begin(), order.end(), random);
  Numbers strides(sizes.size());
  Index stride = 1;
  for (const Index d : order) {
    strides[d] = random() % 8 == 0 ? -stride : stride;
    stride *= sizes[d] + (random() % 8 == 0 ? 1 : 0);
  }
  return strides;
}

Index offset_of(Index position, const Numbers& shape, const Numbers& sizes, const Numbers& strides) {
  Index offset = 0;
  for (size_t back = 1; back <= sizes.size(); ++back) {
    offset += position % shape[shape.size() - back] % sizes[sizes.size() - back] * strides[sizes.size() - back];
    position /= shape[shape.size() - back];
  }
  return offset;
}

TEST(StridedLoop, VisitsWhatNestedLoopsWould) {
  std::mt19937 random(1);
  std::vector<int16_t> memory(1 << 14);
  const int16_t* const middle = memory.data() + memory.size() / 2;
  for (int trial = 0; trial < 500; ++trial) {
    Numbers shape(random() % 6);
    for (Index& size : shape) size = random() % 30 == 0 ? 0 : 1 + random() % 4;
    Numbers broadcast(shape.begin() + random() % (shape.size() + 1), shape.end());
    for (Index& size : broadcast) size = random() % 4 == 0 ? 1 : size;
    const Numbers first = random_strides(shape, random);
    const Numbers second = random_strides(broadcast, random);
    Visits expected(std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies<>()));
    for (Index i = 0; i < std::ssize(expected); ++i) {
      expected[i] = {offset_of(i, shape, shape, first), offset_of(i, shape, broadcast, second)};
    }

    StridedLoop loop(shape);
    loop.add(middle, 2, shape, first.data()).add(middle, 2, broadcast, second.data());
    Visits visits;
    const auto record = [&](const wick::Run& run) {
      for (Index i = 0; i < run.count; ++i) {
        visits.emplace_back(&run.at<int16_t>(0, i) - middle, &run.at<int16_t>(1, i) - middle);
      }
    };
    StridedLoop(loop).run_in_order(record);
    ASSERT_EQ(visits, expected) << "trial " << trial;

    visits.clear();
    BackwardPool pool;
    loop.run(Workers(&pool), Workers::kMinTaskCost, record);
    std::sort(visits.begin(), visits.end());
    std::sort(expected.begin(), expected.end());
    ASSERT_EQ(visits, expected) << "trial " << trial;
  }
}

TEST(StridedLoop, MakesOneRunOfADenseArrayInAnyOrder) {
  const Numbers shape = {2, 3, 1, 4};
  const Numbers strides = {12, 1, 99, 3};
  float memory[24] = {};
  Numbers counts;
  StridedLoop(shape).add(memory, 4, shape, strides.data()).run({}, 1, [&](const wick::Run& run) {
    counts.push_back(run.count);
  });
  EXPECT_EQ(counts, Numbers{24});
}

TEST(CopyRun, MovesElementsOfEachSize) {
  for (const Index size : {1, 2, 4, 8, 16}) {
    for (const Index spacing : {0, 1, 2}) {
      std::vector<std::byte> from(6 * size);
      for (size_t i = 0; i < from.size(); ++i) from[i] = static_cast<std::byte>(i + 1);
      std::vector<std::byte> to(3 * size);
      copy_run({.count = 3, .data = {to.data(), from.data()}, .step = {size, spacing * size}}, size);
      for (Index i = 0; i < 3 * size; ++i) EXPECT_EQ(to[i], from[i / size * spacing * size + i % size]);
    }
  }
}

}  // namespace
}  // namespace wick
