"""Libraries that show only their entry points, so that an app may also link other copies of what they contain."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

def sealed_shared_library(name, exported_prefix, beside = [], **kwargs):
    """A shared library that exports only the C symbols that start with `exported_prefix`.

    Args:
      name: of the file, such as libwick.so.
      exported_prefix: of the symbols.
      beside: shared libraries that it links, and finds in its own folder.
      **kwargs: as for cc_binary.
    """
    script = name + ".version_script"
    native.genrule(
        name = name + "_exports",
        outs = [script],
        cmd = "echo '{ global: %s*; local: *; };' >$@" % exported_prefix,
    )
    file_name = name.rpartition("/")[2]
    mach_o = ["-Wl,-exported_symbol,_%s*" % exported_prefix, "-Wl,-install_name,@rpath/" + file_name]

    # With -Bsymbolic its calls to its own entry points cannot land in another copy.
    elf = ["-Wl,--version-script=$(execpath %s)" % script, "-Wl,-soname," + file_name, "-Wl,-Bsymbolic"]
    if beside:
        mach_o.append("-Wl,-rpath,@loader_path")
        elf += ["-Wl,-rpath,$$ORIGIN", "-Wl,--no-undefined"]

        # Bazel names them before the archives that need them, and GNU ld has dropped them by then.
        elf += ["-l:" + library.rpartition(":")[2] for library in beside]
    native.cc_binary(
        name = name,
        srcs = beside,
        additional_linker_inputs = [script],
        linkopts = select({
            "@platforms//os:ios": mach_o,
            "@platforms//os:osx": mach_o,
            "//conditions:default": elf,
        }),
        linkshared = True,
        **kwargs
    )

def _sealed_static_library(ctx):
    toolchain = find_cpp_toolchain(ctx)
    linking = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps]).linking_context
    archives = [
        library.pic_static_library or library.static_library
        for linker_input in linking.linker_inputs.to_list()
        for library in linker_input.libraries
    ]
    mach_o = any([ctx.target_platform_has_constraint(os[platform_common.ConstraintValueInfo]) for os in ctx.attr._apple])
    ctx.actions.run(
        executable = ctx.executable._seal,
        arguments = ["mach-o" if mach_o else "elf"] + [file.path for file in [ctx.outputs.out, ctx.file.header] + archives],
        env = {
            "AR": toolchain.ar_executable,
            "CC": toolchain.compiler_executable,
            "NM": toolchain.nm_executable,
            "OBJCOPY": toolchain.objcopy_executable,
            "PATH": "/usr/bin:/bin",
        },
        inputs = depset([ctx.file.header] + archives, transitive = [toolchain.all_files]),
        outputs = [ctx.outputs.out],
        mnemonic = "SealArchive",
    )

sealed_static_library = rule(
    doc = "One archive with all that `deps` need, in which only the functions that `header` declares are global.",
    implementation = _sealed_static_library,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "header": attr.label(allow_single_file = True, mandatory = True),
        "out": attr.output(mandatory = True),
        "_apple": attr.label_list(default = ["@platforms//os:ios", "@platforms//os:osx"]),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_seal": attr.label(default = ":seal_archive.sh", allow_single_file = True, executable = True, cfg = "exec"),
    },
    toolchains = use_cpp_toolchain(),
)
