load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "recurrent",
    deps = [
        "//ops:add",
        "//ops:cat",
        "//ops:chunk",
        "//ops:dropout",
        "//ops:linear",
        "//ops:mul",
        "//ops:narrow",
        "//ops:select",
        "//ops:sigmoid",
        "//ops:stack",
        "//ops:sub",
        "//ops:sum",
        "//ops:tanh",
    ],
)
