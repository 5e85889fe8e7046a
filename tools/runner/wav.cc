#include "tools/runner/wav.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "tools/runner/errors.h"
#include "tools/runner/little_endian.h"

namespace wick::tools {
namespace {

constexpr uint64_t kPcm = 1;
constexpr uint64_t kFloat = 3;
constexpr uint64_t kALaw = 6;
constexpr uint64_t kMuLaw = 7;
constexpr uint64_t kExtensible = 0xfffe;
constexpr uint64_t kSoxPlaceholder = 0x7ffff000;  // Its data size in a pipe, rounded down to whole frames.
constexpr size_t kRiffHeaderSize = 12;
constexpr size_t kChunkHeaderSize = 8;
// More rows than this are a spectrogram or a batch.
constexpr int64_t kMostChannelsWritten = 64;

struct Format {
  uint64_t encoding;
  size_t channels;
  uint32_t sample_rate;
  size_t width;  // Bytes that one sample takes. Narrower samples sit in the top bits, so scale as if they filled it.
};

std::string name_of_compression(uint64_t encoding) {
  switch (encoding) {
    case 0x02:
    case 0x11:
      return "ADPCM";
    case 0x31:
      return "GSM";
    case 0x55:
      return "MP3";
    default:
      return "encoding " + std::to_string(encoding);
  }
}

bool has_width(uint64_t encoding, size_t bits) {
  if (encoding == kPcm) return bits >= 1 && bits <= 32;
  return encoding == kFloat ? bits == 32 || bits == 64 : bits == 8;
}

Format parse_format(std::string_view chunk) {
  const auto field = [&](size_t offset, size_t size) {
    if (offset + size > chunk.size()) throw Refusal("the WAV file's fmt chunk is too short");
    return read_little_endian(chunk.substr(offset, size));
  };
  const uint64_t encoding = field(0, 2) == kExtensible ? field(24, 2) : field(0, 2);
  if (encoding != kPcm && encoding != kFloat && encoding != kALaw && encoding != kMuLaw) {
    throw Refusal("the WAV file is compressed with " + name_of_compression(encoding) +
                  "; convert it to PCM, as with `ffmpeg -i FILE out.wav`");
  }
  const size_t channels = field(2, 2);
  const size_t frame_size = field(12, 2);
  const size_t bits = field(14, 2);
  const size_t width = channels == 0 ? 0 : frame_size / channels;
  if (!has_width(encoding, bits) || width * channels != frame_size || (bits + 7) / 8 != width) {
    throw Refusal("cannot read WAV frames of " + std::to_string(frame_size) + " bytes with " +
                  std::to_string(channels) + " channels of " + std::to_string(bits) + " bits");
  }
  return {encoding, channels, static_cast<uint32_t>(field(4, 4)), width};
}

// Both laws of G.711 are tiny floats: a sign, 3 bits of exponent and 4 of mantissa, with some of the bits inverted.
// A code stands for the middle of its interval.
float expand(uint64_t code, uint64_t law) {
  const uint64_t bits = code ^ (law == kALaw ? 0x55 : 0x7f);
  const uint64_t exponent = (bits >> 4) & 7;
  const uint64_t fraction = 2 * (bits & 15) + 1;
  const uint64_t normal = (32 + fraction) << exponent;
  // Mu-law is shifted to start at zero, and A-law has subnormals.
  const auto magnitude = static_cast<int>(law == kMuLaw ? normal - 33 : exponent == 0 ? 2 * fraction : normal);
  return static_cast<float>((bits & 0x80) != 0 ? magnitude : -magnitude) * 0x1p-13F;
}

float decode_sample(std::string_view sample, uint64_t encoding) {
  const uint64_t bits = read_little_endian(sample);
  if (encoding == kALaw || encoding == kMuLaw) return expand(bits, encoding);
  if (encoding == kFloat) {
    return sample.size() == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                              : static_cast<float>(std::bit_cast<double>(bits));
  }
  auto top = static_cast<uint32_t>(bits << (32 - 8 * sample.size()));
  if (sample.size() == 1) top ^= 0x80000000;  // Only 8-bit samples are unsigned.
  return static_cast<float>(static_cast<int32_t>(top)) * 0x1p-31F;
}

Audio decode(const Format& format, std::string_view data) {
  const size_t frame_size = format.channels * format.width;
  if (data.size() % frame_size != 0) throw Refusal("the WAV file is truncated within a frame");
  const size_t frames = data.size() / frame_size;
  Array samples = Array::zeros(WICK_FLOAT32, {static_cast<int64_t>(format.channels), static_cast<int64_t>(frames)});
  for (size_t i = 0; i < frames * format.channels; ++i) {
    const float sample = decode_sample(data.substr(i * format.width, format.width), format.encoding);
    const size_t place = i % format.channels * frames + i / format.channels;
    std::memcpy(&samples.bytes[place * sizeof(float)], &sample, sizeof(float));
  }
  return {std::move(samples), format.sample_rate};
}

// A program that writes to a pipe cannot go back to fill in sizes, and leaves them near 2^31 or 2^32, or all at zero.
bool is_streamed(uint64_t data_size, uint64_t data_offset, std::string_view file) {
  constexpr uint64_t kLeastPlaceholder = 0x7fff0000;
  const uint64_t riff_end = read_little_endian(file.substr(4, 4)) + kChunkHeaderSize;
  if (data_size == 0) return riff_end != file.size();
  return data_size >= kLeastPlaceholder && data_offset + data_size > file.size();
}

// An odd number of bytes is followed by a zero, which passes for data where the size is a placeholder. If a frame is
// one byte, only the writer tells: sox pads, and others do not. As a sample, that zero would be a loud click.
bool ends_with_padding(std::string_view data, size_t frame_size, bool streamed_by_sox) {
  if (data.size() % 2 != 0 || !data.ends_with('\0')) return false;
  return frame_size == 1 ? streamed_by_sox : data.size() % frame_size == 1;
}

}  // namespace

bool looks_like_wav(std::string_view file) {
  return file.size() >= kRiffHeaderSize && (file.starts_with("RIFF") || file.starts_with("RF64")) &&
         file.substr(8, 4) == "WAVE";
}

Audio parse_wav(std::string_view file) {
  if (!looks_like_wav(file)) throw Refusal("this is not a WAV file: it does not start with RIFF and WAVE");
  std::optional<Format> format;
  std::optional<std::string_view> data;
  std::optional<uint64_t> long_data_size;
  bool streamed_by_sox = false;
  for (size_t offset = kRiffHeaderSize; !(format && data) && offset + kChunkHeaderSize <= file.size();) {
    const std::string_view id = file.substr(offset, 4);
    uint64_t size = read_little_endian(file.substr(offset + 4, 4));
    offset += kChunkHeaderSize;
    const size_t left = file.size() - offset;
    if (id == "data") {
      streamed_by_sox = size == kSoxPlaceholder && size > left;
      size = long_data_size.value_or(is_streamed(size, offset, file) ? left : size);
    }
    if (size > left) {
      throw Refusal("the WAV file is truncated: a chunk of " + std::to_string(size) + " bytes has only " +
                    std::to_string(left));
    }
    const std::string_view chunk = file.substr(offset, size);
    if (id == "fmt ") format = parse_format(chunk);
    if (id == "data") data = chunk;
    if (id == "ds64" && size >= 16 && read_little_endian(chunk.substr(8, 8)) != 0) {
      long_data_size = read_little_endian(chunk.substr(8, 8));
    }
    offset += size;
    // Chunks are padded to even sizes, but some writers forget. No chunk's name starts with a zero or a space.
    if (size % 2 == 1 && offset < file.size() && static_cast<uint8_t>(file[offset]) <= ' ') ++offset;
  }
  if (!format || !data) throw Refusal(std::string("the WAV file has no ") + (format ? "data" : "fmt") + " chunk");
  if (ends_with_padding(*data, format->channels * format->width, streamed_by_sox)) data->remove_suffix(1);
  return decode(*format, *data);
}

bool can_be_audio(const Array& array) {
  const std::vector<int64_t>& sizes = array.sizes;
  if (!array.is_inexact() || array.is_complex() || sizes.empty()) return false;
  if (sizes.size() == 1) return true;
  const auto channels = sizes.end() - 2;
  return *channels >= 1 && *channels <= kMostChannelsWritten &&
         std::all_of(sizes.begin(), channels, [](int64_t size) { return size == 1; });
}

std::string format_wav(const Array& samples, uint32_t sample_rate) {
  const uint64_t frames = samples.sizes.back();
  const uint64_t channels = samples.sizes.size() == 1 ? 1 : samples.sizes.end()[-2];
  const uint64_t frame_size = channels * sizeof(float);
  constexpr uint64_t kHeadersSize = 50;  // From "WAVE" to the first sample.
  if (kHeadersSize + frames * frame_size > UINT32_MAX) throw Refusal(samples.type() + " is too long for a WAV file");

  std::string file;
  const auto chunk = [&](const char* id, uint64_t size) { append_little_endian(file += id, size, 4); };
  chunk("RIFF", kHeadersSize + frames * frame_size);
  chunk("WAVEfmt ", 18);
  append_little_endian(file, kFloat, 2);
  append_little_endian(file, channels, 2);
  append_little_endian(file, sample_rate, 4);
  append_little_endian(file, sample_rate * frame_size, 4);
  append_little_endian(file, frame_size, 2);
  append_little_endian(file, 8 * sizeof(float), 2);
  append_little_endian(file, 0, 2);  // No extension follows.
  chunk("fact", 4);
  append_little_endian(file, frames, 4);
  chunk("data", frames * frame_size);
  for (size_t i = 0; i < frames * channels; ++i) {
    const auto sample = static_cast<float>(samples.number(i % channels * frames + i / channels).real());
    append_little_endian(file, std::bit_cast<uint32_t>(sample), sizeof(float));
  }
  return file;
}

}  // namespace wick::tools
