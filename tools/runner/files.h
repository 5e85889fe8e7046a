// Reading whole files, and writing them so that a failure leaves nothing half done.
#pragma once

#include <string>
#include <vector>

namespace wick::tools {

struct File {
  std::string path;
  std::string contents;
};

// Pipes work too.
std::string read_file(const std::string& path);

// Writes every file beside its place, and only then moves them in.
void write_all_or_none(const std::vector<File>& files);

// `bazel run` starts a program in its runfiles. This goes back to where the user typed the command.
void enter_users_directory();

}  // namespace wick::tools
