#include "tools/firmware/model_files.h"

#include "schema/bundle.h"

namespace wick::tools {

namespace {

// Firmware cannot open a bundle, so it gets only the program.
Status map_file(const char* path, Mapping& mapping, Diagnostic& error) {
  WICK_TRY(Mapping::of_path(path, 0, 0, mapping, error));
  ConstBytes bytes = mapping.bytes();
  WICK_TRY(report(schema::unbundle(bytes), ".bpte", bytes.size(), 0, error));
  return bytes.data() == mapping.bytes().data() ? Status::kOk : Mapping::of_copy(bytes, mapping, error);
}

}  // namespace

Status ModelFiles::open(std::span<const char* const> paths, Diagnostic& error) {
  std::vector<wick_firmware_file> contents;
  for (const char* path : paths) {
    if (const Status status = map_file(path, files.emplace_back(), error); status != Status::kOk) {
      error.prefix("{}: ", path);
      return status;
    }
    contents.push_back({files.back().bytes().data(), files.back().bytes().size()});
  }
  WICK_TRY(model.open_data(std::span(contents).subspan(1), error));
  return model.open(contents[0], error);
}

}  // namespace wick::tools
