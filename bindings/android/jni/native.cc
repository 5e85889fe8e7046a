// The methods of wick.Native: the C API in Java's types. wick.Module keeps the handles alive and the threads apart.
#include <jni.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "bindings/android/jni/support.h"
#include "wick/wick.h"

using namespace wick::jni;

namespace {

// As in Native.java.
enum List : jint { kInputDescriptions, kOutputDescriptions, kOutputs };

bool get_value(JNIEnv* env, jlong method, jint list, jint index, wick_value& value) {
  value = {.struct_size = sizeof(value)};
  const auto get = list == kOutputs             ? wick_method_output
                   : list == kInputDescriptions ? wick_method_describe_input
                                                : wick_method_describe_output;
  return call(env, get, handle_of<wick_method>(method), static_cast<size_t>(index), &value);
}

// Java lets a buffer start at any byte.
bool check_alignment(JNIEnv* env, const wick_value& input, int position) {
  const size_t alignment = std::clamp<size_t>(wick_dtype_size(input.dtype), 1, 8);
  if (reinterpret_cast<uintptr_t>(input.data) % alignment == 0) return true;
  char message[96];
  std::snprintf(message, sizeof(message), "input %d: the buffer is not aligned to %zu bytes", position, alignment);
  throw_failure(env, WICK_INVALID_INPUT, message);
  return false;
}

std::vector<wick_buffer> buffers_of(JNIEnv* env, jobjectArray array) {
  std::vector<wick_buffer> buffers(env->GetArrayLength(array));
  for (size_t i = 0; i < buffers.size(); ++i) {
    jobject buffer = env->GetObjectArrayElement(array, static_cast<jsize>(i));
    if (buffer == nullptr) continue;
    buffers[i] = {env->GetDirectBufferAddress(buffer), static_cast<size_t>(env->GetDirectBufferCapacity(buffer))};
    env->DeleteLocalRef(buffer);
  }
  return buffers;
}

// Dimensions of one element may have any stride.
bool is_row_major(const wick_value& value) {
  int64_t stride = 1;
  for (int d = value.rank - 1; d >= 0; stride *= value.sizes[d--]) {
    if (value.sizes[d] > 1 && value.strides[d] != stride) return false;
  }
  return true;
}

}  // namespace

