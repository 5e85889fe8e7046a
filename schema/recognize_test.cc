#include "schema/recognize.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

namespace wick::schema {
namespace {

using namespace std::string_literals;

std::string_view name_of(const std::string& file) { return recognize(file).value_or(FileKind{"unknown", ""}).name; }

std::string two_frames(std::string header, size_t size) {
  header.resize(size);
  return header + header;
}

TEST(Recognize, KnowsSignatures) {
  EXPECT_EQ(name_of("ID3\4"), "an MP3 file");
  EXPECT_EQ(name_of("fLaC"), "a FLAC file");
  EXPECT_EQ(name_of("RIFF....WAVE"), "a WAV file");
  EXPECT_EQ(name_of("RIFX....WAVE"), "a big-endian WAV file");
  EXPECT_EQ(name_of("....ftypM4A "), "an MP4 or M4A file");
  EXPECT_EQ(name_of("....ftypheic"), "a HEIC image");
  EXPECT_EQ(name_of("\x40\0\0\0\0\0\0\0{\"weight\""s), "a safetensors file");
  EXPECT_EQ(name_of("\x08\x0a\x12\x07pytorch"), "an ONNX model");
  EXPECT_EQ(name_of("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9"), "a file from torch.save");
  EXPECT_EQ(name_of(""), "unknown");
  EXPECT_EQ(name_of("fLa"), "unknown");
}

TEST(Recognize, KnowsBareFramesByTheSecond) {
  EXPECT_EQ(name_of(two_frames("\xff\xfb\x90", 417)), "an MP3 file");  // 128 kbit/s at 44.1 kHz.
  EXPECT_EQ(name_of(two_frames("\xff\xfb\x92", 418)), "an MP3 file");  // Padded.
  EXPECT_EQ(name_of(two_frames("\xff\xf3\x38", 108)), "an MP3 file");  // 24 kbit/s at 16 kHz.
  EXPECT_EQ(name_of(two_frames("\xff\xe3\x18", 72)), "an MP3 file");   // 8 kbit/s at 8 kHz.
  EXPECT_EQ(name_of(two_frames("\xff\xf1\x50\x80\x20\x1f", 256)), "an AAC file");
  EXPECT_EQ(name_of(two_frames("\xff\xfb\x90", 400)), "unknown");
  EXPECT_EQ(name_of(std::string(10'000, '\xff')), "unknown");
}

TEST(Recognize, KnowsAZipArchiveByItsMembers) {
  const std::string start = "PK\3\4" + std::string(26, '\0');
  const std::string weights(200'000, 'w');
  EXPECT_EQ(name_of(start + "m/data.pkl" + weights), "a zip archive from torch.save");
  EXPECT_EQ(name_of(start + "m/data.pkl" + weights + "m/constants.pkl"), "a TorchScript zip archive");
  EXPECT_EQ(name_of(start + weights + "inputs/data.pkl m/archive_format"), "a zip archive from torch.export.save");
  EXPECT_EQ(name_of(start + "arr_0.npy"), "a .npz archive");
  EXPECT_EQ(name_of(start + "model.pte"), "a zip archive");
}

TEST(Recognize, SeldomNamesNoise) {
  std::mt19937 random(1);
  int named = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string file(random() % 1500, '\0');
    for (char& byte : file) byte = static_cast<char>(random());
    if (round % 2 == 0) file.insert(0, "\xff");
    named += recognize(file) ? 1 : 0;
  }
  EXPECT_EQ(named, 0);
}

}  // namespace
}  // namespace wick::schema
