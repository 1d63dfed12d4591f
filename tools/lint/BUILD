# clang_tidy.bzl is an aspect, which tools/lint/clang_tidy applies.
