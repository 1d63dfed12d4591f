"""The private targets that the macros of defs.bzl build on.

Bazel checks their visibility against the package that calls a macro, so each has a public alias
here. Like everything under `internal/`, those may change.
"""

PARTS = [
    "//autograd:recording",
    "//core:api",
    "//core:runtime",
    "//core/math:elementary",
    "//core/math:vec",
    "//core/math:vocabulary",
    "//ops:base",
    "//ops/by_name:table",
    "//ops/pointwise",
    "//ops/wrapper:arguments",
]

CUDA_PARTS = [
    "//cuda/kernels",
    "//cuda/kernels:items",
    "//cuda/kernels:pointwise",
]

TEST_PARTS = [
    "//tests/harness",
    "//tests/harness:family_runner",
    "//tests/harness:needs_gpu",
]

def alias_name(label):
    return label.removeprefix("//").replace("/", ".").replace(":", ".")

def part(label):
    """Returns the label of the alias of `label`, as a string that means the same in any repository."""
    return str(Label(":" + alias_name(label)))
