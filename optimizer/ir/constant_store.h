// The constants that the optimizer makes and an instance's methods share.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>

namespace wick::optimizer {

// An instance's packed weights, by the place of their source in the file and by how they were packed. An entry lives as
// long as some method uses it.
using ConstantStore = std::map<std::pair<const void*, std::string>, std::weak_ptr<const void>>;

}  // namespace wick::optimizer
