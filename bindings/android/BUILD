load("//tools/bazel:cc.bzl", "wick_library")
load("//tools/bazel:sealed.bzl", "sealed_shared_library")

wick_library(
    name = "jni",
    srcs = ["jni/native.cc"],
    hdrs = ["jni/support.h"],
    deps = ["//api:wick"] + select({
        "@platforms//os:android": [],
        "//conditions:default": ["@wick_jdk//:jni"],
    }),
    alwayslink = True,
)

sealed_shared_library(
    name = "libwick_jni.so",
    exported_prefix = "Java_wick_",
    deps = [":jni"],
)

wick_library(
    name = "tasks_jni",
    srcs = ["jni/tasks.cc"],
    deps = [
        ":jni",
        "//tasks",
    ],
    alwayslink = True,
)

# Takes the place of the other in an app that chats or transcribes.
sealed_shared_library(
    name = "with_tasks/libwick_jni.so",
    exported_prefix = "Java_wick_",
    deps = [":tasks_jni"],
)

# The tests, the API and stand-ins for the three Android classes that it uses.
genrule(
    name = "test_classes",
    testonly = True,
    srcs = glob([
        "java/**/*.java",
        "test/**/*.java",
    ]),
    outs = ["tests.jar"],
    cmd = """
        classes=$$(mktemp -d)
        $(execpath @wick_jdk//:javac) --release 8 -encoding UTF-8 -Xlint:all,-options -Werror -d $$classes $(SRCS)
        $(execpath @wick_jdk//:jar) cf $@ -C $$classes .
        rm -r $$classes
    """,
    tags = ["manual"],
    tools = [
        "@wick_jdk//:jar",
        "@wick_jdk//:javac",
    ],
)

sh_test(
    name = "java_test",
    size = "small",
    srcs = ["test/java_test.sh"],
    args = ["$(rootpath @wick_jdk//:java)"],
    data = [
        ":tests.jar",
        ":with_tasks/libwick_jni.so",
        "//examples/denoise:denoiser.pte",
        "//tasks/test:samples",
        "//test/api:testdata/named.pte",
        "//test/conformance:exported.tar.gz",
        "@wick_jdk//:java",
    ],
    tags = ["no-sanitizers"],
    target_compatible_with = ["@platforms//os:linux"],
)
