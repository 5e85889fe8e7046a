#include "tools/firmware/model_files.h"

namespace wick::tools {

Status ModelFiles::open(std::span<const char* const> paths, Diagnostic& error) {
  std::vector<wick_firmware_file> contents;
  for (const char* path : paths) {
    if (const Status status = Mapping::of_path(path, 0, 0, files.emplace_back(), error); status != Status::kOk) {
      error.prefix("{}: ", path);
      return status;
    }
    contents.push_back({files.back().bytes().data(), files.back().bytes().size()});
  }
  WICK_TRY(model.open_data(std::span(contents).subspan(1), error));
  return model.open(contents[0], error);
}

}  // namespace wick::tools
