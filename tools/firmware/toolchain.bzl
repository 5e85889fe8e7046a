"""A toolchain for each Cortex-M processor, from the arm-none-eabi-gcc that is on PATH."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path")

# Each processor, and the floating-point unit that all its variants with one have.
CPUS = {"cortex-m4": "fpv4-sp-d16", "cortex-m7": "fpv5-sp-d16"}

_COMPILE = [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile, ACTION_NAMES.assemble, ACTION_NAMES.preprocess_assemble]

def _flags(actions, flags):
    return flag_set(actions = actions, flag_groups = [flag_group(flags = flags)])

def _config(ctx):
    link = [ACTION_NAMES.cpp_link_executable]
    machine = ["-mcpu=" + ctx.attr.cpu, "-mfpu=" + CPUS[ctx.attr.cpu], "-mthumb", "-mfloat-abi=hard"]
    external_includes = flag_group(
        flags = ["-isystem", "%{external_include_paths}"],
        iterate_over = "external_include_paths",
        expand_if_available = "external_include_paths",
    )
    features = [
        feature(name = "default_compile_flags", enabled = True, flag_sets = [
            _flags(_COMPILE + link, machine + ["--specs=nano.specs"]),
            _flags(_COMPILE, ["-Os", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"]),
            _flags([ACTION_NAMES.cpp_compile], ["-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"]),
            # A list of dtypes leaves some of the operators' helpers without callers.
            _flags([ACTION_NAMES.cpp_compile], ["-Wno-unused-function"]),
            _flags(link, ["-Wl,--gc-sections"]),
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
        target_system_name = "arm-none-eabi",
        cxx_builtin_include_directories = ctx.attr.include_directories,
        features = features,
        tool_paths = [tool_path(name, ctx.attr.prefix + tool) for name, tool in dict(tools, gcc = "gcc").items()],
    )

_config_rule = rule(
    implementation = _config,
    attrs = {"cpu": attr.string(), "include_directories": attr.string_list(), "prefix": attr.string()},
    provides = [CcToolchainConfigInfo],
)

def arm_gcc_toolchains(name, **kwargs):
    """Defines a cc_toolchain named after each processor.

    Args:
      name: of an empty group of files. The compiler is outside the build, so it has no files to declare.
      **kwargs: the compiler's path up to "gcc" as `prefix`, and its `include_directories`.
    """
    native.filegroup(name = name)
    files = {kind + "_files": name for kind in ["all", "compiler", "dwp", "linker", "objcopy", "strip"]}
    for cpu in CPUS:
        _config_rule(name = cpu + "_config", cpu = cpu, **kwargs)
        native.cc_toolchain(name = cpu, toolchain_config = cpu + "_config", visibility = ["//visibility:public"], **files)

_BUILD = """load("{}", "arm_gcc_toolchains")
arm_gcc_toolchains(name = "no_files", prefix = {}, include_directories = {})
"""

def _installed_arm_gcc(ctx):
    gcc = ctx.which("arm-none-eabi-gcc")
    if not gcc:
        fail("Firmware needs arm-none-eabi-gcc 12 or newer on PATH. On Debian: apt-get install " +
             "gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib")
    said = ctx.execute([gcc, "--specs=nano.specs", "-E", "-v", "-xc++", "/dev/null"], environment = {"LC_ALL": "C"}).stderr
    searched = said.partition("<...> search starts here:")[2].partition("End of search list")[0].strip().splitlines()

    # GCC names a header by whichever of the two spellings is shorter.
    directories = [line.strip() for line in searched] + [str(ctx.path(line.strip()).realpath) for line in searched]
    ctx.file("BUILD", _BUILD.format(Label(":toolchain.bzl"), repr(str(gcc).removesuffix("gcc")), directories))

installed_arm_gcc = repository_rule(implementation = _installed_arm_gcc, configure = True, environ = ["PATH"])
