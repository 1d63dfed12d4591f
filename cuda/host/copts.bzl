"""How the host compiler takes a `.cu` file."""

STAND_IN_CODE_COPTS = [
    "-xc++",
    "-O1",
    "-D__CUDACC__",
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-Wno-unknown-pragmas",
]

STAND_IN_COPTS = STAND_IN_CODE_COPTS + ["-include", "cuda_runtime.h"]  # as nvcc does

# Makes GCC call access_checks.cc before each access through a pointer. No sanitizer is linked.
ACCESS_CHECK_COPTS = [
    "-fsanitize=kernel-address",
    "--param=asan-instrumentation-with-call-threshold=0",
    "--param=asan-globals=0",
    "--param=asan-stack=0",
    "-U__SANITIZE_ADDRESS__",
]
