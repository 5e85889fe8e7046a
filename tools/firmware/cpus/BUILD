# A platform for each processor, and the toolchain that serves it.
load("//tools/firmware:toolchain.bzl", "CPUS")

package(default_visibility = ["//visibility:public"])

constraint_setting(name = "processor")

[constraint_value(
    name = "is_" + cpu,
    constraint_setting = ":processor",
) for cpu in CPUS]

[platform(
    name = cpu,
    constraint_values = [
        ":is_" + cpu,
        "@platforms//os:none",
    ],
) for cpu in CPUS]

[toolchain(
    name = cpu + "_toolchain",
    target_compatible_with = [":is_" + cpu],
    toolchain = "@wick_%s_gcc//:%s" % (
        CPUS[cpu][0],
        cpu,
    ),
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
) for cpu in CPUS]
