load("//tests/harness:family_test.bzl", "family_test")

family_test(
    name = "attention",
    cuda_deps = [
        "//cuda:device",
        "//cuda:memory",
    ],
    deps = [
        "//ops:add",
        "//ops:amax",
        "//ops:dropout",
        "//ops:expand",
        "//ops:fill_",
        "//ops:full",
        "//ops:gt",
        "//ops:matmul",
        "//ops:mul",
        "//ops:narrow",
        "//ops:ones",
        "//ops:permute",
        "//ops:repeat_interleave",
        "//ops:softmax",
        "//ops:sum",
        "//ops:to",
        "//ops:transpose",
        "//ops:tril",
        "//ops:where",
    ],
)
