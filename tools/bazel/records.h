// Finds the operators that sources declare, and writes the source of a sorted table of them.
#pragma once

#include <map>
#include <string>

namespace wick::tools {

using Records = std::map<std::string, std::string>;  // From operator name to the record's id.

// Adds those of one file, and gives what is wrong with them, if anything.
std::string scan_source(const std::string& path, const std::string& source, Records& records);

// It defines `wick::Registry wick::FUNCTION()`.
std::string table_source(const std::string& function, const Records& records);

}  // namespace wick::tools
