#include "tasks/tokenizer/pattern.h"

#include <pcre2.h>

#include <cstdlib>
#include <new>

#include "tasks/base/failure.h"
#include "tasks/base/unicode.h"

namespace wick::tasks {
namespace {

constexpr size_t kMostPatternBytes = 16'384;
constexpr int64_t kStepsPerByte = 256;
constexpr uint32_t kMostHeapKilobytes = 32 << 10;

// PCRE2's own limit starts afresh at each match, and so bounds nothing over a whole text.
struct Meter {
  int64_t steps_left;
  int64_t position = 0;
};

int count_step(pcre2_callout_block* block, void* data) {
  Meter& meter = *static_cast<Meter*>(data);
  const auto position = static_cast<int64_t>(block->current_position);
  meter.steps_left -= 1 + std::abs(position - meter.position);
  meter.position = position;
  return meter.steps_left < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

std::string message_of(int error) {
  PCRE2_UCHAR message[256] = {};
  pcre2_get_error_message(error, message, sizeof(message));
  return reinterpret_cast<const char*>(message);
}

PCRE2_SPTR bytes_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()); }

template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* made, void (*free)(T*)) {
  if (made == nullptr) throw std::bad_alloc();
  return {made, free};
}

}  // namespace

Pattern::Pattern(std::string_view source, uint32_t options) {
  if (source.size() > kMostPatternBytes) fail(WICK_LIMIT_EXCEEDED, "a pattern has over ", kMostPatternBytes, " bytes");
  int error = 0;
  PCRE2_SIZE offset = 0;
  options |= PCRE2_UTF | PCRE2_AUTO_CALLOUT;
  code_.reset(pcre2_compile(bytes_of(source), source.size(), options, &error, &offset, nullptr), pcre2_code_free);
  if (!code_) fail(WICK_INVALID_FILE, "the pattern ", source.substr(0, 200), " is invalid: ", message_of(error));
}

Pattern Pattern::regex(std::string_view source) {
  // Patterns are written for Oniguruma, whose white space is Unicode's. PCRE2's also has U+180E.
  std::string rewritten;
  for (size_t i = 0; i < source.size();) {
    const std::string_view item = source.substr(i, source[i] == '\\' ? 2 : 1);
    rewritten += item == "\\s" ? "\\p{White_Space}" : item == "\\S" ? "\\P{White_Space}" : item;
    i += item.size();
  }
  return {rewritten, PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C};
}

Pattern Pattern::literal(std::string_view text) { return {text, PCRE2_LITERAL}; }

Pattern Pattern::read(Json spec) {
  return spec["Regex"].is_null() ? literal(spec["String"].text()) : regex(spec["Regex"].text());
}

void Pattern::for_each_match(std::string_view text, const std::function<void(size_t, size_t)>& visit) const {
  const auto match = owned(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const auto context = owned(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  Meter meter{kStepsPerByte * static_cast<int64_t>(text.size() + 16)};
  pcre2_set_callout(context.get(), count_step, &meter);
  pcre2_set_heap_limit(context.get(), kMostHeapKilobytes);
  const PCRE2_SIZE* const range = pcre2_get_ovector_pointer(match.get());
  size_t last_end = std::string_view::npos;
  for (size_t from = 0; from < text.size() || (from == text.size() && from != last_end);) {
    const int found =
        pcre2_match(code_.get(), bytes_of(text), text.size(), from, PCRE2_NO_UTF_CHECK, match.get(), context.get());
    if (found == PCRE2_ERROR_NOMATCH) return;
    if (found < 0) fail(WICK_LIMIT_EXCEEDED, "a pattern of the tokenizer takes too long: ", message_of(found));
    const size_t start = range[0], end = range[1];
    if (start < from || end < start) fail(WICK_INVALID_FILE, "a pattern of the tokenizer matches backwards");
    if (start < end || start != last_end) visit(start, end);
    last_end = end;
    from = end + (start < end ? 0 : std::max<size_t>(first_character(text.substr(end)).size(), 1));
  }
}

bool Pattern::matches(std::string_view text) const {
  bool found = false;
  for_each_match(text, [&](size_t, size_t) { found = true; });
  return found;
}

std::string Pattern::replace(std::string_view text, std::string_view replacement, size_t most_bytes) const {
  std::string result;
  size_t copied = 0;
  for_each_match(text, [&](size_t start, size_t end) {
    result.append(text.substr(copied, start - copied)).append(replacement);
    copied = end;
    limit_growth(result.size(), most_bytes);
  });
  return result.append(text.substr(copied));
}

void limit_growth(size_t bytes, size_t most_bytes) {
  if (bytes > most_bytes) fail(WICK_LIMIT_EXCEEDED, "the tokenizer makes the text grow past ", most_bytes, " bytes");
}

}  // namespace wick::tasks
