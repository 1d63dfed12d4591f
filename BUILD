exports_files([".clang-tidy"])

# Everything in this repository: the audience of targets that are not meant for users.
package_group(
    name = "internal",
    packages = ["//..."],
)
