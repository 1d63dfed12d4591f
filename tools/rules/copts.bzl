"""The options that C++ in this repository is compiled with."""

COPTS = [
    "-std=c++20",
    "-ffp-contract=off",  # results must not depend on what the compiler happens to inline
    "-ffunction-sections",
    "-fdata-sections",
    "-fno-semantic-interposition",
    "-fvisibility-inlines-hidden",
]

# Tests spend their time in the library, so optimising them further only slows the build.
TEST_COPTS = ["-O1"]

# For the generator, which runs for milliseconds, while every build waits for it to compile.
UNOPTIMISED = ["-O0", "-U_FORTIFY_SOURCE"]
