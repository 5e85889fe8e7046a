"""Gathers the source files and headers of C++ libraries, with those of all that they depend on."""

_SourcesInfo = provider("Source files and headers.", fields = ["files"])

def _collect(_target, ctx):
    own = [file for kind in ["srcs", "hdrs", "textual_hdrs"] for file in getattr(ctx.rule.files, kind, [])]
    below = [dep[_SourcesInfo].files for dep in getattr(ctx.rule.attr, "deps", [])]
    return [_SourcesInfo(files = depset(own, transitive = below))]

_sources = aspect(implementation = _collect, attr_aspects = ["deps"])

def _library_sources(ctx):
    return [DefaultInfo(files = depset(transitive = [library[_SourcesInfo].files for library in ctx.attr.libraries]))]

library_sources = rule(implementation = _library_sources, attrs = {"libraries": attr.label_list(aspects = [_sources])})
