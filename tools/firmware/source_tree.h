// The folder of plain sources that runs some models in firmware, as texts by their paths.
#pragma once

#include <map>
#include <set>
#include <string>

#include "tools/firmware/c_array.h"

namespace wick::tools {

using Texts = std::map<std::string, std::string>;

// `models` are by the names of their arrays. Of the operators, it takes only the files that have `operators`.
Status make_source_tree(const std::map<std::string, CArray>& models, const std::set<std::string>& operators,
                        Texts& tree, Diagnostic& error);

}  // namespace wick::tools
