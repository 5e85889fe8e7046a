#!/usr/bin/env bash
# Each library defines the functions of tasks.h and no others, so an app may have its own PCRE2 or libopus.
set -euo pipefail
declared=$(sed -nE 's/^WICK_API [^(]*(wick_[a-z_]+)\(.*/\1/p' tasks/include/wick/tasks.h | sort)
[[ -n $declared ]]
for library in '--dynamic tasks/libwick_tasks.so' tasks/sealed/libwick_tasks.a; do
  # shellcheck disable=SC2086  # a flag and a path
  diff -u <(echo "$declared") <(nm --defined-only --extern-only $library | awk 'NF == 3 { print $3 }' | sort)
done
