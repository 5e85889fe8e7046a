# Sourced by the checks of firmware, after common.sh.
apt_install gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib

# expect WHAT COMMAND...: one line of the report, which counts as one check.
expect() {
  local verdict=ok
  if "${@:2}"; then passed=$((passed + 1)); else failed=$((failed + 1)) verdict=FAILED; fi
  printf '%-6s %s\n' $verdict "$1"
}

# at_most WHAT BYTES BUDGET
at_most() { expect "$1: $2 bytes, of at most $3" test "$2" -le "$3"; }

# has IMAGE PATTERN, lacks IMAGE PATTERN: whether a symbol matches. The second prints those that do.
symbols() { arm-none-eabi-nm --demangle --just-symbols "$1" >"$scratch/symbols"; }
has() { symbols "$1" && grep -qE "$2" "$scratch/symbols"; }
lacks() { symbols "$1" && ! grep -E "$2" "$scratch/symbols"; }

# The table of libgcc's 64-bit division has one entry, which says that it cannot be unwound.
lacks_exception_tables() {
  lacks "$1" '_Unwind_|personality|__cxa_(throw|allocate)|__aeabi_unwind' &&
    arm-none-eabi-size -A "$1" | awk '/^\.ARM\.ex(tab|idx)|^\.eh_frame/ { bytes += $2 } END { exit bytes > 8 }'
}

# By the names of the library's routines for Arm.
expect_no_float64() { expect "${1##*/}: no float64 arithmetic" lacks "$1" '^__aeabi_(c?d|[a-z]+2d$)'; }

expect_bare() {
  expect "${1##*/}: no malloc or printf" lacks "$1" 'malloc|sbrk|^operator new|printf'
  expect "${1##*/}: no exception tables" lacks_exception_tables "$1"
}
