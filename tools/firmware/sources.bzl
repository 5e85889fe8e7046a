"""Gathers the source files and headers of C++ libraries, with those of all that they depend on, for a program to hold."""

_SourcesInfo = provider("Source files and headers.", fields = ["files"])

def _collect(_target, ctx):
    own = [file for kind in ["srcs", "hdrs", "textual_hdrs"] for file in getattr(ctx.rule.files, kind, [])]
    below = [dep[_SourcesInfo].files for dep in getattr(ctx.rule.attr, "deps", [])]
    return [_SourcesInfo(files = depset(own, transitive = below))]

_sources = aspect(implementation = _collect, attr_aspects = ["deps"])

# Takes the output, and then each file's name and path.
_STORE = r"""
out=$1
shift
while (($# > 0)); do
  printf '{"%s", R"stored(%s\n)stored"},\n' "$1" "$(<"$2")"
  shift 2
done >"$out"
"""

def _stored_sources(ctx):
    files = depset(ctx.files.files, transitive = [library[_SourcesInfo].files for library in ctx.attr.libraries])
    arguments = [ctx.outputs.out.path]
    for file in files.to_list():
        # As an #include names it.
        arguments += [file.short_path.rpartition("include/")[2].removeprefix("../%s/" % ctx.label.workspace_name), file.path]
    ctx.actions.run_shell(command = _STORE, arguments = arguments, inputs = files, outputs = [ctx.outputs.out])

stored_sources = rule(
    doc = "Writes `{name, text},` in C++ for each of the files, and for each source of the libraries.",
    implementation = _stored_sources,
    attrs = {
        "files": attr.label_list(allow_files = True),
        "libraries": attr.label_list(aspects = [_sources]),
        "out": attr.output(),
    },
)
