#include "tasks/test/targets.h"

#include <cstdlib>

#include "tasks/base/unicode.h"
#include "tasks/chat/prompter.h"
#include "tasks/speech/audio_file.h"
#include "tasks/speech/resampler.h"

namespace wick::tasks {
namespace {

constexpr const char* kText = "<s> Unable  abc, cafe\u0301 12345 <m>\n你好<think>A</s>é\uFDD0 <";

void insist(bool holds) {
  if (!holds) std::abort();
}

void use_tokenizer(std::string_view json) {
  const auto tokenizer = Tokenizer::parse(json);
  for (const bool allow_special : {false, true}) {
    const std::string text = tokenizer->decode(tokenizer->framed(tokenizer->encode(kText, allow_special)), true);
    insist(valid_length(text) == text.size());
  }
  const Message message{"user", kText};
  Prompter(*tokenizer, {.chat_template = "<s><think>{{ messages[0].content }}"}).tokens_of({&message, 1});
}

void use_template(std::string_view source) {
  const Message messages[] = {{"system", " Be brief. "}, {"user", kText}, {"assistant", "a</think>\nb"}, {"user", ""}};
  ChatTemplate(source, {{"bos_token", "<s>"}}).render(messages);
}

void use_audio(std::string_view bytes) {
  constexpr int kMostBlocks = 64;  // A small file may hold hours of silence.
  File file({.data = bytes.empty() ? "" : bytes.data(), .size = bytes.size()});
  const AudioDecoder decode = open_audio(file);
  for (int count = 0; count < kMostBlocks; ++count) {
    const AudioBlock block = decode();
    if (block.samples.empty()) return;
    insist(block.channels > 0 && block.samples.size() % block.channels == 0);
    std::vector<float> output;
    if (count == 0) Resampler(block.rate, 16'000).push(block.samples.first(block.channels), output);
  }
}

}  // namespace

bool try_input(std::string_view target, std::string_view input) {
  insist(target == "tokenizer" || target == "template" || target == "audio");
  try {
    (target == "tokenizer" ? use_tokenizer : target == "template" ? use_template : use_audio)(input);
    return true;
  } catch (const Failure& failure) {
    insist(failure.status != WICK_OK && *failure.what() != '\0');
    return false;
  }
}

}  // namespace wick::tasks
