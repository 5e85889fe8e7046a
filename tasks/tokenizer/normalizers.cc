// What is done to a text before it is split.
#include "tasks/base/unicode.h"
#include "tasks/tokenizer/byte_level.h"
#include "tasks/tokenizer/character_classes.h"
#include "tasks/tokenizer/character_map.h"
#include "tasks/tokenizer/pattern.h"
#include "tasks/tokenizer/steps.h"

namespace wick::tasks {
namespace {

using Steps = std::vector<Normalizer>;

Normalizer replacing(Pattern pattern, std::string_view replacement) {
  return [pattern = std::move(pattern), replacement = std::string(replacement)](std::string_view text, size_t most) {
    return pattern.replace(text, replacement, most);
  };
}

Normalizer replacing(std::string_view regex, std::string_view replacement) {
  return replacing(Pattern::regex(regex), replacement);
}

Normalizer to_form(NormalForm form) {
  return [form, too_new = Pattern::regex(kTooNewToNormalize)](std::string_view text, size_t) {
    std::string result;
    size_t done = 0;
    too_new.for_each_match(text, [&](size_t start, size_t end) {
      result.append(normalized(text.substr(done, start - done), form)).append(text.substr(start, end - start));
      done = end;
    });
    return result + normalized(text.substr(done), form);
  };
}

std::string lowercase(std::string_view text, size_t) { return lowercased(text); }

void add_bert(Json step, Steps& steps) {
  if (step["clean_text"].flag_or(true)) {
    steps.push_back(replacing(kInvisible, ""));
    steps.push_back(replacing(R"([^\S ])", " "));
  }
  if (step["handle_chinese_chars"].flag_or(true)) {
    const std::string ideograph = R"([\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}\x{20000}-\x{2A6DF})"
                                  R"(\x{2A700}-\x{2B81F}\x{2B920}-\x{2CEAF}\x{2F800}-\x{2FA1F}])";
    steps.push_back(replacing("(?=" + ideograph + ")", " "));
    steps.push_back(replacing("(?<=" + ideograph + ")", " "));
  }
  const bool lowers = step["lowercase"].flag_or(true);
  if (step["strip_accents"].flag_or(lowers)) {
    steps.push_back(to_form(NormalForm::kNfd));
    steps.push_back(replacing(kNonspacingMark, ""));
  }
  if (lowers) steps.emplace_back(lowercase);
}

void add(Json step, std::string_view type, Steps& steps) {
  if (type == "NFC" || type == "NFD") {
    steps.push_back(to_form(type == "NFC" ? NormalForm::kNfc : NormalForm::kNfd));
  } else if (type == "NFKC" || type == "NFKD") {
    steps.push_back(to_form(type == "NFKC" ? NormalForm::kNfkc : NormalForm::kNfkd));
  } else if (type == "Lowercase") {
    steps.emplace_back(lowercase);
  } else if (type == "BertNormalizer") {
    add_bert(step, steps);
  } else if (type == "Strip") {
    if (step["strip_left"].flag_or(true)) steps.push_back(replacing(R"(\A\s+)", ""));
    if (step["strip_right"].flag_or(true)) steps.push_back(replacing(R"((?<!\s)\s++\z)", ""));
  } else if (type == "StripAccents") {
    steps.push_back(replacing(kMark, ""));
  } else if (type == "Replace") {
    steps.push_back(replacing(Pattern::read(step["pattern"]), step["content"].text()));
  } else if (type == "Prepend") {
    steps.push_back(replacing(R"((?s)\A(?=.))", step["prepend"].text()));
  } else if (type == "Nmt") {
    steps.push_back(replacing(R"([\x01-\x08\x0B\x0E-\x1F\x7F\x8F\x9F])", ""));
    steps.push_back(replacing(R"([\t\n\f\r\x{1680}\x{200B}-\x{200F}\x{2028}\x{2029}\x{2581}\x{FEFF}\x{FFFD}])", " "));
  } else if (type == "Precompiled") {
    const std::string_view map = step["precompiled_charsmap"].text_or("");
    if (!map.empty()) steps.emplace_back(CharacterMap(map));
  } else if (type == "ByteLevel") {
    steps.emplace_back([](std::string_view text, size_t) { return to_byte_alphabet(text); });
  } else {
    refuse("normalizer", type);
  }
}

}  // namespace

std::vector<Normalizer> read_normalizers(Json spec) {
  Steps steps;
  for_each_step(spec, "normalizers", [&](Json step, std::string_view type) { add(step, type, steps); });
  return steps;
}

}  // namespace wick::tasks
