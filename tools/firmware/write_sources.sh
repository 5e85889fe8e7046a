#!/usr/bin/env bash
# Writes a folder of plain sources that runs one model in firmware. It starts among its runfiles, under `bazel run`.
set -euo pipefail

fail() {
  echo "$2" >&2
  exit "$1"
}

root=$PWD/$(dirname "$1") embed_model=$PWD/$2 write_registry=$PWD/$3 flatbuffers=$PWD/../flatbuffers/include
shift 3
(($# == 2)) || fail 2 "Usage: wick_firmware_sources MODEL.pte FOLDER
Writes the model, Wick's core and the model's operators to a new FOLDER, for CMake or as a Zephyr module."

cd "${BUILD_WORKING_DIRECTORY:-.}"
model=$(realpath -ms -- "$1") folder=$(realpath -m -- "$2")
[[ ! -e $folder ]] || fail 1 "$folder exists already"
name=$(basename "${model%.bpte}" .pte | LC_ALL=C sed -E 's/[^A-Za-z0-9]/_/g; s/^[0-9]/model_&/')

# The folder takes its name only when it is complete.
mkdir -p "$(dirname "$folder")"
draft=$folder.$$.draft
mkdir "$draft"
trap 'rm -rf "$draft"' EXIT
mkdir -p "$draft"/{include/wick,src}

cd "$root"
declares='^WICK_[A-Z_]*OP[A-Z_]*\('
mapfile -t operator_files < <(grep -RlE --include='*.cc' "$declares" portable_ops)
"$embed_model" "$model" "$name" "$draft/include/$name.h" "$draft/src/$name.c"
"$write_registry" "$draft/src/linked_operators.cc" linked_operators "${operator_files[@]/#/source=}" "model=$model"

# The files that define what a header declares: the one of its name, or else those beside it that hold no operators.
definitions_of() {
  if [[ -f ${1%.h}.cc ]]; then
    echo "${1%.h}.cc"
  elif [[ $1 == *.h && -f $1 ]]; then
    grep -sLE "$declares" "$(dirname "$1")"/*.cc || true
  fi
}

# Copies a file, and all that it needs.
take() {
  local from=$1 needed
  [[ -f $from ]] || from=$flatbuffers/$1
  [[ -f $from && ! -e $draft/src/$1 ]] || return 0
  install -D -m 644 "$from" "$draft/src/$1"
  for needed in $(sed -nE 's/^#include "(.*)".*/\1/p' "$from") $(definitions_of "$1"); do take "$needed"; done
}

take api/firmware/firmware.cc
for operator in $(sed -nE 's|^WICK_OP_RECORD.*// ||p' "$draft/src/linked_operators.cc"); do
  for file in $(grep -lF "\"$operator\"" "${operator_files[@]}"); do take "$file"; done
done
install -m 644 api/include/wick/wick.h api/firmware/wick/firmware.h "$draft/include/wick"
install -m 644 LICENSE "$draft"

templates=tools/firmware/plain_sources
mask=$(sed -nE 's/.*\(mask (0x[0-9a-f]+)\).*/\1/p' "$draft/include/$name.h")
sed "s/@MASK@/$mask/; s/@NAME@/$name/" $templates/CMakeLists.txt.in >"$draft/CMakeLists.txt"
install -D -m 644 $templates/zephyr/module.yml "$draft/zephyr/module.yml"
install -m 644 $templates/zephyr/Kconfig "$draft/zephyr"
mv "$draft" "$folder"
echo "Wrote $folder. Link its CMake target wick, and include \"wick/firmware.h\" and \"$name.h\"."
