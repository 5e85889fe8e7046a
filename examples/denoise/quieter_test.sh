#!/usr/bin/env bash
# Usage: quieter_test.sh EXAMPLE MODEL.pte. The denoiser must take at least 10 dB off the example's hiss.
set -euo pipefail
said=$("$@")
echo "$said"
[[ $said =~ ^16000\ samples,\ [1-9][0-9]\ dB\ quieter$ ]]
