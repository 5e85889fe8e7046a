// Vorbis and Opus. Both libraries are told that they cannot seek, so each reads the file once, from start to end.
#define OV_EXCLUDE_STATIC_CALLBACKS
#include <opusfile.h>
#include <vorbis/vorbisfile.h>

#include <cerrno>
#include <memory>
#include <vector>

#include "tasks/base/failure.h"
#include "tasks/speech/audio_file.h"

namespace wick::tasks {
namespace {

size_t read_vorbis(void* buffer, size_t size, size_t count, void* file) {
  const size_t bytes = static_cast<File*>(file)->read({static_cast<char*>(buffer), size * count});
  errno = 0;  // Any other value would make the end of the file an error.
  return bytes / size;
}

int read_opus(void* file, unsigned char* buffer, int size) {
  return static_cast<int>(static_cast<File*>(file)->read({reinterpret_cast<char*>(buffer), static_cast<size_t>(size)}));
}

void require_intact(bool is_intact, const File& file, const char* codec) {
  file.check();
  if (!is_intact) fail(WICK_INVALID_FILE, "its ", codec, " stream is damaged before byte ", file.position());
}

}  // namespace

AudioDecoder open_vorbis(File& file) {
  const std::shared_ptr<OggVorbis_File> stream(new OggVorbis_File{}, [](OggVorbis_File* opened) {
    ov_clear(opened);
    delete opened;
  });
  require_intact(ov_open_callbacks(&file, stream.get(), nullptr, 0, {.read_func = read_vorbis}) == 0, file, "Vorbis");
  return [&file, stream, samples = std::vector<float>()]() mutable -> AudioBlock {
    float** planes = nullptr;
    long frames = 0;
    // It also reports a hole where one stream follows another.
    for (int link = -1; link != stream->current_link;) {
      link = stream->current_link;
      frames = ov_read_float(stream.get(), &planes, kBlockSamples, nullptr);
      if (frames != OV_HOLE) break;
    }
    require_intact(frames >= 0, file, "Vorbis");
    if (frames == 0) return {};
    const vorbis_info& info = *ov_info(stream.get(), -1);
    samples.clear();
    for (long frame = 0; frame < frames; ++frame) {
      for (int channel = 0; channel < info.channels; ++channel) samples.push_back(planes[channel][frame]);
    }
    return {samples, static_cast<uint32_t>(info.rate), static_cast<uint32_t>(info.channels)};
  };
}

AudioDecoder open_opus(File& file) {
  constexpr uint32_t kRate = 48'000;
  const OpusFileCallbacks callbacks{.read = read_opus};
  const std::shared_ptr<OggOpusFile> stream(op_open_callbacks(&file, &callbacks, nullptr, 0, nullptr), op_free);
  require_intact(stream != nullptr, file, "Opus");
  return [&file, stream, samples = std::vector<float>(kBlockSamples)]() mutable -> AudioBlock {
    const int frames = op_read_float(stream.get(), samples.data(), kBlockSamples, nullptr);
    require_intact(frames >= 0, file, "Opus");
    const auto channels = static_cast<uint32_t>(op_channel_count(stream.get(), -1));
    return {{samples.data(), frames * size_t{channels}}, kRate, channels};
  };
}

}  // namespace wick::tasks
