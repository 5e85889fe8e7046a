#include "tools/runner/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "tools/runner/errors.h"

namespace wick::tools {
namespace {

struct Close {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using Stream = std::unique_ptr<std::FILE, Close>;

[[noreturn]] void fail(const char* action, const std::string& path, int cause = errno) {
  throw Refusal(std::string("cannot ") + action + " " + path + ": " + std::strerror(cause));
}

// A file under a temporary name, which is removed unless it is published.
class Draft {
 public:
  explicit Draft(const std::string& path) : path_(path) {
    struct stat existing {};
    const bool exists = stat(path.c_str(), &existing) == 0;
    if (exists && S_ISDIR(existing.st_mode)) fail("write", path, EISDIR);
    // A device or a pipe, such as /dev/stdout, must be written to and not replaced.
    if (!exists || S_ISREG(existing.st_mode)) temporary_ = path + ".partial" + std::to_string(getpid());
  }
  Draft(const Draft&) = delete;
  ~Draft() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  void write(const std::string& contents) const {
    Stream stream(std::fopen((temporary_.empty() ? path_ : temporary_).c_str(), "wb"));
    if (!stream || std::fwrite(contents.data(), 1, contents.size(), stream.get()) != contents.size() ||
        std::fclose(stream.release()) != 0) {
      fail("write", path_);
    }
  }

  void publish() {
    if (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0) fail("write", path_);
    temporary_.clear();
  }

 private:
  std::string path_;
  std::string temporary_;
};

}  // namespace

std::string read_file(const std::string& path) {
  const Stream stream(std::fopen(path.c_str(), "rb"));
  if (!stream) fail("read", path);
  std::string contents;
  char block[1 << 16];
  while (const size_t count = std::fread(block, 1, sizeof(block), stream.get())) contents.append(block, count);
  if (std::ferror(stream.get()) != 0) fail("read", path);
  return contents;
}

void write_all_or_none(const std::vector<File>& files) {
  std::vector<std::unique_ptr<Draft>> drafts;
  drafts.reserve(files.size());
  for (const File& file : files) drafts.emplace_back(std::make_unique<Draft>(file.path))->write(file.contents);
  for (const auto& draft : drafts) draft->publish();
}

void enter_users_directory() {
  const char* directory = std::getenv("BUILD_WORKING_DIRECTORY");
  char current[PATH_MAX];
  // A program that `bazel run` started passes the variable on to its children, wherever it starts them.
  const bool in_runfiles = getcwd(current, sizeof(current)) != nullptr && std::strstr(current, ".runfiles/") != nullptr;
  if (directory != nullptr && in_runfiles && chdir(directory) != 0) fail("enter", directory);
}

}  // namespace wick::tools
