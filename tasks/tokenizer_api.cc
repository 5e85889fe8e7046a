// The C functions of a tokenizer.
#include <cstdlib>

#include "tasks/base/file.h"
#include "tasks/boundary.h"
#include "tasks/model/model_file.h"

using namespace wick::tasks;

struct wick_tokenizer {
  std::unique_ptr<const Tokenizer> object;
};

namespace {

bool is_program(const wick_source& source) {
  char head[8] = {};
  File(source).read(head);
  return std::string_view(head + 4, 4) == "ET12";
}

std::unique_ptr<const Tokenizer> load(const wick_source& source) {
  const std::string name = name_of(source, "the tokenizer");
  if (!concerning(name, [&] { return is_program(source); })) return Tokenizer::load(source);
  const wick_options one_thread{.struct_size = sizeof(one_thread), .threads = 1};
  const ModelFile model(source, {}, &one_thread);
  return concerning(name, [&] { return model.tokenizer().get(); });
}

// A copy for the caller, with a zero after it.
template <class Items>
void hand_over(const Items& items, typename Items::value_type** result, size_t* count) {
  *result = static_cast<typename Items::value_type*>(std::calloc(items.size() + 1, sizeof(items[0])));
  if (*result == nullptr) throw std::bad_alloc();
  std::copy(items.begin(), items.end(), *result);
  *count = items.size();
}

}  // namespace

wick_status wick_tokenizer_load(const wick_source* source, wick_tokenizer** tokenizer, wick_error* error) {
  return guarded(error, [&] {
    *WICK_GIVEN(tokenizer) = nullptr;
    *tokenizer = new wick_tokenizer{load(read_struct(WICK_GIVEN(source)))};
  });
}

void wick_tokenizer_free(wick_tokenizer* tokenizer) { delete tokenizer; }

wick_status wick_tokenizer_encode(const wick_tokenizer* tokenizer, const char* text, size_t size, uint32_t flags,
                                  int32_t** tokens, size_t* count, wick_error* error) {
  return guarded(error, [&] {
    *WICK_GIVEN(tokens) = nullptr;
    const Tokenizer& object = *WICK_GIVEN(tokenizer)->object;
    std::vector<Token> encoded =
        object.encode({size > 0 ? WICK_GIVEN(text) : "", size}, (flags & WICK_ALLOW_SPECIAL) != 0);
    if ((flags & WICK_ADD_SPECIAL) != 0) encoded = object.framed(std::move(encoded));
    hand_over(encoded, tokens, WICK_GIVEN(count));
  });
}

wick_status wick_tokenizer_decode(const wick_tokenizer* tokenizer, const int32_t* tokens, size_t count, uint32_t flags,
                                  char** text, size_t* size, wick_error* error) {
  return guarded(error, [&] {
    *WICK_GIVEN(text) = nullptr;
    const std::span<const Token> given(count > 0 ? WICK_GIVEN(tokens) : nullptr, count);
    hand_over(WICK_GIVEN(tokenizer)->object->decode(given, (flags & WICK_ALLOW_SPECIAL) != 0), text, WICK_GIVEN(size));
  });
}

void wick_tokenizer_free_result(void* result) { std::free(result); }
