// Firmware is optimized for size, but these loops are a sixth shorter when optimized for speed, for about 2 KB. A
// pragma says so in every build system, also in those that give a library no flags of its own. Include this first.
#pragma once

#if defined(__OPTIMIZE_SIZE__) && !defined(__clang__)
// Early scheduling spills registers, and the loops that copy a few bytes must not become calls.
#pragma GCC optimize("O2", "no-schedule-insns", "no-tree-loop-distribute-patterns")
#endif
