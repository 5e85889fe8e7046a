/* Stands in for a microphone: plays the WAV file that the emulator's argument names. */
#ifndef EXAMPLES_FIRMWARE_MICROPHONE_H_
#define EXAMPLES_FIRMWARE_MICROPHONE_H_

#include <stdbool.h>
#include <stddef.h>

enum { kMicrophoneRate = 16000 };

/* Prints why, if it fails. */
bool microphone_start(void);
/* Samples in [-1, 1). False when fewer than `count` are left. */
bool microphone_read(float* samples, size_t count);

#endif /* EXAMPLES_FIRMWARE_MICROPHONE_H_ */
