#!/usr/bin/env bash
# The host tools agree with each other, take only what a model needs, and leave nothing behind when they refuse.
# .ci/checks/firmware builds and runs what they write.
set -euxo pipefail

arena_size=tools/firmware/wick_arena_size
write_sources=(bash tools/firmware/write_sources.sh "${@:1:3}")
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
refuses 'backend XnnpackBackend' "${write_sources[@]}" examples/denoise/denoiser.pte "$out/wick"
[[ -z $(ls -A "$out") ]]

cp $model "$TEST_TMPDIR/2nd model.pte"
"${write_sources[@]}" "$TEST_TMPDIR/2nd model.pte" "$out/my wick"
grep "MODEL_2ND_MODEL_ARENA_SIZE .* : $($arena_size $model))" "$out/my wick/include/model_2nd_model.h"
ls "$out/my wick"/{CMakeLists.txt,zephyr/module.yml,src/{kernels/{int8/dsp.cc,fft/{plain.cc,stockham-inl.h}},flatbuffers/verifier.h}}
[[ ! -e $out/my\ wick/src/portable_ops/linalg ]]
refuses 'exists already' "${write_sources[@]}" $model "$out/my wick"

# Of a bundle, firmware gets the program alone, which is 1,036 of these 1,344 bytes.
"${write_sources[@]}" test/api/testdata/bundled.bpte "$out/bundled"
grep -F 'bundled[1036]' "$out/bundled/include/bundled.h"
