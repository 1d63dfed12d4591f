"""The version of the packages. A test compares it with MODULE.bazel's."""

VERSION = "0.1.0"
