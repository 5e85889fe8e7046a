"""A toolchain for each microcontroller, from the GCC for its architecture that is on PATH."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path")

_HARD_FLOAT = ["-mthumb", "-mfloat-abi=hard"]

# Each processor's architecture and flags. A floating-point unit is the one that all its variants with one have.
CPUS = {
    "cortex-m0plus": ("arm", ["-mcpu=cortex-m0plus", "-mthumb"]),
    "cortex-m33": ("arm", ["-mcpu=cortex-m33", "-mfpu=fpv5-sp-d16"] + _HARD_FLOAT),
    "cortex-m4": ("arm", ["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16"] + _HARD_FLOAT),
    "cortex-m55": ("arm", ["-mcpu=cortex-m55"] + _HARD_FLOAT),
    "cortex-m7": ("arm", ["-mcpu=cortex-m7", "-mfpu=fpv5-sp-d16"] + _HARD_FLOAT),
    "rv32imac": ("riscv", ["-march=rv32imac", "-mabi=ilp32"]),
}

_COMPILERS = {
    "arm": ["arm-none-eabi-gcc"],
    "riscv": ["riscv-none-elf-gcc", "riscv32-unknown-elf-gcc", "riscv64-unknown-elf-gcc"],
}

_PACKAGES = {
    "arm": "gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib",
    "riscv": "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf",
}

_COMPILE = [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile, ACTION_NAMES.assemble, ACTION_NAMES.preprocess_assemble]

def _flags(actions, flags):
    return flag_set(actions = actions, flag_groups = [flag_group(flags = flags)])

def _config(ctx):
    link = [ACTION_NAMES.cpp_link_executable]
    external_includes = flag_group(
        flags = ["-isystem", "%{external_include_paths}"],
        iterate_over = "external_include_paths",
        expand_if_available = "external_include_paths",
    )
    features = [
        feature(name = "default_compile_flags", enabled = True, flag_sets = [
            _flags(_COMPILE + link, CPUS[ctx.attr.cpu][1] + [ctx.attr.specs]),
            _flags(_COMPILE, ["-Os", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"]),
            _flags([ACTION_NAMES.cpp_compile], ["-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"] + ctx.attr.library_flags),
            # A list of dtypes leaves some of the operators' helpers without callers.
            _flags([ACTION_NAMES.cpp_compile], ["-Wno-unused-function"]),
            _flags(link, ["-Wl,--gc-sections"] + ctx.attr.library_flags),
        ]),
        feature(name = "external_include_paths", flag_sets = [flag_set(_COMPILE, flag_groups = [external_includes])]),

        # Firmware is never position-independent. These accept the --force_pic of a host build, and add no flag for it.
        feature(name = "supports_pic", enabled = True),
        feature(name = "pic"),
        feature(name = "force_pic_flags"),
    ]
    tools = {tool: tool for tool in ["ar", "cpp", "gcov", "ld", "nm", "objcopy", "objdump", "strip"]}
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = ctx.attr.cpu,
        compiler = "gcc",
        target_cpu = ctx.attr.cpu,
        target_libc = "newlib",
        target_system_name = CPUS[ctx.attr.cpu][0],
        cxx_builtin_include_directories = ctx.attr.include_directories,
        features = features,
        tool_paths = [tool_path(name, ctx.attr.prefix + tool) for name, tool in dict(tools, gcc = "gcc").items()],
    )

_config_rule = rule(
    implementation = _config,
    attrs = {
        "cpu": attr.string(),
        "include_directories": attr.string_list(),
        "library_flags": attr.string_list(),
        "prefix": attr.string(),
        "specs": attr.string(),
    },
    provides = [CcToolchainConfigInfo],
)

def gcc_toolchains(name, architecture, **kwargs):
    """Defines a cc_toolchain named after each processor.

    Args:
      name: of an empty group of files. The compiler is outside the build, so it has no files to declare.
      architecture: of the processors.
      **kwargs: the compiler's path up to "gcc" as `prefix`, and how it finds its libraries.
    """
    native.filegroup(name = name)
    files = {kind + "_files": name for kind in ["all", "compiler", "dwp", "linker", "objcopy", "strip"]}
    for cpu in [cpu for cpu in CPUS if CPUS[cpu][0] == architecture]:
        _config_rule(name = cpu + "_config", cpu = cpu, **kwargs)
        native.cc_toolchain(name = cpu, toolchain_config = cpu + "_config", visibility = ["//visibility:public"], **files)

_BUILD = """load("{}", "gcc_toolchains")
gcc_toolchains(name = "no_files", {})
"""

def _find_gcc(ctx, architecture):
    for name in _COMPILERS[architecture]:
        if ctx.which(name):
            return ctx.which(name)
    fail("Firmware needs %s 12 or newer on PATH. On Debian: apt-get install %s" %
         (" or ".join(_COMPILERS[architecture]), _PACKAGES[architecture]))

def _searched(ctx, command):
    said = ctx.execute(command + ["-E", "-v", "-xc++", "/dev/null"], environment = {"LC_ALL": "C"}).stderr
    lines = said.partition("<...> search starts here:")[2].partition("End of search list")[0].strip().splitlines()

    # GCC names a header by whichever of the two spellings is shorter.
    return [line.strip() for line in lines] + [str(ctx.path(line.strip()).realpath) for line in lines]

def _installed_gcc(ctx):
    gcc = _find_gcc(ctx, ctx.attr.architecture)
    has_nano = ctx.execute([gcc, "-print-file-name=nano.specs"]).stdout.startswith("/")
    specs = "--specs=nano.specs" if has_nano else "--specs=picolibc.specs"
    directories = _searched(ctx, [gcc, specs])
    library_flags = []
    if not [directory for directory in directories if "/c++/" in directory]:
        # Debian 12 has no C++ library for RISC-V. Wick needs only the headers of one, and those for Arm fit.
        borrowed = [directory for directory in _searched(ctx, [_find_gcc(ctx, "arm")]) if "/c++/" in directory]
        ctx.file("libstdc++.a", "!<arch>\n")
        library_flags = ["-isystem" + directory for directory in borrowed] + ["-L" + str(ctx.path("."))]
        directories += borrowed
    arguments = {
        "architecture": ctx.attr.architecture,
        "include_directories": directories,
        "library_flags": library_flags,
        "prefix": str(gcc).removesuffix("gcc"),
        "specs": specs,
    }
    ctx.file("BUILD", _BUILD.format(Label(":toolchain.bzl"), ", ".join(["%s = %r" % pair for pair in arguments.items()])))

installed_gcc = repository_rule(
    implementation = _installed_gcc,
    attrs = {"architecture": attr.string()},
    configure = True,
    environ = ["PATH"],
)
