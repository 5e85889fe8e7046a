"""Finds this machine's JDK. Bazel's own Java rules would download one, and a set of tools."""

_BUILD = """
package(default_visibility = ["//visibility:public"])

exports_files(["jar", "java", "javac"])

cc_library(
    name = "jni",
    hdrs = glob(["include/**/*.h"], allow_empty = True),
    includes = ["include", "include/darwin", "include/linux"],
    target_compatible_with = {compatible},
)
"""

def _local_jdk(ctx):
    javac = ctx.which("javac")
    homes = [javac.realpath.dirname.dirname] if javac else []
    if ctx.os.environ.get("JAVA_HOME"):
        homes.append(ctx.path(ctx.os.environ["JAVA_HOME"]))
    homes = [home for home in homes if home.get_child("include/jni.h").exists]
    if homes:
        ctx.symlink(homes[0].get_child("include"), "include")
    for tool in ["jar", "java", "javac"]:
        body = "exec '%s/bin/%s' \"$@\"" % (homes[0], tool) if homes else "echo 'There is no JDK: set JAVA_HOME.' >&2; exit 1"
        ctx.file(tool, "#!/bin/sh\n%s\n" % body)

    # Without a JDK, //... skips what needs one.
    ctx.file("BUILD", _BUILD.format(compatible = [] if homes else ["@platforms//:incompatible"]))

local_jdk = repository_rule(implementation = _local_jdk, environ = ["JAVA_HOME"], local = True)
