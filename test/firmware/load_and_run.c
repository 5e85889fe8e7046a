/* The least that loads and runs a model. It is only measured, so the model and the arena are mere addresses. */
#include "wick/firmware.h"

int main(void) {
  const wick_firmware_value input = {.dtype = WICK_FLOAT32, .data = (const void*)0x200000};
  wick_firmware_value output;
  wick_firmware_model* model;
  wick_firmware_error error;
  const wick_status status =
      wick_firmware_load((const void*)0x100000, 0x1000, (void*)0x20100000, 0x1000, &model, &error);
  return status != WICK_OK ? status : wick_firmware_run(model, "forward", &input, 1, &output, 1, &error);
}
