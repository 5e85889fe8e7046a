# Holds clang_tidy.bzl.
