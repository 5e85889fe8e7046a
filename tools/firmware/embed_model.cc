// Writes a model as a C array, with the size of its arena. Usage: embed_model MODEL NAME HEADER SOURCE
#include <algorithm>
#include <cctype>
#include <cstdio>
#include <fstream>
#include <string>

#include "tools/firmware/model_files.h"

namespace wick::tools {
namespace {

Status find_dtypes(const Program& program, DtypeSet& dtypes, Diagnostic& error) {
  for (Index method = 0; method < program.method_count(); ++method) {
    FilePlan plan;
    WICK_TRY(plan.open(program, method, error));
    for (Index i = 0; i < plan.outline().values; ++i) {
      ValueSpec spec;
      WICK_TRY(plan.value(i, spec, error));
      if (spec.value.is_tensor()) dtypes = dtypes | spec.tensor.layout.dtype;
    }
  }
  return Status::kOk;
}

Status write_header(const ModelFiles& files, const std::string& name, std::ostream& out, Diagnostic& error) {
  uint64_t on_firmware = 0;
  uint64_t on_host = 0;
  DtypeSet dtypes(0);
  WICK_TRY(files.model.measure(kFirmwarePointerBytes, on_firmware, error));
  WICK_TRY(files.model.measure(8, on_host, error));
  WICK_TRY(find_dtypes(files.model.program(), dtypes, error));
  std::string capitals;
  for (const unsigned char letter : name) capitals.push_back(static_cast<char>(std::toupper(letter)));

  out << "/* A .pte file, embedded by Wick. Its dtypes (mask 0x" << std::hex << dtypes.bits << std::dec << "):";
  for (int number = 0; number < 32; ++number) {
    if (const auto dtype = static_cast<ScalarType>(number); dtypes.has(dtype)) out << ' ' << name_of(dtype);
  }
  out << " */\n#pragma once\n\n"
      << "#define " << capitals << "_ARENA_SIZE (sizeof(void*) == 8 ? " << on_host << " : " << on_firmware << ")\n\n"
      << "#ifdef __cplusplus\nextern \"C\"\n#else\nextern\n#endif\n"
      << "const unsigned char " << name << '[' << files.files[0].bytes().size() << "];\n";
  return Status::kOk;
}

void write_source(ConstBytes bytes, const std::string& name, std::ostream& out) {
  out << "/* A .pte file, embedded by Wick. */\n"
      << "_Alignas(" << schema::kFileAlignment << ") const unsigned char " << name << '[' << bytes.size() << "] = {";
  for (size_t i = 0; i < bytes.size(); ++i) out << (i % 24 == 0 ? "\n" : "") << std::to_integer<int>(bytes[i]) << ',';
  out << "\n};\n";
}

Status embed(const char* model, const std::string& name, const char* header_path, const char* source_path,
             Diagnostic& error) {
  const auto is_allowed = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  WICK_REQUIRE(error, !name.empty() && (name[0] < '0' || name[0] > '9') && std::ranges::all_of(name, is_allowed),
               kInvalidInput, "'{}' cannot be the name of a C array", name.c_str());
  ModelFiles files;
  WICK_TRY(files.open({&model, 1}, error));
  std::ofstream header(header_path);
  std::ofstream source(source_path);
  WICK_TRY(write_header(files, name, header, error));
  write_source(files.files[0].bytes(), name, source);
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
