#!/usr/bin/env bash
# Each library defines exactly the functions that the header declares. Usage: exported_symbols_test.sh HEADER SO ARCHIVE
set -euo pipefail
header=$1 shared=$2 static=$3

declared() { cc -E -P "$header" | grep -oE '\bwick_[a-z0-9_]+\(' | tr -d '(' | sort; }
defined() { nm --defined-only --extern-only "$@" | awk 'NF == 3 { print $3 }' | sort; }

[[ -n $(declared) ]]
diff -u --label "$header" --label "$shared" <(declared) <(defined --dynamic "$shared")
diff -u --label "$header" --label "$static" <(declared) <(defined "$static")
