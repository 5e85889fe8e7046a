#include "runtime/host/saved_state.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace wick {
namespace {

constexpr uint32_t kMagic = 0x54534b57;  // "WKST"
constexpr uint32_t kVersion = 1;

struct Header {
  uint32_t magic;
  uint32_t version;
  uint64_t fingerprint;
  uint64_t size;
  uint64_t checksum;
};

// Notices accidents, not forgery.
uint64_t hash(uint64_t state, ConstBytes bytes) {
  const auto mix = [&state](uint64_t word) { state = std::rotl((state ^ word) * 0x9e3779b97f4a7c15, 29); };
  mix(bytes.size());
  for (uint64_t word = 0; bytes.size() >= sizeof(word); bytes = bytes.subspan(sizeof(word))) {
    std::memcpy(&word, bytes.data(), sizeof(word));
    mix(word);
  }
  for (const std::byte byte : bytes) mix(static_cast<uint64_t>(byte));
  return state;
}

}  // namespace

uint64_t fingerprint_of(ConstBytes program_file, const Program& program) {
  constexpr size_t kSamples = 256;
  constexpr size_t kSampleBytes = 256;
  const ConstBytes weights = program.file().segments;
  uint64_t fingerprint = hash(0, program_file.first(program_file.size() - weights.size()));
  const size_t step = std::max(weights.size() / kSamples, kSampleBytes);
  for (size_t at = 0; at < weights.size(); at += step) {
    fingerprint = hash(fingerprint, weights.subspan(at, std::min(kSampleBytes, weights.size() - at)));
  }
  return fingerprint;
}

size_t saved_size(std::span<const Bytes> parts) {
  size_t size = sizeof(Header);
  for (const Bytes part : parts) size += part.size();
  return size;
}

void save_state(uint64_t fingerprint, std::span<const Bytes> parts, Bytes saved) {
  const Bytes body = saved.subspan(sizeof(Header));
  std::byte* next = body.data();
  for (const Bytes part : parts) next = std::copy(part.begin(), part.end(), next);
  const Header header{kMagic, kVersion, fingerprint, body.size(), hash(0, body)};
  std::memcpy(saved.data(), &header, sizeof(header));
}

Status restore_state(uint64_t fingerprint, std::span<const Bytes> parts, ConstBytes saved, Diagnostic& error) {
  Header header{};
  if (saved.size() >= sizeof(header)) std::memcpy(&header, saved.data(), sizeof(header));
  WICK_REQUIRE(error, header.magic == kMagic, kInvalidFile, "these {} bytes are not saved state", saved.size());
  WICK_REQUIRE(error, header.version == kVersion, kUnsupported,
               "the state was saved in version {} of the format, and this Wick reads version {}", header.version,
               kVersion);
  WICK_REQUIRE(error, header.fingerprint == fingerprint, kInvalidInput, "the state was saved from another program");
  ConstBytes body = saved.subspan(sizeof(header));
  WICK_REQUIRE(error, header.size == body.size() && saved.size() == saved_size(parts), kInvalidFile,
               "the saved state has {} bytes, but should have {}", saved.size(), saved_size(parts));
  WICK_REQUIRE(error, header.checksum == hash(0, body), kInvalidFile,
               "the saved state is damaged: its checksum is wrong");
  for (const Bytes part : parts) {
    std::copy_n(body.begin(), part.size(), part.begin());
    body = body.subspan(part.size());
  }
  return Status::kOk;
}

}  // namespace wick
