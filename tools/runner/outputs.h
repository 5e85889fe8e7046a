// Prints a call's outputs, and writes them to files.
#pragma once

#include <string>
#include <vector>

#include "tools/runner/options.h"
#include "wick/module.h"

namespace wick::tools {

void print_outputs(const std::vector<Output>& outputs, Printing mode);

// Writes BASE-0.EXT, BASE-1.EXT and so on; None keeps its index but has no file. `descriptions` give the memory order
// of raw files. When some outputs are audio, kWav writes the others as .npy.
void write_outputs(const std::vector<Output>& outputs, const std::vector<Output>& descriptions, const std::string& base,
                   OutputFormat format, uint32_t sample_rate);

}  // namespace wick::tools
