workspace(name = "wick")

load("//:deps.bzl", "wick_dependencies", "wick_test_dependencies")

wick_dependencies()

wick_test_dependencies()

# Dependencies' BUILD files load these rules, but Wick builds none of the targets that use them.
local_repository(
    name = "rules_python",
    path = "third_party/stand_ins/rules_python",
)
