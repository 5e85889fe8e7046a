#include "runtime/host/weight_memory.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace wick {
namespace {

TEST(WeightMemory, BlocksKeepTheirBytesWhileOthersComeAndGo) {
  struct Block {
    std::shared_ptr<std::byte> bytes;
    size_t size = 0;
    std::byte mark{};
  };
  std::mt19937 random(1);
  std::vector<Block> blocks(24);
  for (int turn = 1; turn < 250; ++turn) {
    Block& block = blocks[random() % blocks.size()];
    ASSERT_EQ(std::count(block.bytes.get(), block.bytes.get() + block.size, block.mark), block.size);
    block.size = turn == 100 ? 40 << 20 : random() % (size_t{4} << (10 + random() % 12));
    block.bytes = allocate_weights(block.size);
    ASSERT_EQ(reinterpret_cast<uintptr_t>(block.bytes.get()) % 64, 0U);
    block.mark = static_cast<std::byte>(turn);
    std::fill_n(block.bytes.get(), block.size, block.mark);
  }
}

TEST(WeightMemory, ANewBlockTakesThePlaceOfAFreedOne) {
  std::shared_ptr<std::byte> first = allocate_weights(100'000);
  const std::shared_ptr<std::byte> second = allocate_weights(100'000);
  const std::byte* place = first.get();
  first = nullptr;
  EXPECT_EQ(allocate_weights(90'000).get(), place);
}

TEST(WeightMemory, GivesNullForMoreThanThereIs) {
  EXPECT_EQ(allocate_weights(SIZE_MAX), nullptr);
  EXPECT_EQ(allocate_weights(SIZE_MAX / 2), nullptr);
}

}  // namespace
}  // namespace wick
