#!/usr/bin/env bash
# Runs the Java API's tests on this machine's JVM, which checks each JNI call. Usage: java_test.sh JAVA
set -euo pipefail
tar -xzf test/conformance/exported.tar.gz -C "$TEST_TMPDIR" programs dtypes
cp examples/denoise/denoiser.pte test/api/testdata/named.pte tasks/test/samples/* "$TEST_TMPDIR"
"$1" -Xcheck:jni -XX:TieredStopAtLevel=1 --enable-native-access=ALL-UNNAMED --add-opens=java.base/java.io=ALL-UNNAMED \
  -Djava.library.path=bindings/android/with_tasks -cp bindings/android/tests.jar wick.Tests "$TEST_TMPDIR" 2>&1 |
  tee "$TEST_TMPDIR/log"
# For most misuse, -Xcheck:jni only warns.
! grep -qi warning "$TEST_TMPDIR/log"
