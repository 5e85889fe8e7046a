#include "tools/firmware/source_tree.h"

#include <sstream>

#include "tools/bazel/records.h"

namespace wick::tools {
namespace {

constexpr std::string_view kTemplates = "tools/firmware/plain_sources/";
constexpr std::string_view kConfigured = "#include \"wick_config.h\"\n";

struct StoredFile {
  const char* path;
  const char* text;
};

constexpr StoredFile kStored[] = {
#include "tools/firmware/stored_sources.inc"
};

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

std::string filled(std::string text, const Texts& blanks) {
  for (const auto& [blank, value] : blanks) {
    for (size_t at = text.find(blank); at != std::string::npos; at = text.find(blank, at + value.size())) {
      text.replace(at, blank.size(), value);
    }
  }
  return text;
}

class Gatherer {
 public:
  explicit Gatherer(Texts& tree) : tree_(tree) {
    for (const StoredFile& file : kStored) stored_[file.path] = file.text;
    stored_.insert({"wick/firmware.h", stored_["api/firmware/wick/firmware.h"]});
    for (const auto& [path, text] : stored_) {
      if (path.ends_with(".cc")) scan_source(path, text, declared_[path]);
    }
  }

  const Texts& stored() const { return stored_; }

  // Copies a file, and all that it needs.
  void take(const std::string& path) {
    const auto found = stored_.find(path);
    if (found == stored_.end() || tree_.contains("src/" + path)) return;
    tree_["src/" + path] = std::string(path.ends_with(".cc") ? kConfigured : "") + found->second;
    std::istringstream lines(found->second);
    for (std::string line; std::getline(lines, line);) {
      constexpr std::string_view kInclude = "#include \"";
      if (line.starts_with(kInclude))
        take(line.substr(kInclude.size(), line.find('"', kInclude.size()) - kInclude.size()));
    }
    if (path.ends_with(".h")) take_definitions(path);
  }

  // Gives the records of those that it has found.
  Records take_operators(const std::set<std::string>& names) {
    Records linked;
    for (const auto& [path, records] : declared_) {
      for (const auto& record : records) {
        if (!names.contains(record.first)) continue;
        linked.insert(record);
        take(path);
      }
    }
    return linked;
  }

 private:
  // The source of the header's name, or else those beside it that declare no operators.
  void take_definitions(const std::string& header) {
    const std::string own = header.substr(0, header.size() - 1) + "cc";
    for (const auto& [path, records] : declared_) {
      if (stored_.contains(own) ? path == own : records.empty() && folder_of(path) == folder_of(header)) take(path);
    }
  }

  Texts& tree_;
  Texts stored_;
  std::map<std::string, Records> declared_;  // By source file.
};

}  // namespace

Status make_source_tree(const std::map<std::string, CArray>& models, const std::set<std::string>& operators,
                        Texts& tree, Diagnostic& error) {
  Gatherer gatherer(tree);
  gatherer.take("api/firmware/firmware.cc");
  const Records linked = gatherer.take_operators(operators);
  for (const std::string& name : operators) {
    WICK_REQUIRE(error, linked.contains(name), kUnsupported, "no source declares {}", name.c_str());
  }
  tree["src/linked_operators.cc"] = std::string(kConfigured) + table_source("linked_operators", linked);
  tree["LICENSE"] = gatherer.stored().at("LICENSE");

  // Arduino looks only in src. Other builds get a folder with nothing but the public headers.
  for (const std::string header : {"wick/firmware.h", "wick/wick.h"}) tree["include/" + header] = tree["src/" + header];
  Texts blanks{{"@VERSION@", WICK_VERSION}};
  DtypeSet dtypes(0);
  for (const auto& [name, array] : models) {
    tree["include/" + name + ".h"] = tree["src/" + name + ".h"] = array.header;
    tree["src/" + name + ".c"] = array.source;
    dtypes = dtypes | array.dtypes;
    blanks["@NAMES@"] += (name == models.begin()->first ? "" : ", ") + name;
    blanks["@INCLUDES@"] += "\n#include \"" + name + ".h\"";
  }
  std::ostringstream mask;
  mask << "0x" << std::hex << dtypes.bits;
  blanks["@MASK@"] = mask.str();
  for (const auto& [path, text] : gatherer.stored()) {
    if (!path.starts_with(kTemplates)) continue;
    const std::string name = path.substr(kTemplates.size());
    tree[name.substr(0, name.rfind(".in"))] = filled(text, blanks);
  }
  return Status::kOk;
}

}  // namespace wick::tools
