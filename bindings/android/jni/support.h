// Between Java's types and C's, for the native methods of the API and of the tasks library.
#pragma once

#include <jni.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "wick/wick.h"

namespace wick::jni {

template <class Handle>
Handle* handle_of(jlong number) {
  return reinterpret_cast<Handle*>(static_cast<intptr_t>(number));  // NOLINT(performance-no-int-to-ptr)
}

inline jlong number_of(const void* handle) { return static_cast<jlong>(reinterpret_cast<intptr_t>(handle)); }

// Text crosses as bytes. JNI's strings are not quite UTF-8, and a name from a damaged file may be no text at all.
inline jbyteArray bytes_of(JNIEnv* env, std::string_view text) {
  const auto size = static_cast<jsize>(text.size());
  jbyteArray bytes = env->NewByteArray(size);
  if (bytes != nullptr) env->SetByteArrayRegion(bytes, 0, size, reinterpret_cast<const jbyte*>(text.data()));
  return bytes;
}

inline std::string text_of(JNIEnv* env, jbyteArray bytes) {
  std::string text(env->GetArrayLength(bytes), '\0');
  env->GetByteArrayRegion(bytes, 0, static_cast<jsize>(text.size()), reinterpret_cast<jbyte*>(text.data()));
  return text;
}

inline std::vector<int64_t> numbers_of(JNIEnv* env, jlongArray array) {
  std::vector<int64_t> numbers(env->GetArrayLength(array));
  env->GetLongArrayRegion(array, 0, static_cast<jsize>(numbers.size()), reinterpret_cast<jlong*>(numbers.data()));
  return numbers;
}

// The array keeps the buffer alive. Null for a null item.
inline void* address_of(JNIEnv* env, jobjectArray buffers, jsize index) {
  jobject buffer = env->GetObjectArrayElement(buffers, index);
  if (buffer == nullptr) return nullptr;
  void* const address = env->GetDirectBufferAddress(buffer);
  env->DeleteLocalRef(buffer);
  return address;
}

// A step that fails here has thrown an error of its own.
inline void throw_failure(JNIEnv* env, wick_status status, const char* message) {
  jclass type = env->FindClass("wick/WickException");
  jmethodID constructor = type != nullptr ? env->GetMethodID(type, "<init>", "(I[B)V") : nullptr;
  jbyteArray bytes = constructor != nullptr ? bytes_of(env, message) : nullptr;
  jobject exception = bytes != nullptr ? env->NewObject(type, constructor, status, bytes) : nullptr;
  if (exception != nullptr) env->Throw(static_cast<jthrowable>(exception));
}

// Calls a fallible C function. If that gives false, an exception is pending.
template <class Function, class... Arguments>
bool call(JNIEnv* env, Function function, Arguments... arguments) {
  wick_error error;
  const wick_status status = function(arguments..., &error);
  if (status != WICK_OK) throw_failure(env, status, error.message);
  return status == WICK_OK;
}

// A byte[][] as C strings.
struct Strings {
  Strings(JNIEnv* env, jobjectArray array) : texts(env->GetArrayLength(array)) {
    for (std::string& text : texts) {
      jobject bytes = env->GetObjectArrayElement(array, static_cast<jsize>(pointers.size()));
      text = text_of(env, static_cast<jbyteArray>(bytes));
      pointers.push_back(text.c_str());
      env->DeleteLocalRef(bytes);
    }
  }

  std::vector<std::string> texts;
  std::vector<const char*> pointers;
};

// The fields of a wick.Sources.
struct Sources {
  Sources(JNIEnv* env, jobjectArray paths, jobjectArray buffers, jlongArray ranges) {
    const jsize count = env->GetArrayLength(paths);
    const std::vector<int64_t> numbers = numbers_of(env, ranges);
    names.resize(count);
    sources.resize(count);
    for (jsize i = 0; i < count; ++i) {
      const int64_t* const range = &numbers[3 * i];
      sources[i] = {.struct_size = sizeof(wick_source),
                    .fd = static_cast<int32_t>(range[0]),
                    .data = address_of(env, buffers, i),
                    .offset = static_cast<uint64_t>(range[1]),
                    .size = static_cast<uint64_t>(range[2])};
      if (jobject path = env->GetObjectArrayElement(paths, i)) {
        names[i] = text_of(env, static_cast<jbyteArray>(path));
        sources[i].path = names[i].c_str();
        env->DeleteLocalRef(path);
      }
    }
  }

  std::vector<std::string> names;
  std::vector<wick_source> sources;
};

}  // namespace wick::jni
