#include "schema/nesting.h"

#include <algorithm>

#include "schema/nesting_generated.h"

namespace wick::schema {

NestingTexts nesting_of(std::span<const std::byte> file, uint32_t method) {
  const auto* view = reinterpret_cast<const NestedMethod*>(GetProgram(file.data())->methods()->Get(method));
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(file.data()),
                                 std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!view->Verify(verifier) || view->nesting() == nullptr) return {};
  const auto or_null = [](std::string_view text) { return text.empty() ? nullptr : text.data(); };
  return {or_null(text_of(view->nesting()->inputs())), or_null(text_of(view->nesting()->outputs()))};
}

}  // namespace wick::schema
