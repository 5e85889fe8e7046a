// The methods of wick.NativeTasks: the tasks library in Java's types. wick.Handle keeps the threads apart.
#include "wick/tasks.h"

#include <iterator>

#include "bindings/android/jni/support.h"

using namespace wick::jni;

namespace {

wick_options options_of(JNIEnv* env, jlongArray packed) {
  const std::vector<int64_t> numbers = numbers_of(env, packed);
  return {.struct_size = sizeof(wick_options),
          .threads = static_cast<int32_t>(numbers[0]),
          .reference = static_cast<uint32_t>(numbers[1]),
          .instruction_limit = static_cast<uint64_t>(numbers[2]),
          .memory_limit = static_cast<uint64_t>(numbers[3]),
          .seed = static_cast<uint64_t>(numbers[4]),
          .precision = static_cast<wick_precision>(numbers[5])};
}

const wick_source* unless_null(const wick_source& source) { return source.fd != 0 ? &source : nullptr; }

jintArray array_of(JNIEnv* env, const int32_t* tokens, size_t count) {
  jintArray array = env->NewIntArray(static_cast<jsize>(count));
  if (array != nullptr) env->SetIntArrayRegion(array, 0, static_cast<jsize>(count), tokens);
  return array;
}

}  // namespace

extern "C" {

JNIEXPORT jlong Java_wick_NativeTasks_loadTokenizer(JNIEnv* env, jclass, jobjectArray paths, jobjectArray buffers,
                                                    jlongArray ranges) {
  wick_tokenizer* tokenizer = nullptr;
  call(env, wick_tokenizer_load, Sources(env, paths, buffers, ranges).sources.data(), &tokenizer);
  return number_of(tokenizer);
}

JNIEXPORT void Java_wick_NativeTasks_freeTokenizer(JNIEnv*, jclass, jlong tokenizer) {
  wick_tokenizer_free(handle_of<wick_tokenizer>(tokenizer));
}

JNIEXPORT jintArray Java_wick_NativeTasks_encode(JNIEnv* env, jclass, jlong tokenizer, jbyteArray bytes,
                                                 jboolean add_special, jboolean allow_special) {
  const std::string text = text_of(env, bytes);
  const uint32_t flags = (add_special ? WICK_ADD_SPECIAL : 0) | (allow_special ? WICK_ALLOW_SPECIAL : 0);
  int32_t* tokens = nullptr;
  size_t count = 0;
  const bool encoded = call(env, wick_tokenizer_encode, handle_of<wick_tokenizer>(tokenizer), text.data(), text.size(),
                            flags, &tokens, &count);
  jintArray array = encoded ? array_of(env, tokens, count) : nullptr;
  wick_tokenizer_free_result(tokens);
  return array;
}

JNIEXPORT jbyteArray Java_wick_NativeTasks_decode(JNIEnv* env, jclass, jlong tokenizer, jintArray array,
                                                  jboolean allow_special) {
  std::vector<int32_t> tokens(env->GetArrayLength(array));
  env->GetIntArrayRegion(array, 0, static_cast<jsize>(tokens.size()), tokens.data());
  char* text = nullptr;
  size_t size = 0;
  const bool decoded = call(env, wick_tokenizer_decode, handle_of<wick_tokenizer>(tokenizer), tokens.data(),
                            tokens.size(), allow_special ? WICK_ALLOW_SPECIAL : 0, &text, &size);
  jbyteArray bytes = decoded ? bytes_of(env, {text, size}) : nullptr;
  wick_tokenizer_free_result(text);
  return bytes;
}

JNIEXPORT jlong Java_wick_NativeTasks_openChat(JNIEnv* env, jclass, jobjectArray paths, jobjectArray buffers,
                                               jlongArray ranges, jlongArray packed) {
  const Sources files(env, paths, buffers, ranges);
  const wick_options runtime = options_of(env, packed);
  const wick_chat_options options{.struct_size = sizeof(options),
                                  .runtime = &runtime,
                                  .data_files = files.sources.data() + 4,
                                  .data_file_count = files.sources.size() - 4,
                                  .tokenizer = unless_null(files.sources[1]),
                                  .tokenizer_config = unless_null(files.sources[2]),
                                  .chat_template = unless_null(files.sources[3])};
  wick_chat* chat = nullptr;
  call(env, wick_chat_open, files.sources.data(), &options, &chat);
  return number_of(chat);
}

JNIEXPORT void Java_wick_NativeTasks_freeChat(JNIEnv*, jclass, jlong chat) {
  wick_chat_free(handle_of<wick_chat>(chat));
}

JNIEXPORT void Java_wick_NativeTasks_begin(JNIEnv* env, jclass, jlong chat, jbyteArray text, jboolean completes,
                                           jfloat repetition_penalty, jfloat temperature, jint top_k, jfloat top_p,
                                           jfloat min_p, jlong seed, jint max_tokens, jobjectArray stop_strings) {
  const Strings stops(env, stop_strings);
  const wick_sampling sampling{.struct_size = sizeof(sampling),
                               .repetition_penalty = repetition_penalty,
                               .temperature = temperature,
                               .top_k = static_cast<uint32_t>(top_k),
                               .top_p = top_p,
                               .min_p = min_p,
                               .seed = static_cast<uint64_t>(seed),
                               .max_tokens = static_cast<uint64_t>(max_tokens),
                               .stop = stops.pointers.data(),
                               .stop_count = stops.pointers.size()};
  call(env, completes ? wick_chat_complete : wick_chat_send, handle_of<wick_chat>(chat),
       text != nullptr ? text_of(env, text).c_str() : nullptr, &sampling);
}

JNIEXPORT jbyteArray Java_wick_NativeTasks_nextPiece(JNIEnv* env, jclass, jlong chat) {
  const char* piece = nullptr;
  size_t size = 0;
  call(env, wick_chat_next, handle_of<wick_chat>(chat), &piece, &size);
  return piece != nullptr ? bytes_of(env, {piece, size}) : nullptr;
}

JNIEXPORT jintArray Java_wick_NativeTasks_reply(JNIEnv* env, jclass, jlong chat, jdoubleArray fields) {
  wick_reply reply{.struct_size = sizeof(reply)};
  if (!call(env, wick_chat_reply, handle_of<wick_chat>(chat), &reply)) return nullptr;
  const jdouble numbers[] = {jdouble(reply.finish),         jdouble(reply.prompt_tokens), jdouble(reply.cached_tokens),
                             jdouble(reply.context_tokens), reply.prompt_seconds,         reply.tokens_per_second};
  env->SetDoubleArrayRegion(fields, 0, std::ssize(numbers), numbers);
  return env->ExceptionCheck() ? nullptr : array_of(env, reply.tokens, reply.prompt_tokens + reply.reply_tokens);
}

JNIEXPORT jbyteArray Java_wick_NativeTasks_message(JNIEnv* env, jclass, jlong chat, jint index, jboolean role) {
  wick_message message{.struct_size = sizeof(message)};
  if (wick_chat_message(handle_of<wick_chat>(chat), index, &message, nullptr) != WICK_OK) return nullptr;
  return role ? bytes_of(env, message.role) : bytes_of(env, {message.text, message.size});
}

JNIEXPORT void Java_wick_NativeTasks_add(JNIEnv* env, jclass, jlong chat, jbyteArray role, jbyteArray text) {
  call(env, wick_chat_add, handle_of<wick_chat>(chat), text_of(env, role).c_str(), text_of(env, text).c_str());
}

JNIEXPORT void Java_wick_NativeTasks_rewind(JNIEnv* env, jclass, jlong chat, jint count) {
  call(env, wick_chat_rewind, handle_of<wick_chat>(chat), static_cast<size_t>(count));
}

JNIEXPORT void Java_wick_NativeTasks_cancelChat(JNIEnv*, jclass, jlong chat) {
  wick_chat_cancel(handle_of<wick_chat>(chat));
}

JNIEXPORT jlong Java_wick_NativeTasks_openTranscriber(JNIEnv* env, jclass, jobjectArray paths, jobjectArray buffers,
                                                      jlongArray ranges, jlongArray packed) {
  const wick_options options = options_of(env, packed);
  wick_transcriber* transcriber = nullptr;
  call(env, wick_transcriber_open, Sources(env, paths, buffers, ranges).sources.data(), &options, &transcriber);
  return number_of(transcriber);
}

JNIEXPORT void Java_wick_NativeTasks_freeTranscriber(JNIEnv*, jclass, jlong transcriber) {
  wick_transcriber_free(handle_of<wick_transcriber>(transcriber));
}

JNIEXPORT void Java_wick_NativeTasks_beginRecording(JNIEnv* env, jclass, jlong transcriber, jobjectArray paths,
                                                    jobjectArray buffers, jlongArray ranges, jbyteArray language,
                                                    jfloat pause) {
  const Sources files(env, paths, buffers, ranges);
  const std::string code = language != nullptr ? text_of(env, language) : "";
  const wick_recording recording{.struct_size = sizeof(recording),
                                 .pause = pause,
                                 .language = language != nullptr ? code.c_str() : nullptr,
                                 .file = unless_null(files.sources[0])};
  call(env, wick_transcriber_begin, handle_of<wick_transcriber>(transcriber), &recording);
}

JNIEXPORT void Java_wick_NativeTasks_feed(JNIEnv* env, jclass, jlong transcriber, jfloatArray array, jint frames,
                                          jint sample_rate, jint channels) {
  jfloat* const samples = env->GetFloatArrayElements(array, nullptr);
  if (samples == nullptr) return;
  call(env, wick_transcriber_feed, handle_of<wick_transcriber>(transcriber), samples, frames, sample_rate, channels);
  env->ReleaseFloatArrayElements(array, samples, JNI_ABORT);
}

JNIEXPORT void Java_wick_NativeTasks_flush(JNIEnv* env, jclass, jlong transcriber) {
  call(env, wick_transcriber_flush, handle_of<wick_transcriber>(transcriber));
}

JNIEXPORT jboolean Java_wick_NativeTasks_nextSegment(JNIEnv* env, jclass, jlong transcriber, jdoubleArray times,
                                                     jobjectArray texts) {
  wick_segment segment{.struct_size = sizeof(segment)};
  call(env, wick_transcriber_next, handle_of<wick_transcriber>(transcriber), &segment);
  if (segment.text == nullptr) return false;
  const jdouble numbers[] = {segment.start, segment.end};
  env->SetDoubleArrayRegion(times, 0, 2, numbers);
  jsize index = 0;
  for (const char* const text : {segment.text, segment.language, segment.srt, segment.vtt}) {
    jbyteArray bytes = env->ExceptionCheck() ? nullptr : bytes_of(env, text);
    if (bytes != nullptr) env->SetObjectArrayElement(texts, index++, bytes);
  }
  return true;
}

JNIEXPORT void Java_wick_NativeTasks_cancelTranscriber(JNIEnv*, jclass, jlong transcriber) {
  wick_transcriber_cancel(handle_of<wick_transcriber>(transcriber));
}

}  // extern "C"
