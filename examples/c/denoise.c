/* The C API: runs the example's denoiser on a second of hiss. Usage: denoise MODEL.pte */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "wick/wick.h"

enum { kSamples = 16000 };

static double decibels(const float* audio) {
  double energy = 0;
  for (int i = 0; i < kSamples; ++i) energy += audio[i] * audio[i];
  return 10 * log10(energy);
}

/* Replaces `audio` with the model's output. */
static wick_status denoise(const char* path, float* audio, wick_error* error) {
  const wick_source source = {.struct_size = sizeof(source), .path = path};
  const int64_t sizes[] = {1, kSamples};
  const wick_value input = {
      .struct_size = sizeof(input), .dtype = WICK_FLOAT32, .rank = 2, .sizes = sizes, .data = audio};
  wick_value output = {.struct_size = sizeof(output)};
  wick_program* program = NULL;
  wick_instance* instance = NULL;
  wick_method* forward = NULL;

  /* An app does these three once, */
  wick_status status = wick_program_load(&source, NULL, 0, &program, error);
  if (status == WICK_OK) status = wick_instance_create(program, NULL, &instance, error);
  if (status == WICK_OK) status = wick_instance_method(instance, "forward", &forward, error);
  /* and these for each call. */
  if (status == WICK_OK) status = wick_method_run(forward, &input, 1, error);
  if (status == WICK_OK) status = wick_method_output(forward, 0, &output, error);
  if (status == WICK_OK) status = wick_value_copy(&output, audio, kSamples * sizeof(float), error);

  wick_instance_free(instance);
  wick_program_free(program);
  return status;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: denoise MODEL.pte\n", stderr);
    return 1;
  }
  static float audio[kSamples];
  for (int i = 0; i < kSamples; ++i) audio[i] = 0.2F * (float)rand() / (float)RAND_MAX - 0.1F;
  const double before = decibels(audio);

  wick_error error;
  if (denoise(argv[1], audio, &error) != WICK_OK) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  printf("%d samples, %.0f dB quieter\n", kSamples, before - decibels(audio));
  return 0;
}
