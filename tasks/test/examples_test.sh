#!/usr/bin/env bash
# The C examples give what transformers gave for the samples.
set -euo pipefail
samples=tasks/test/samples
grep -aq 'formQQQQQQ' <(echo Hello | examples/c/chat $samples/chat.pte)
grep -q '\] thth$' <(examples/c/transcribe $samples/whisper.pte $samples/tone.wav)
grep -q 'not a Whisper model' <(examples/c/transcribe $samples/chat.pte $samples/tone.wav 2>&1)
