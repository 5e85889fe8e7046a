#include "tasks/speech/audio_file.h"

#include <string_view>

#include "tasks/base/failure.h"

namespace wick::tasks {
namespace {

std::string peek(File& file) {
  const uint64_t start = file.position();
  std::string head(64, '\0');
  file.read(head);
  file.check();
  file.seek(start);
  return head;
}

// ID3 tags come before MP3 and FLAC, and their pictures can look like MP3 frames.
void skip_tags(File& file) {
  for (std::string head = peek(file); head.starts_with("ID3"); head = peek(file)) {
    uint32_t size = 0;
    for (const char byte : head.substr(6, 4)) size = size << 7 | (byte & 0x7F);
    const bool has_footer = (head[5] & 0x10) != 0;
    file.seek(file.position() + size + (has_footer ? 20 : 10));
  }
}

}  // namespace

AudioDecoder open_audio(File& file) {
  if (file.size() == 0) fail(WICK_INVALID_FILE, "the file is empty");
  skip_tags(file);
  const std::string head = peek(file);
  const auto has = [&](std::string_view text) { return head.find(text) != std::string::npos; };
  const auto byte = [&](size_t index) { return static_cast<uint8_t>(head[index]); };

  if (head.starts_with("OggS") && has("OpusHead")) return open_opus(file);
  if (head.starts_with("OggS") && has("vorbis")) return open_vorbis(file);
  if (head.starts_with("fLaC") || (head.starts_with("OggS") && has("FLAC")))
    return open_with_miniaudio(file, Codec::kFlac);
  for (const std::string_view mark : {"RIFF", "RIFX", "RF64", "riff", "FORM"}) {
    if (head.starts_with(mark) && (has("WAVE") || has("wave") || has("AIF")))
      return open_with_miniaudio(file, Codec::kWav);
  }
  const bool is_frame = byte(0) == 0xFF && byte(1) >= 0xE0, is_aac = is_frame && (byte(1) & 0x06) == 0;
  if (!is_aac && (is_frame || file.position() > 0)) return open_with_miniaudio(file, Codec::kMp3);

  const char* const kind = is_aac                           ? "AAC, "
                           : head.substr(4, 4) == "ftyp"    ? "MP4 or M4A, "
                           : has("webm") || has("matroska") ? "WebM or Matroska, "
                                                            : "";
  fail(WICK_UNSUPPORTED, "it is ", kind, "not WAV, AIFF, FLAC, MP3, Ogg Vorbis or Ogg Opus");
}

}  // namespace wick::tasks
