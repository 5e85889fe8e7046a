// Says in a few lines what takes the room in a model's arena.
#pragma once

#include <ostream>

#include "api/firmware/model.h"

namespace wick::tools {

Status report_arena(const Instance& instance, std::ostream& out, Diagnostic& error);

}  // namespace wick::tools
