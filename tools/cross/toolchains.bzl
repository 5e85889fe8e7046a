"""Finds the cross compilers of one family of systems, and declares a platform and a C++ toolchain for each target."""

_BINUTILS = ["ar", "nm", "objcopy", "objdump", "strip"]

def _target(cpu, constraints, compiler, tools, link_flags, libc = "unknown"):
    """`cpu` is the --cpu that XNNPACK's BUILD files know the target by, and `compiler` is a command line."""
    return struct(cpu = cpu, constraints = constraints, compiler = compiler, tools = tools, link_flags = link_flags, libc = libc)

def _linux_targets(ctx):
    compiler = ctx.which("aarch64-linux-gnu-gcc")
    if not compiler:
        fail("There is no aarch64-linux-gnu-gcc on PATH. On Debian: apt-get install g++-aarch64-linux-gnu")
    return [_target(
        cpu = "aarch64",
        constraints = ["os:linux", "cpu:aarch64"],
        compiler = [str(compiler), "-fno-canonical-system-headers"],
        tools = {tool: str(compiler).removesuffix("gcc") + tool for tool in _BINUTILS},
        link_flags = ["-Wl,--gc-sections", "-Wl,-z,relro,-z,now", "-lstdc++", "-lm"],
    )]

# With the compiler and the instructions of Android's armeabi-v7a, for which it stands in under qemu-user.
def _armv7_targets(ctx):
    compiler, archiver = ctx.which("clang"), ctx.which("arm-linux-gnueabihf-ar")
    if not compiler or not archiver:
        fail("clang or arm-linux-gnueabihf-ar is not on PATH. On Debian: apt-get install clang g++-arm-linux-gnueabihf")
    prefix = str(archiver).removesuffix("ar")
    return [_target(
        cpu = "armv7a",
        constraints = ["os:linux", "cpu:armv7"],
        compiler = [str(compiler), "--target=armv7a-linux-gnueabihf", "-mfpu=neon", "-D_FILE_OFFSET_BITS=64"],
        tools = {tool: prefix + tool for tool in _BINUTILS},
        link_flags = ["--ld-path=%sld" % prefix, "-Wl,--gc-sections", "-Wl,-z,relro,-z,now", "-lstdc++", "-lm"],
    )]

def _android_targets(ctx):
    prebuilt = ctx.path(ctx.os.environ.get("ANDROID_NDK_HOME", "") + "/toolchains/llvm/prebuilt")
    if not prebuilt.exists:
        fail("Set ANDROID_NDK_HOME to the folder of an Android NDK, r26 or later.")
    tools = str(prebuilt.readdir()[0]) + "/bin/"
    return [
        _target(
            cpu = abi,
            constraints = ["os:android", "cpu:" + cpu],
            # API level 24 is the first at which 32-bit code can have 64-bit file offsets.
            compiler = [tools + "clang", "--target=%s24" % triple, "-D_FILE_OFFSET_BITS=64"],
            tools = {tool: tools + "llvm-" + tool for tool in _BINUTILS},
            link_flags = [
                "-Wl,--gc-sections",
                "-Wl,--no-undefined",
                "-Wl,-z,max-page-size=16384",
                "-lc++_static",
                "-lc++abi",
                "-llog",
                "-lm",
            ],
        )
        for abi, cpu, triple in [
            ("arm64-v8a", "aarch64", "aarch64-linux-android"),
            ("armeabi-v7a", "armv7", "armv7a-linux-androideabi"),
            ("x86_64", "x86_64", "x86_64-linux-android"),
        ]
    ]

def _xcrun(ctx, sdk, *arguments):
    result = ctx.execute(["xcrun", "--sdk", sdk] + list(arguments))
    if result.return_code:
        fail("Building for Apple's systems needs Xcode. xcrun said: " + result.stderr)
    return result.stdout.strip()

def _apple_targets(ctx):
    return [
        _target(
            cpu = apple_cpu,
            constraints = ["os:" + os, "cpu:" + cpu],
            compiler = [_xcrun(ctx, sdk, "--find", "clang"), "--target=" + triple, "-isysroot", _xcrun(ctx, sdk, "--show-sdk-path")],
            tools = {tool: _xcrun(ctx, sdk, "--find", "libtool" if tool == "ar" else tool) for tool in ["ar", "nm", "objdump", "strip"]},
            link_flags = ["-Wl,-dead_strip", "-lc++"],
            libc = "macosx",
        )
        for apple_cpu, os, cpu, sdk, triple in [
            ("ios_arm64", "ios", "aarch64", "iphoneos", "arm64-apple-ios15.0"),
            ("ios_sim_arm64", "ios", "aarch64", "iphonesimulator", "arm64-apple-ios15.0-simulator"),
            ("darwin_arm64", "osx", "aarch64", "macosx", "arm64-apple-macos12.0"),
            ("darwin_x86_64", "osx", "x86_64", "macosx", "x86_64-apple-macos12.0"),
        ]
    ]

_FAMILIES = {"android": _android_targets, "apple": _apple_targets, "armv7": _armv7_targets, "linux": _linux_targets}

# Bazel does not track the headers in these, and refuses any others that have an absolute path.
def _system_folders(ctx, compiler):
    report = ctx.execute(compiler + ["-std=c++20", "-xc++", "-E", "-v", "/dev/null"]).stderr
    searched = report.partition("#include <...> search starts here:")[2].partition("End of search list.")[0]
    folders = [line.removesuffix("(framework directory)").strip() for line in searched.strip().splitlines()]
    return folders + [compiler[i + 1] for i, word in enumerate(compiler) if word == "-isysroot"]

def _cross_toolchains(ctx):
    lines = ['load("%s", "declare_target")' % Label(":declare_target.bzl")]
    for target in _FAMILIES[ctx.attr.family](ctx):
        # The script makes the target part of the compiler, for every action that calls it.
        script = target.cpu + "-cc"
        ctx.file(script, '#!/bin/sh\nexec %s "$@"\n' % " ".join(["'%s'" % word for word in target.compiler]))
        arguments = dict(
            name = target.cpu,
            compiler_script = script,
            constraints = ["@platforms//" + constraint for constraint in target.constraints],
            libc = target.libc,
            link_flags = target.link_flags,
            system_folders = _system_folders(ctx, target.compiler),
            tools = target.tools,
        )
        lines.append("declare_target(%s)" % ", ".join(["%s = %r" % item for item in arguments.items()]))
    ctx.file("BUILD", "\n".join(lines) + "\n")

cross_toolchains = repository_rule(
    implementation = _cross_toolchains,
    attrs = {"family": attr.string(mandatory = True, values = _FAMILIES.keys())},
    environ = ["ANDROID_NDK_HOME", "DEVELOPER_DIR", "PATH"],
    local = True,
)
