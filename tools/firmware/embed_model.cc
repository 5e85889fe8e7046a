// Writes a model as a C array, with the size of its arena. Usage: embed_model MODEL NAME HEADER SOURCE
#include <cstdio>
#include <fstream>

#include "tools/firmware/c_array.h"

namespace wick::tools {
namespace {

Status embed(const char* model, const std::string& name, const char* header_path, const char* source_path,
             Diagnostic& error) {
  ModelFiles files;
  CArray array;
  WICK_TRY(files.open({&model, 1}, error));
  WICK_TRY(write_c_array(files, name, array, error));
  std::ofstream header(header_path);
  std::ofstream source(source_path);
  header << array.header;
  source << array.source;
  WICK_REQUIRE(error, header.flush() && source.flush(), kIoError, "cannot write {} or {}", header_path, source_path);
  return Status::kOk;
}

}  // namespace
}  // namespace wick::tools

int main(int argc, char** argv) {
  char message[WICK_MAX_MESSAGE] = "usage: embed_model MODEL NAME HEADER SOURCE";
  wick::Diagnostic error(message);
  if (argc == 5 && wick::tools::embed(argv[1], argv[2], argv[3], argv[4], error) == wick::Status::kOk) return 0;
  std::fprintf(stderr, "cannot embed the model: %s\n", message);
  return 1;
}
