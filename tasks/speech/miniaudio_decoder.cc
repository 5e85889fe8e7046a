// WAV and its kin, FLAC and MP3.
#include <miniaudio.h>

#include <memory>
#include <vector>

#include "tasks/base/failure.h"
#include "tasks/speech/audio_file.h"

namespace wick::tasks {
namespace {

class MiniaudioDecoder {
 public:
  MiniaudioDecoder(File& file, Codec codec) : file_(file), start_(file.position()), codec_(codec) {
    ma_decoder_config config = ma_decoder_config_init(ma_format_f32, 0, 0);
    config.encodingFormat = codec == Codec::kWav    ? ma_encoding_format_wav
                            : codec == Codec::kFlac ? ma_encoding_format_flac
                                                    : ma_encoding_format_mp3;
    if (ma_decoder_init(read, seek, this, &config, &decoder_) != MA_SUCCESS) {
      file_.check();
      fail(WICK_INVALID_FILE, "its ", name(), " header is damaged, or names an encoding that is not read");
    }
    // Only FLAC's length can be trusted. A recorder writes a WAV file's before it knows it.
    if (codec == Codec::kFlac) ma_decoder_get_length_in_pcm_frames(&decoder_, &promised_frames_);
  }
  MiniaudioDecoder(const MiniaudioDecoder&) = delete;
  ~MiniaudioDecoder() { ma_decoder_uninit(&decoder_); }

  AudioBlock next() {
    const uint32_t channels = decoder_.outputChannels;
    ma_uint64 frames = 0;
    ma_decoder_read_pcm_frames(&decoder_, samples_.data(), samples_.size() / channels, &frames);
    file_.check();
    frames_ += frames;
    if (frames == 0) check_end();
    return {{samples_.data(), static_cast<size_t>(frames) * channels}, decoder_.outputSampleRate, channels};
  }

 private:
  const char* name() const { return codec_ == Codec::kWav ? "WAV" : codec_ == Codec::kFlac ? "FLAC" : "MP3"; }

  void check_end() const {
    constexpr uint64_t kMostHeaderBytes = 4096;
    if (frames_ < promised_frames_) {
      fail(WICK_INVALID_FILE, "it is damaged or cut off: ", frames_, " of its ", promised_frames_,
           " samples are there");
    }
    if (frames_ == 0 && file_.size() - start_ > kMostHeaderBytes) {
      fail(WICK_INVALID_FILE, "its ", name(),
           " data gives no samples: the header is damaged, or the encoding is not read");
    }
  }

  static ma_result read(ma_decoder* decoder, void* buffer, size_t size, size_t* count) {
    *count = static_cast<MiniaudioDecoder*>(decoder->pUserData)->file_.read({static_cast<char*>(buffer), size});
    return *count == 0 && size > 0 ? MA_AT_END : MA_SUCCESS;
  }

  static ma_result seek(ma_decoder* decoder, ma_int64 offset, ma_seek_origin origin) {
    const auto& self = *static_cast<MiniaudioDecoder*>(decoder->pUserData);
    // It would go there only to ask for the position, which these callbacks cannot give.
    if (origin == ma_seek_origin_end) return MA_NOT_IMPLEMENTED;
    const uint64_t target = (origin == ma_seek_origin_start ? self.start_ : self.file_.position()) + offset;
    self.file_.seek(target);
    return target <= self.file_.size() ? MA_SUCCESS : MA_BAD_SEEK;
  }

  File& file_;
  uint64_t start_;
  Codec codec_;
  ma_decoder decoder_{};
  ma_uint64 frames_ = 0, promised_frames_ = 0;
  std::vector<float> samples_ = std::vector<float>(kBlockSamples);
};

}  // namespace

AudioDecoder open_with_miniaudio(File& file, Codec codec) {
  return [decoder = std::make_shared<MiniaudioDecoder>(file, codec)] { return decoder->next(); };
}

}  // namespace wick::tasks
