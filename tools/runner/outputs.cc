#include "tools/runner/outputs.h"

#include <cstdio>

#include "tools/runner/errors.h"
#include "tools/runner/files.h"
#include "tools/runner/npy.h"
#include "tools/runner/text.h"
#include "tools/runner/wav.h"

namespace wick::tools {
namespace {

constexpr size_t kSummaryEdge = 100;

std::string elements_text(const Array& array, Printing mode) {
  std::string text;
  const size_t count = array.numel();
  for (size_t i = 0; i < count; ++i) {
    if (mode == Printing::kSummary && i == kSummaryEdge && count > 2 * kSummaryEdge) {
      text += ", ...";
      i = count - kSummaryEdge;
    }
    text.append(i == 0 ? "" : ", ").append(array.text(i));
  }
  return text;
}

std::string output_text(const Output& output, Printing mode) {
  if (output.kind() == WICK_NONE) return "None";
  const Array array = Array::copy_of(output.raw());
  if (output.kind() == WICK_NUMBER) return array.text(0);
  if (output.kind() == WICK_STRING) return printable({array.bytes.data(), array.bytes.size()});
  return array.type() + " [" + elements_text(array, mode) + "]";
}

}  // namespace

void print_outputs(const std::vector<Output>& outputs, Printing mode) {
  if (mode == Printing::kNone) return;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string name = outputs[i].name() == std::to_string(i) ? "" : " (" + printable(outputs[i].name()) + ")";
    std::printf("Output %zu: %s%s\n", i, output_text(outputs[i], mode).c_str(), name.c_str());
  }
}

void write_outputs(const std::vector<Output>& outputs, const std::vector<Output>& descriptions, const std::string& base,
                   OutputFormat format, uint32_t sample_rate) {
  std::vector<File> files;
  std::string types;
  bool has_audio = false;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].kind() == WICK_NONE) continue;
    const Array array = Array::copy_of(outputs[i].raw());
    const std::string stem = base + "-" + std::to_string(i);
    types.append(" ").append(array.type());
    if (format == OutputFormat::kRaw) {
      const bool as_described = descriptions[i].raw().rank == outputs[i].raw().rank;
      files.push_back({stem + ".bin", array.to_memory(dim_order((as_described ? descriptions : outputs)[i].raw()))});
    } else if (format == OutputFormat::kWav && can_be_audio(array)) {
      files.push_back({stem + ".wav", format_wav(array, sample_rate)});
      has_audio = true;
    } else {
      files.push_back({stem + ".npy", format_npy(array)});
    }
  }
  if (format == OutputFormat::kWav && !has_audio) {
    throw Refusal("a WAV file holds floats of shape [channels, samples], but the outputs are" + types);
  }
  write_all_or_none(files);
}

}  // namespace wick::tools
