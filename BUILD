exports_files([".clang-tidy"])

exports_files(
    [
        "MODULE.bazel",
        "README.md",
    ],
    visibility = [":internal"],
)

# Everything in this repository: the audience of targets that are not meant for users.
package_group(
    name = "internal",
    packages = ["//..."],
)
