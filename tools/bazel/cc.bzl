"""The compiler settings of Wick's own code. Private: users' rules are in defs.bzl."""

COPTS = [
    "-std=c++20",
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",
    "-Wno-psabi",
    "-fno-math-errno",
    # A fused multiply-add rounds differently, so only kernels that ask for one get one.
    "-ffp-contract=off",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
]

# These use the standard containers, and must unwind for a failed allocation to become an error that leaks nothing.
def _is_host_layer(package):
    return package in ("api", "runtime/host") or package.startswith(("backends/", "optimizer", "tasks"))

# These do most of their work while a method loads, and leave their loops over tensors to others.
def _size_options(package):
    is_cold = package in ("api", "runtime/host") or package.startswith(("optimizer", "backends/xnnpack"))
    return ["-Os"] if is_cold else []

def wick_library(name, copts = [], **kwargs):
    """A library without RTTI. Outside the host layers it has no exceptions either, so that firmware can link it."""
    package = native.package_name()
    exceptions = "-fexceptions" if _is_host_layer(package) else "-fno-exceptions"
    native.cc_library(name = name, copts = COPTS + [exceptions, "-fno-rtti"] + _size_options(package) + copts, **kwargs)

def wick_binary(name, copts = [], **kwargs):
    native.cc_binary(name = name, copts = COPTS + ["-fno-rtti"] + copts, **kwargs)

def wick_test(name, srcs = None, deps = [], copts = [], size = "small", **kwargs):
    """A GoogleTest program, by default from NAME.cc. Test code is not optimized, which halves its build time."""
    native.cc_test(
        name = name,
        size = size,
        srcs = srcs or [name + ".cc"],
        copts = COPTS + ["-fno-rtti", "-O0", "-U_FORTIFY_SOURCE"] + copts,
        deps = deps + ["@googletest//:gtest_main"],
        **kwargs
    )

def wick_flatbuffer_library(name, src, includes = [], deps = [], **kwargs):
    """The header that flatc writes for one schema; `includes` are the schemas that it includes."""
    header = src.removesuffix(".fbs") + "_generated.h"
    native.genrule(
        name = name + "_header",
        srcs = [src] + includes,
        outs = [header],
        cmd = "$(execpath @flatbuffers//:flatc) --cpp --cpp-std c++17 --scoped-enums -o $(RULEDIR) $(execpath %s)" % src,
        tools = ["@flatbuffers//:flatc"],
    )
    native.cc_library(name = name, hdrs = [header], deps = deps + ["@flatbuffers//:runtime"], **kwargs)
