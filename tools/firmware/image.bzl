"""Builds a program for a microcontroller from within a host build."""

load(":toolchain.bzl", "CPUS")

# By their numbers, which are the bits of WICK_DTYPE_MASK.
_DTYPES = (
    "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 complex128 bool qint8 quint8 qint32 " +
    "bfloat16 quint4x2 quint2x4 - - - - bits16 float8_e5m2 float8_e4m3fn float8_e5m2fnuz float8_e4m3fnuz " +
    "uint16 uint32 uint64"
).split(" ")

# Only options that Bazel resets for build tools may change, or flatc would be compiled again for each image.
_COPT = "//command_line_option:copt"
_PLATFORMS = "//command_line_option:platforms"

def _dtype_mask(dtypes):
    mask = 0
    for dtype in dtypes:
        if dtype == "-" or dtype not in _DTYPES:
            fail("'%s' is not a dtype. Use PyTorch's names, such as float32, int8 and bool." % dtype)
        mask |= 1 << _DTYPES.index(dtype)
    return mask

def _for_target(settings, attr):
    copts = [] if attr.messages else ["-DWICK_MESSAGES=0"]
    if attr.dtypes:
        copts.append("-DWICK_DTYPE_MASK=0x%x" % _dtype_mask(attr.dtypes))
    return {_COPT: settings[_COPT] + copts, _PLATFORMS: [str(Label("//tools/firmware/cpus:" + attr.cpu))]}

_to_target = transition(implementation = _for_target, inputs = [_COPT], outputs = [_COPT, _PLATFORMS])

def _for_host(settings, _attr):
    return {_COPT: [copt for copt in settings[_COPT] if not copt.startswith("-DWICK_")], _PLATFORMS: []}

# The way back, for a tool that links the operators. Unlike cfg = "exec", it finds them compiled by the host build.
to_host = transition(implementation = _for_host, inputs = [_COPT], outputs = [_COPT, _PLATFORMS])

def _image(ctx):
    image = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = image, target_file = ctx.executable.binary)
    return [DefaultInfo(files = depset([image]), runfiles = ctx.runfiles([image]))]

firmware_image = rule(
    implementation = _image,
    attrs = {
        "binary": attr.label(cfg = _to_target, executable = True),
        "cpu": attr.string(values = CPUS.keys()),
        "dtypes": attr.string_list(),
        "messages": attr.bool(),
    },
)
