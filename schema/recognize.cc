#include "schema/recognize.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace wick::schema {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kToWav = "convert it to a WAV input, as with `ffmpeg -i FILE out.wav`";
constexpr std::string_view kToNpy = "decode it, and save the input tensor with numpy.save";
constexpr std::string_view kFromPyTorch = "export the model from PyTorch with wick.export";
constexpr std::string_view kLoadAndExport =
    "load it in PyTorch, then use wick.export for a model or numpy.save for an input";
constexpr std::string_view kUnpack = "unpack it first";
constexpr std::string_view kAsInput = "give it as an input";
constexpr std::string_view kAsProgram = "give it as the program";
constexpr std::string_view kDownload = "download the file itself";

constexpr FileKind kMp3{"an MP3 file", kToWav};

struct Signature {
  size_t offset;
  std::string_view text;
  FileKind kind;
};

constexpr Signature kSignatures[] = {
    {4, "ET12", {"a .pte program", kAsProgram}},
    {4, "BP08", {"a bundled program (.bpte)", kAsProgram}},
    {4, "FT01", {"a .ptd file of weights", "give it as a data file, beside its program"}},
    {0, "\x93NUMPY", {"a .npy array", kAsInput}},

    {0, "RIFX", {"a big-endian WAV file", kToWav}},
    {8, "WAVE", {"a WAV file", kAsInput}},
    {0, "riff\x2e\x91", {"a Wave64 file", kToWav}},
    {0, "ID3", kMp3},
    {0, "fLaC", {"a FLAC file", kToWav}},
    {0, "OggS", {"an Ogg file (Vorbis or Opus)", kToWav}},
    {8, "AIF", {"an AIFF file", kToWav}},
    {0, "caff", {"a Core Audio file", kToWav}},
    {0, ".snd", {"a Sun audio file", kToWav}},
    {0, "#!AMR", {"an AMR file", kToWav}},
    {0, "NIST_1A", {"a NIST SPHERE file", kToWav}},
    {0, "\x1a\x45\xdf\xa3", {"a WebM or Matroska file", kToWav}},
    {4, "ftypheic", {"a HEIC image", kToNpy}},
    {4, "ftypavif", {"an AVIF image", kToNpy}},
    {4, "ftyp", {"an MP4 or M4A file", kToWav}},
    {0, "\x89PNG", {"a PNG image", kToNpy}},
    {0, "\xff\xd8\xff", {"a JPEG image", kToNpy}},
    {8, "WEBP", {"a WebP image", kToNpy}},

    {2, "\x8a\x0a\x6c\xfc\x9c\x46", {"a file from torch.save", kLoadAndExport}},
    {4, "PTMF", {"a PyTorch Mobile model", kFromPyTorch}},
    {4, "TFL3", {"a TensorFlow Lite model", kFromPyTorch}},
    {0, "GGUF", {"a GGUF model", kFromPyTorch}},
    {4, "\0\0\0\0{\""sv, {"a safetensors file", kLoadAndExport}},

    {0, "\x1f\x8b\x08", {"a gzip archive", kUnpack}},
    {257, "ustar", {"a tar archive", kUnpack}},
    {0, "version https://git-lfs", {"a Git LFS pointer", "fetch the file itself with `git lfs pull`"}},
    {0, "<!DOCTYPE html", {"a web page", kDownload}},
    {0, "<!doctype html", {"a web page", kDownload}},
    {0, "<html", {"a web page", kDownload}},
};

// A zip archive is known by its members. Some have those of a later entry too.
constexpr struct {
  std::string_view member;
  FileKind kind;
} kArchives[] = {
    {"/archive_format",
     {"a zip archive from torch.export.save", "export the model with wick.export, or lower it with ExecuTorch"}},
    {"/constants.pkl", {"a TorchScript zip archive", kFromPyTorch}},
    {"/data.pkl", {"a zip archive from torch.save", kLoadAndExport}},
    {".npy", {"a .npz archive", "save each input with numpy.save"}},
};

FileKind kind_of_zip(std::string_view file) {
  // The first member's name is at the start, and the directory of all is at the end.
  const std::string_view head = file.substr(0, 512);
  const std::string_view tail = file.substr(file.size() - std::min<size_t>(file.size(), 1 << 16));
  for (const auto& [member, kind] : kArchives) {
    if (head.find(member) != std::string_view::npos || tail.find(member) != std::string_view::npos) return kind;
  }
  return {"a zip archive", kUnpack};
}

// Zero past the end.
size_t byte_at(std::string_view file, size_t at) { return at < file.size() ? static_cast<uint8_t>(file[at]) : 0; }

// The length of the MPEG layer III frame that starts the file, or 0.
size_t mp3_frame_size(std::string_view file) {
  constexpr size_t kKilobits[2][16] = {{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
                                       {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}};
  constexpr size_t kRates[4][4] = {{11025, 12000, 8000}, {}, {22050, 24000, 16000}, {44100, 48000, 32000}};
  if (byte_at(file, 0) != 0xff || (byte_at(file, 1) & 0xe6) != 0xe2) return 0;
  const size_t version = (byte_at(file, 1) >> 3) & 3;
  const size_t is_mpeg1 = version == 3 ? 1 : 0;
  const size_t bits_per_second = 1000 * kKilobits[is_mpeg1][byte_at(file, 2) >> 4];
  const size_t rate = kRates[version][(byte_at(file, 2) >> 2) & 3];
  if (rate == 0 || bits_per_second == 0) return 0;
  const size_t samples = 576 << is_mpeg1;
  const size_t padding = (byte_at(file, 2) >> 1) & 1;
  return samples / 8 * bits_per_second / rate + padding;
}

// The same for AAC in ADTS frames.
size_t aac_frame_size(std::string_view file) {
  if (byte_at(file, 0) != 0xff || (byte_at(file, 1) & 0xf6) != 0xf0) return 0;
  return (byte_at(file, 3) & 3) << 11 | byte_at(file, 4) << 3 | byte_at(file, 5) >> 5;
}

// Bare frames have no signature, and raw samples near -1 look like the header of one. They seldom do twice in a row.
bool starts_with_two_frames(std::string_view file, size_t (*frame_size)(std::string_view)) {
  const size_t first = frame_size(file);
  return first != 0 && first < file.size() && frame_size(file.substr(first)) != 0;
}

// A protocol buffer that starts with a small version, and goes on with the producer's name or the graph.
bool looks_like_onnx(std::string_view file) {
  return byte_at(file, 0) == 0x08 && byte_at(file, 1) >= 3 && byte_at(file, 1) < 32 &&
         (byte_at(file, 2) == 0x12 || byte_at(file, 2) == 0x3a);
}

}  // namespace

std::optional<FileKind> recognize(std::string_view file) {
  if (file.starts_with("PK\3\4")) return kind_of_zip(file);
  for (const auto& [offset, text, kind] : kSignatures) {
    if (offset < file.size() && file.substr(offset).starts_with(text)) return kind;
  }
  if (starts_with_two_frames(file, mp3_frame_size)) return kMp3;
  if (starts_with_two_frames(file, aac_frame_size)) return FileKind{"an AAC file", kToWav};
  if (looks_like_onnx(file)) return FileKind{"an ONNX model", kFromPyTorch};
  return std::nullopt;
}

}  // namespace wick::schema
