#include "schema/bundle.h"

#include "schema/bundle_generated.h"

namespace wick::schema {

Fault unbundle(std::span<const std::byte>& bytes) {
  if (bytes.size() < 8) return Fault::kNone;
  const std::string_view identifier(flatbuffers::GetBufferIdentifier(bytes.data()), flatbuffers::kFileIdentifierLength);
  if (!identifier.starts_with("BP0")) return Fault::kNone;
  if (identifier != BundleIdentifier()) return Fault::kOtherFormat;
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return Fault::kDamaged;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (!VerifyBundleBuffer(verifier)) return Fault::kDamaged;
  const std::span<const uint8_t> program = span_of(GetBundle(bytes.data())->program());
  if (program.empty()) return Fault::kDamaged;
  bytes = std::as_bytes(program);
  return Fault::kNone;
}

}  // namespace wick::schema
