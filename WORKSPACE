workspace(name = "tessera")

load("//third_party:dependencies.bzl", "tessera_dependencies")

tessera_dependencies()
