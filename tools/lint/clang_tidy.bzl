"""clang-tidy as an aspect, so that each file's verdict is cached. .ci/lint runs it."""

def _compiler_arguments(ctx, context):
    arguments = ctx.actions.args()

    # The compiler's own warnings are the build's business.
    arguments.add("-w")
    arguments.add_all(context.defines, format_each = "-D%s")
    arguments.add_all(ctx.rule.attr.local_defines, format_each = "-D%s")
    arguments.add_all(context.includes, before_each = "-I")
    arguments.add_all(context.quote_includes, before_each = "-iquote")
    arguments.add_all(context.system_includes, before_each = "-isystem")
    arguments.add_all(context.external_includes, before_each = "-isystem")
    return arguments

def _understood_by_clang(option):
    return option.startswith(("-std=", "-D", "-U", "-I")) or option.endswith(("exceptions", "rtti"))

def _clang_tidy(target, ctx):
    if ctx.rule.kind not in ("cc_binary", "cc_library", "cc_test"):
        return []
    libraries = ctx.rule.attr.deps + getattr(ctx.rule.attr, "implementation_deps", [])
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [library[CcInfo].compilation_context for library in [target] + libraries],
    )
    options = [option for option in ctx.rule.attr.copts if _understood_by_clang(option)]
    stamps = []
    for source in ctx.rule.files.srcs:
        if not source.is_source or source.extension not in ("c", "cc"):
            continue
        stamp = ctx.actions.declare_file("%s.tidy/%s.passed" % (ctx.label.name, source.short_path))
        ctx.actions.run_shell(
            # It counts the warnings that it hides in other people's headers, so show its output only on failure.
            command = 'said=$("${@:2}" 2>&1) && touch "$1" || { echo "$said"; exit 1; }',
            arguments = [stamp.path, ctx.attr.clang_tidy, "--quiet", source.path, "--"] +
                        (["-std=c++20"] if source.extension == "cc" else []) +
                        options + [_compiler_arguments(ctx, context)],
            inputs = depset([source, ctx.file._config], transitive = [context.headers]),
            outputs = [stamp],
            mnemonic = "ClangTidy",
            progress_message = "Linting " + source.short_path,
            use_default_shell_env = True,
        )
        stamps.append(stamp)
    return [OutputGroupInfo(clang_tidy = depset(stamps))]

clang_tidy = aspect(
    implementation = _clang_tidy,
    attrs = {
        "clang_tidy": attr.string(doc = "The path of the program."),
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
    },
)