extern "C" {

JNIEXPORT jbyteArray Java_wick_Native_version(JNIEnv* env, jclass) { return bytes_of(env, wick_version()); }

JNIEXPORT jlong Java_wick_Native_loadProgram(JNIEnv* env, jclass, jobjectArray paths, jobjectArray buffers,
                                             jlongArray ranges) {
  const Sources files(env, paths, buffers, ranges);
  wick_program* program = nullptr;
  call(env, wick_program_load, files.sources.data(), files.sources.data() + 1, files.sources.size() - 1, &program);
  return number_of(program);
}

JNIEXPORT void Java_wick_Native_freeProgram(JNIEnv*, jclass, jlong program) {
  wick_program_free(handle_of<wick_program>(program));
}

JNIEXPORT jbyteArray Java_wick_Native_methodName(JNIEnv* env, jclass, jlong program, jint index) {
  const char* const name = wick_program_method_name(handle_of<wick_program>(program), static_cast<size_t>(index));
  return name != nullptr ? bytes_of(env, name) : nullptr;
}

JNIEXPORT jboolean Java_wick_Native_isMetadata(JNIEnv*, jclass, jlong program, jint index) {
  return wick_program_method_is_metadata(handle_of<wick_program>(program), static_cast<size_t>(index)) != 0;
}

JNIEXPORT jlong Java_wick_Native_createInstance(JNIEnv* env, jclass, jlong program, jint threads, jboolean reference,
                                                jlong instruction_limit, jlong memory_limit, jlong seed,
                                                jint precision) {
  const wick_options options{.struct_size = sizeof(options),
                             .threads = threads,
                             .reference = reference,
                             .instruction_limit = static_cast<uint64_t>(instruction_limit),
                             .memory_limit = static_cast<uint64_t>(memory_limit),
                             .seed = static_cast<uint64_t>(seed),
                             .precision = precision};
  wick_instance* instance = nullptr;
  call(env, wick_instance_create, handle_of<wick_program>(program), &options, &instance);
  return number_of(instance);
}

JNIEXPORT void Java_wick_Native_freeInstance(JNIEnv*, jclass, jlong instance) {
  wick_instance_free(handle_of<wick_instance>(instance));
}

JNIEXPORT jlong Java_wick_Native_method(JNIEnv* env, jclass, jlong instance, jbyteArray name) {
  wick_method* method = nullptr;
  call(env, wick_instance_method, handle_of<wick_instance>(instance), text_of(env, name).c_str(), &method);
  return number_of(method);
}

JNIEXPORT void Java_wick_Native_reset(JNIEnv* env, jclass, jlong instance) {
  call(env, wick_instance_reset, handle_of<wick_instance>(instance));
}

JNIEXPORT jlong Java_wick_Native_saveState(JNIEnv* env, jclass, jlong instance, jobject state) {
  void* const buffer = state != nullptr ? env->GetDirectBufferAddress(state) : nullptr;
  const auto capacity = static_cast<size_t>(state != nullptr ? env->GetDirectBufferCapacity(state) : 0);
  size_t size = 0;
  call(env, wick_instance_save_state, handle_of<wick_instance>(instance), buffer, capacity, &size);
  return static_cast<jlong>(size);
}

JNIEXPORT void Java_wick_Native_restoreState(JNIEnv* env, jclass, jlong instance, jobject state) {
  call(env, wick_instance_restore_state, handle_of<wick_instance>(instance), env->GetDirectBufferAddress(state),
       static_cast<size_t>(env->GetDirectBufferCapacity(state)));
}

JNIEXPORT jint Java_wick_Native_count(JNIEnv*, jclass, jlong method, jint list) {
  const auto count = list == kInputDescriptions ? wick_method_input_count : wick_method_output_count;
  return static_cast<jint>(count(handle_of<wick_method>(method)));
}

JNIEXPORT jbyteArray Java_wick_Native_name(JNIEnv* env, jclass, jlong method, jint list, jint index) {
  const auto name = list == kInputDescriptions ? wick_method_input_name : wick_method_output_name;
  return bytes_of(env, name(handle_of<wick_method>(method), static_cast<size_t>(index)));
}

JNIEXPORT jlongArray Java_wick_Native_describe(JNIEnv* env, jclass, jlong method, jint list, jint index) {
  wick_value value;
  if (!get_value(env, method, list, index, value)) return nullptr;
  jlong fields[3 + WICK_MAX_RANK] = {value.kind, value.dtype, value.dynamic};
  std::copy_n(value.sizes, value.rank, fields + 3);
  jlongArray array = env->NewLongArray(3 + value.rank);
  if (array != nullptr) env->SetLongArrayRegion(array, 0, 3 + value.rank, fields);
  return array;
}

JNIEXPORT void Java_wick_Native_run(JNIEnv* env, jclass, jlong method, jobjectArray names, jlongArray layouts,
                                    jobjectArray buffers, jobjectArray outputs) {
  const std::vector<int64_t> numbers = numbers_of(env, layouts);
  const jsize count = env->GetArrayLength(buffers);
  std::vector<wick_value> inputs(count);
  const int64_t* layout = numbers.data();
  for (jsize i = 0; i < count; ++i) {
    inputs[i] = {.struct_size = sizeof(wick_value),
                 .kind = static_cast<wick_kind>(layout[0]),
                 .dtype = static_cast<wick_dtype>(layout[1]),
                 .rank = static_cast<int32_t>(layout[2]),
                 .sizes = layout + 3,
                 .data = address_of(env, buffers, i)};
    if (!check_alignment(env, inputs[i], i)) return;
    layout += 3 + inputs[i].rank;
  }
  if (outputs != nullptr) {
    const std::vector<wick_buffer> lent = buffers_of(env, outputs);
    call(env, wick_method_run_in_place, handle_of<wick_method>(method), inputs.data(), inputs.size(), lent.data(),
         lent.size());
    return;
  }
  if (names == nullptr) {
    call(env, wick_method_run, handle_of<wick_method>(method), inputs.data(), inputs.size());
    return;
  }
  call(env, wick_method_run_named, handle_of<wick_method>(method), Strings(env, names).pointers.data(), inputs.data(),
       inputs.size());
}

JNIEXPORT jobject Java_wick_Native_inputPlace(JNIEnv* env, jclass, jlong method, jint index, jlong size) {
  wick_value input;
  void* place = nullptr;
  if (!call(env, wick_method_input_place, handle_of<wick_method>(method), static_cast<size_t>(index), &place) ||
      !get_value(env, method, kInputDescriptions, index, input) || !is_row_major(input)) {
    return nullptr;
  }
  return env->NewDirectByteBuffer(place, size);
}

JNIEXPORT void Java_wick_Native_copyOutput(JNIEnv* env, jclass, jlong method, jint index, jobject buffer) {
  wick_value output;
  if (!get_value(env, method, kOutputs, index, output)) return;
  call(env, wick_value_copy, &output, env->GetDirectBufferAddress(buffer),
       static_cast<size_t>(env->GetDirectBufferCapacity(buffer)));
}

JNIEXPORT void Java_wick_Native_cancel(JNIEnv*, jclass, jlong method) {
  wick_method_cancel(handle_of<wick_method>(method));
}

}  // extern "C"
