// The portable operators, and the table of them that docs/operators.md ends with.
#pragma once

#include <string>

#include "runtime/operator.h"

namespace wick {

Registry portable_operators();  // Written by wick_registry.

namespace conformance {

// Markdown, from the heading "## The operators" on.
std::string operator_table();

}  // namespace conformance
}  // namespace wick
