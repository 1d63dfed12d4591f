filegroup(
    name = "operators",
    srcs = glob(["operators/*.md"]),
    visibility = ["//tests/codegen:__pkg__"],
)
