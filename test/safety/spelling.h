// How bytes spell an operator's arguments. Nearly everything takes one byte, so that one change alters one thing.
//
//   optional   0 for None; else 1 and the value
//   int        itself, as a signed byte; the lowest ones stand for kLargeIntegers
//   float      an index into kRealNumbers
//   Scalar     a Kind, and then a byte as above
//   str, list  the length, and the items
//   Tensor     TensorFlags, a dtype, the rank, a size and a place in the dim order for each dimension, and
//              kPatternLength numbers that repeat as its elements
#pragma once

#include <cstdint>
#include <limits>

namespace wick::fuzz {

enum TensorFlags : uint8_t {
  kDynamic = 1,
  kRoomy = 2,       // Its bounds are well above its sizes.
  kLongAxis = 4,    // Its last size is 8 times as large.
  kRepeated = 64,   // It is the same tensor as an earlier argument.
  kOverlaid = 128,  // It starts at the address of an earlier argument.
};

inline constexpr int kPatternLength = 3;
inline constexpr int kMostElements = 1 << 13;
inline constexpr int kMostItems = 19;

inline constexpr int64_t kLargeIntegers[] = {INT64_MIN,
                                             INT64_MIN + 1,
                                             INT64_MAX,
                                             INT64_MAX - 1,
                                             int64_t{1} << 62,
                                             -(int64_t{1} << 62),
                                             int64_t{1} << 32,
                                             int64_t{1} << 31,
                                             INT32_MAX,
                                             INT32_MIN,
                                             1 << 24,
                                             1 << 16,
                                             4096,
                                             255,
                                             -1000,
                                             -128};

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kRealNumbers[] = {0,      1,    2,     0.5,       -1,         3,     0.1,  1e-5,
                                          1.5,    -0.5, 10,    100,       -0.0,       1e-42, 1e10, -1e10,
                                          1e-300, 3e38, 1e300, kInfinity, -kInfinity, kNan,  0.25, -7};

}  // namespace wick::fuzz
