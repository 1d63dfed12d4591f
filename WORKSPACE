workspace(name = "tessera")

load("//third_party:dependencies.bzl", "tessera_dependencies")

local_repository(
    name = "rules_cc",
    path = "third_party/rules_cc",
)

tessera_dependencies()
