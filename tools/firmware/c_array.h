// A model as the header and the source of a C array, with what an app needs to know of it.
#pragma once

#include <string>

#include "tools/firmware/model_files.h"

namespace wick::tools {

struct CArray {
  std::string header;
  std::string source;
  DtypeSet dtypes{0};
};

Status write_c_array(const ModelFiles& files, const std::string& name, CArray& array, Diagnostic& error);

// Whatever is no ASCII letter or digit becomes an underscore.
std::string identifier_for(std::string_view text);

}  // namespace wick::tools
