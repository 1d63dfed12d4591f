load("//tools/python:rules.bzl", "python_test")

python_test(
    name = "schemas",
    size = "small",
    data = [
        "released.txt",
        "//ops:index.bzl",
        "//tools/python",
    ],
    main = "schemas_test.py",
)
