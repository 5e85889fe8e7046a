#include "schema/nesting.h"

#include <algorithm>

#include "schema/nesting_generated.h"

namespace wick::schema {

const char* input_nesting(std::span<const std::byte> file, uint32_t method) {
  const auto* view = reinterpret_cast<const NestedMethod*>(GetProgram(file.data())->methods()->Get(method));
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(file.data()),
                                 std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!view->Verify(verifier) || view->nesting() == nullptr) return nullptr;
  const std::string_view text = text_of(view->nesting()->inputs());
  return text.empty() ? nullptr : text.data();
}

}  // namespace wick::schema
