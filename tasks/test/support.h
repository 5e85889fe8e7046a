// What the tests of the tasks library share.
#pragma once

#include <gtest/gtest.h>

#include <fstream>
#include <iterator>
#include <string>

#include "tasks/base/failure.h"
#include "tasks/base/json.h"

namespace wick::tasks {

// By its path within tasks/test.
inline std::string test_file(const std::string& path) {
  std::ifstream file("tasks/test/" + path, std::ios::binary);
  EXPECT_TRUE(file) << path;
  return {std::istreambuf_iterator<char>(file), {}};
}

inline wick_source source_of(const std::string& bytes) {
  return {.struct_size = sizeof(wick_source), .data = bytes.data(), .size = bytes.size()};
}

// What transformers made of a sample.
inline Json expected(std::string_view model) {
  static const JsonDocument document(test_file("samples/expected.json"));
  return document.root()[model];
}

inline std::string repeated(const std::string& text, size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

template <class Body>
testing::AssertionResult fails(wick_status status, std::string_view words, const Body& body) {
  try {
    body();
  } catch (const Failure& failure) {
    const bool fits = failure.status == status && std::string_view(failure.what()).find(words) != std::string::npos;
    return testing::AssertionResult(fits) << "status " << failure.status << ": " << failure.what();
  }
  return testing::AssertionFailure() << "nothing failed";
}

}  // namespace wick::tasks
