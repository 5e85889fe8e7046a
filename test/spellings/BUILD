load("//tools/bazel:cc.bzl", "wick_test")

genrule(
    name = "unpack",
    srcs = ["spellings.tar.gz"],
    outs = ["spellings.tar"],
    cmd = "gzip -d <$< >$@",
)

wick_test(
    name = "spellings_test",
    args = ["--gtest_brief=1"],
    data = [
        "expected.txt",
        "spellings.tar",
    ],
    deps = [
        "//api:wick",
        "//test/conformance:cases",
        "//test/conformance:check_call",
        "//test/support:skipping",
    ],
)
