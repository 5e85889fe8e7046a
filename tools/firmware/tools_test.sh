#!/usr/bin/env bash
# The host tools agree with each other, take only what the models need, and leave nothing behind when they refuse.
# .ci/checks/firmware builds and runs what they write.
set -euxo pipefail

arena_size=tools/firmware/wick_arena_size
write_sources=tools/firmware/wick_firmware_sources
model=examples/firmware/keywords.pte
out=$TEST_TMPDIR/out
mkdir "$out"

# refuses WORDS COMMAND...
refuses() {
  local said status=0
  said=$("${@:2}" 2>&1) || status=$?
  [[ $status == 1 && $said == *"$1"* ]]
}

refuses 'backend XnnpackBackend' $arena_size examples/denoise/denoiser.pte
refuses 'not a .pte file' $arena_size LICENSE
refuses 'missing.pte' $arena_size missing.pte
refuses 'denoiser.pte: forward needs' $write_sources $model examples/denoise/denoiser.pte "$out/wick"
refuses 'two models would have the name keywords' $write_sources $model $model "$out/wick"
refuses 'must be the folder' $write_sources $model "$out/second.pte"
refuses 'Not a directory' $write_sources $model LICENSE/wick
[[ -z $(ls -A "$out") ]]

cp $model "$TEST_TMPDIR/2nd model.pte"
$write_sources "$TEST_TMPDIR/2nd model.pte" "$out/my wick/" | grep -F 'from #' >/dev/null
grep "MODEL_2ND_MODEL_ARENA_SIZE .* : $($arena_size $model))" "$out/my wick/include/model_2nd_model.h"
ls "$out/my wick"/{CMakeLists.txt,library.{json,properties},zephyr/module.yml,src/{Wick.h,wick/{firmware,wick}.h}}
ls "$out/my wick"/src/{kernels/{int8/dsp.cc,fft/{plain.cc,stockham-inl.h}},flatbuffers/verifier.h}
[[ ! -e $out/my\ wick/src/portable_ops/linalg ]]
refuses 'exists already' $write_sources $model "$out/my wick"

# Of a bundle, firmware gets the program alone, which is 1,036 of these 1,344 bytes.
mkdir "$out/both"
$write_sources test/api/testdata/bundled.bpte tools/firmware/testdata/codes.pte "$out/both"
grep -F 'bundled[1036]' "$out/both/include/bundled.h"
grep -E 'CODES_FORWARD_INPUT_0_SCALE [0-9.]+e-02F' "$out/both/include/codes.h"
grep -E 'CODES_FORWARD_OUTPUT_0_ZERO_POINT \(-128\)' "$out/both/include/codes.h"
grep -F 'wick_int8::gru.out' "$out/both/src/linked_operators.cc"
grep -F '"codes.h"' "$out/both/src/Wick.h"
