// Writes a graph as ExecuTorch's exporter would.
#pragma once

#include <string>
#include <vector>

#include "test/differential/graph.h"

namespace wick::differential {

// The bytes of a .pte file. Throws Unfit if a value is used outside its branch or loop, or if nothing gives a size.
std::string write_file(const Graph& graph);

// A file that makes only the call of `node`, at the sizes of one of the calls, and on memory that nothing has written.
std::string write_lone_call(const std::vector<Value>& values, const Node& node, int call);

}  // namespace wick::differential
