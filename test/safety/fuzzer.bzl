"""Builds a libFuzzer program: Wick's own sources by clang with sanitizers, and its dependencies as they already are.

A C library with the tag "fuzzed" is instrumented too, with ASan alone.
"""

_SANITIZERS = "-fsanitize=address,undefined"
_COPTS = [
    "-std=c++20",
    "-O1",
    "-gline-tables-only",
    "-w",
    "-ffp-contract=off",
    # The wider versions of the vector kernels have the same source, and would take most of the time to build.
    "-DHWY_COMPILE_ONLY_STATIC",
    _SANITIZERS,
    "-fsanitize=fuzzer-no-link",
    # These two need RTTI.
    "-fno-sanitize=vptr,function",
    "-fno-sanitize-recover=all",
]

_C_OPTIONS = ["-xc", "-O1", "-gline-tables-only", "-w", "-fsanitize=address,fuzzer-no-link"]

_ObjectsInfo = provider("The instrumented objects of a library and of those below it.", fields = ["files"])

def _compile(ctx, source, context):
    output = ctx.actions.declare_file("%s.fuzz/%s.o" % (ctx.label.name, source.short_path.removeprefix("../")))
    arguments = ctx.actions.args()
    arguments.add_all(_COPTS if source.extension == "cc" else _C_OPTIONS)
    arguments.add_all([option for option in ctx.rule.attr.copts if option.startswith("-D") or option.endswith(("exceptions", "rtti", "wrapv"))])
    arguments.add_all(context.defines, format_each = "-D%s")
    arguments.add_all(context.includes, before_each = "-I")
    arguments.add_all(context.quote_includes, before_each = "-iquote")
    arguments.add_all(depset(transitive = [context.system_includes, context.external_includes]), before_each = "-isystem")
    arguments.add_all(["-c", source, "-o", output])
    ctx.actions.run(
        executable = "clang++",
        arguments = [arguments],
        inputs = depset([source], transitive = [context.headers]),
        outputs = [output],
        mnemonic = "FuzzCompile",
        progress_message = "Instrumenting " + source.short_path,
        use_default_shell_env = True,
    )
    return output

def _instrument(target, ctx):
    if ctx.rule.kind != "cc_library" or (ctx.label.workspace_name and "fuzzed" not in ctx.rule.attr.tags):
        return [_ObjectsInfo(files = depset())]
    context = target[CcInfo].compilation_context
    language = "c" if ctx.label.workspace_name else "cc"
    own = [_compile(ctx, source, context) for source in ctx.rule.files.srcs if source.extension == language]
    return [_ObjectsInfo(files = depset(own, transitive = [dep[_ObjectsInfo].files for dep in ctx.rule.attr.deps]))]

_instrumented = aspect(implementation = _instrument, attr_aspects = ["deps"])

def _fuzzer(ctx):
    library = ctx.attr.library
    archives = [
        each.pic_static_library or each.static_library
        for linked in library[CcInfo].linking_context.linker_inputs.to_list()
        for each in linked.libraries
        if linked.owner.workspace_name
    ]
    inputs = library[_ObjectsInfo].files.to_list() + archives
    program = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.run_shell(
        # The program has a main() of its own, which chooses the target.
        command = 'clang++ "$@" "$(clang++ -print-runtime-dir)/libclang_rt.fuzzer_no_main-$(uname -m).a"',
        arguments = [_SANITIZERS, "-pthread", "-o", program.path] + [file.path for file in inputs],
        inputs = inputs,
        outputs = [program],
        mnemonic = "FuzzLink",
        use_default_shell_env = True,
    )
    return [DefaultInfo(executable = program, runfiles = ctx.runfiles(files = ctx.files.data))]

wick_fuzzer = rule(
    implementation = _fuzzer,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "library": attr.label(aspects = [_instrumented], doc = "Holds main()."),
    },
    executable = True,
)
