#!/usr/bin/env bash
# Runs the keyword spotter on the emulated board. Its argument is a WAV file, by default the sample.
set -euo pipefail

here=$PWD/examples/firmware
cd "${BUILD_WORKING_DIRECTORY:-.}"
exec "$here/board/emulate" cortex-m4 "$here/keyword_spotter.elf" "${1:-$here/words.wav}"
