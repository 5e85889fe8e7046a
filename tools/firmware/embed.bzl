"""Turns a model into a C header and source."""

load(":image.bzl", "to_host")

def _model_sources(ctx):
    ctx.actions.run(
        executable = ctx.executable.embedder,
        arguments = [ctx.file.model.path, ctx.attr.array, ctx.outputs.header.path, ctx.outputs.source.path],
        inputs = [ctx.file.model],
        outputs = [ctx.outputs.header, ctx.outputs.source],
        mnemonic = "WickEmbed",
    )

model_sources = rule(
    implementation = _model_sources,
    attrs = {
        "array": attr.string(),
        "embedder": attr.label(executable = True, cfg = to_host),
        "header": attr.output(),
        "model": attr.label(allow_single_file = True),
        "source": attr.output(),
    },
)
