#!/usr/bin/env bash
# Links archives into one object whose only global symbols are a header's WICK_API functions, and archives that.
# Usage: seal_archive.sh elf|mach-o OUTPUT HEADER ARCHIVE..., with the tools in $CC, $NM, $OBJCOPY and $AR.
set -euo pipefail
format=$1 output=$2 header=$3
shift 3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
object=$scratch/wick.o entry_points=$scratch/entry_points

[[ $format == mach-o ]] && prefix=_ || prefix=
sed -nE "s/^WICK_API [^(]*(wick_[a-z0-9_]+)\(.*/$prefix\1/p" "$header" >"$entry_points"
roots=()
while read -r symbol; do roots+=("-Wl,-u,$symbol"); done <"$entry_points"

if [[ $format == mach-o ]]; then
  "$CC" -r -nostdlib -o "$object" "${roots[@]}" -Wl,-exported_symbols_list,"$entry_points" "$@"
  libtool -static -D -o "$output" "$object"
  exit
fi

"$CC" -r -nostdlib -o "$object" "${roots[@]}" -Wl,--gc-sections -Wl,--start-group "$@" -Wl,--end-group
# objcopy makes g++'s "unique" symbols, the inline variables, local only once they are weak.
"$NM" "$object" | awk '$2 == "u" { print $3 } END { print "#" }' >"$scratch/unique"
"$OBJCOPY" --weaken-symbols="$scratch/unique" "$object"
# Left in their groups, template instances would give way to the app's own, which local symbols cannot refer to.
"$OBJCOPY" --remove-section=.group --keep-global-symbols="$entry_points" "$object"
"$AR" rcsD "$output" "$object"
