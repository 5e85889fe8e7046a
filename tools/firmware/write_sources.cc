// Writes a folder of plain sources that runs some models in firmware.
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "tools/firmware/arena_report.h"
#include "tools/firmware/source_tree.h"

namespace wick::tools {
namespace {

namespace fs = std::filesystem;

// Likely names of files that would be a keyword, or hide a header of the folder's or the C library's.
constexpr std::string_view kTaken =
    " assert auto bool char class complex ctype default double errno features float int limits locale long main math "
    "new "
    "short signal stddef stdint stdio stdlib string switch template time wchar wick Wick wick_config ";

std::string array_name_for(const fs::path& model) {
  const std::string name = identifier_for(model.stem().string());
  const bool is_free = !name.empty() && std::isdigit(name[0]) == 0 && kTaken.find(' ' + name + ' ') == kTaken.npos;
  return is_free ? name : "model_" + name;
}

struct Models {
  Status add(const char* path, Diagnostic& error) {
    const std::string name = array_name_for(path);
    WICK_REQUIRE(error, !arrays.contains(name), kInvalidInput, "two models would have the name {}", name.c_str());
    ModelFiles files;
    uint64_t arena_size = 0;
    WICK_TRY(files.open({&path, 1}, error));
    if (const Status status = files.model.measure(kFirmwarePointerBytes, arena_size, error); status != Status::kOk) {
      error.prefix("{}: ", path);
      return status;
    }
    WICK_TRY(write_c_array(files, name, arrays[name], error));
    for (Index method = 0; method < files.model.program().method_count(); ++method) {
      FilePlan plan;
      WICK_TRY(plan.open(files.model.program(), method, error));
      for (Index i = 0; i < plan.outline().operators; ++i) {
        operators.emplace(plan.operator_at(i, files.model.instance().operators())->name);
      }
    }
    report << name << ".h: " << files.files[0].bytes().size() << " bytes of flash, and an arena of " << arena_size
           << '\n';
    return report_arena(files.model.instance(), report, error);
  }

  std::map<std::string, CArray> arrays;
  std::set<std::string> operators;
  std::ostringstream report;
};

Status write_files(const Texts& tree, const fs::path& folder, Diagnostic& error) {
  for (const auto& [name, text] : tree) {
    std::error_code fault;
    fs::create_directories((folder / name).parent_path(), fault);
    WICK_REQUIRE(error, !fault, kIoError, "{}", fault.message().c_str());
    std::ofstream file(folder / name, std::ios::binary);
    WICK_REQUIRE(error, (file << text).flush(), kIoError, "cannot write {}", name.c_str());
  }
  return Status::kOk;
}

// The folder takes its name only when it is complete. It may exist if it is empty.
Status write_folder(const Texts& tree, const fs::path& given, Diagnostic& error) {
  std::error_code fault;
  const fs::path folder = (fs::weakly_canonical(fs::absolute(given, fault), fault) / "").parent_path();
  WICK_REQUIRE(error, !fs::exists(folder, fault) || (fs::is_directory(folder, fault) && fs::is_empty(folder, fault)),
               kInvalidInput, "{} exists already", given.c_str());
  const fs::path draft = folder.string() + '.' + std::to_string(getpid()) + ".draft";
  Status status = write_files(tree, draft, error);
  if (status == Status::kOk) fs::rename(draft, folder, fault);
  if (status == Status::kOk && fault) status = WICK_FAIL(error, kIoError, "{}", fault.message().c_str());
  if (status != Status::kOk) error.prefix("{}: ", given.c_str());
  fs::remove_all(draft, fault);
  return status;
}

Status write_sources(std::span<char*> paths, const fs::path& folder, Diagnostic& error) {
  WICK_REQUIRE(error, folder.extension() != ".pte", kInvalidInput, "the last argument must be the folder, not a model");
  Models models;
  Texts tree;
  for (const char* path : paths) WICK_TRY(models.add(path, error));
  WICK_TRY(make_source_tree(models.arrays, models.operators, tree, error));
  WICK_TRY(write_folder(tree, folder, error));
  std::cout << models.report.str() << "Wrote " << folder.string()
            << ": a CMake target wick, a Zephyr module, and an Arduino and PlatformIO library.\n";
  return Status::kOk;
}

}  // namespace
}  // namespace wick::tools

int main(int argc, char** argv) {
  if (argc < 3 || argv[1][0] == '-' || argv[argc - 1][0] == '\0') {
    std::cerr << "Usage: wick_firmware_sources MODEL.pte... FOLDER\n"
                 "Writes the models, Wick's core and the models' operators to a new FOLDER, as plain sources.\n";
    return 2;
  }
  // `bazel run` starts a program in its runfiles.
  if (const char* directory = std::getenv("BUILD_WORKING_DIRECTORY")) std::filesystem::current_path(directory);
  char message[WICK_MAX_MESSAGE];
  wick::Diagnostic error(message);
  if (wick::tools::write_sources({argv + 1, argv + argc - 1}, argv[argc - 1], error) == wick::Status::kOk) return 0;
  std::cerr << message << '\n';
  return 1;
}
