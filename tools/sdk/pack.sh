#!/usr/bin/env bash
# Puts each file where its kind belongs under a prefix, and archives that. Usage: STRIP=... pack.sh OUTPUT FILE...
set -euo pipefail
output=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/wick

for file; do
  case $file in
    *.h) place=include/wick mode=644 ;;
    *.a) place=lib mode=644 ;;
    *.so) place=lib mode=755 ;;
    *.cmake) place=lib/cmake/wick mode=644 ;;
    *.pc) place=lib/pkgconfig mode=644 ;;
    *.md | *LICENSE) place=share/doc/wick mode=644 ;;
    *) place=bin mode=755 ;;
  esac
  install -D --mode=$mode --target-directory="$prefix/$place" "$file"
done

version=$(sed -nE 's/^#define WICK_VERSION "([^"]+)".*/\1/p' "$prefix/include/wick/wick.h")
sed -i "s/@VERSION@/$version/" "$prefix"/lib/{cmake/wick,pkgconfig}/*
"$STRIP" --strip-unneeded --enable-deterministic-archives "$prefix"/bin/* "$prefix"/lib/libwick*
tar --create --gzip --sort=name --mtime=2020-01-01Z --owner=0 --group=0 --file="$output" -C "$scratch" wick
