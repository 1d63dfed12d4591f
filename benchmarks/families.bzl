"""One Google Benchmark program per operator family."""

load("//tools/rules:cc.bzl", "tessera_binary")

def family_benchmarks(name, srcs, extra_deps):
    """Makes a program `<family>_benchmark` of each source.

    Args:
      name: The name of a target that builds them all.
      srcs: Files named `<family>_benchmark.cc`.
      extra_deps: A family's name to what its benchmark needs besides that family's operators.
    """
    programs = [src.removesuffix(".cc") for src in srcs]
    for program in programs:
        family = program.removesuffix("_benchmark")
        tessera_binary(
            name = program,
            srcs = [program + ".cc"],
            deps = extra_deps.get(family, []) + [
                ":measure",
                "//ops:%s.family" % family,
                "@google_benchmark//:benchmark_main",
            ],
        )
    native.filegroup(name = name, srcs = programs)
