#include "tasks/tokenizer/steps.h"

#include "tasks/base/unicode.h"

namespace wick::tasks {

void for_each_step(Json spec, std::string_view members, const std::function<void(Json, std::string_view)>& visit) {
  constexpr int kMostSteps = 32;
  int count = 0;
  const std::function<void(Json)> walk = [&](Json step) {
    const std::string_view type = step["type"].text();
    if (type == "Sequence") return step[members].for_each_item(walk);
    if (++count > kMostSteps) fail(WICK_LIMIT_EXCEEDED, "it has more than ", kMostSteps, " ", members);
    visit(step, type);
  };
  if (!spec.is_null()) walk(spec);
}

Metaspace::Metaspace(Json step)
    : mark(step["replacement"].text()),
      scheme(step["add_prefix_space"].flag_or(true) ? step["prepend_scheme"].text_or("always") : "never") {
  if (mark.empty() || first_character(mark) != mark) fail(WICK_INVALID_FILE, "a replacement must be one character");
  if (scheme != "always" && scheme != "first" && scheme != "never") refuse("prepend_scheme", scheme);
}

}  // namespace wick::tasks
