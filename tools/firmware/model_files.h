// A model's files on the host, opened as firmware would open them.
#pragma once

#include <span>
#include <vector>

#include "api/firmware/model.h"
#include "runtime/host/mapped_file.h"

namespace wick::tools {

inline constexpr uint32_t kFirmwarePointerBytes = 4;

struct ModelFiles {
  // The .pte file, and then any .ptd files.
  Status open(std::span<const char* const> paths, Diagnostic& error);

  std::vector<Mapping> files;
  firmware::Model model;
};

}  // namespace wick::tools
