workspace(name = "wick")

load("//:deps.bzl", "wick_dependencies", "wick_test_dependencies")

wick_dependencies()

wick_test_dependencies()

load("//tools/cross:toolchains.bzl", "cross_toolchains")

# Each is looked for only when a --config of tools/cross/bazelrc asks for it.
[cross_toolchains(
    name = family + "_toolchains",
    family = family,
) for family in [
    "android",
    "apple",
    "armv7",
    "linux",
]]

# Dependencies' BUILD files load these rules, but Wick builds none of the targets that use them.
local_repository(
    name = "rules_python",
    path = "third_party/stand_ins/rules_python",
)

load("//bindings/android:jdk.bzl", "local_jdk")

local_jdk(name = "wick_jdk")
