"""What tests/install/run can do."""

import functools
import math
import os
import re
import runpy
import shutil
from pathlib import Path

from tests.install.manual import ROOT, blocks_under
from tests.install.project import TOOLCHAIN, Project, fresh_folder, output_of, snapshot

HERE = ROOT / "tests/install"
CHECKOUT = "/path/to/tessera"
TUTORIAL = "adding-an-operator.md"

WARP_OPERATORS = ["affine_grid", "grid_sample", "randn", "sum"]
ENGINE_OPERATORS = ["add", "as_strided", "clone", "copy_", "restride", "sum", "to", "view"]


def check_warp(printed):
    """It prints the gradient of a random transform."""
    elements = re.search(r"tensor\(\[\[\[(.*)\]\]\]\)", printed, re.DOTALL)
    assert elements, printed
    numbers = [float(number) for number in re.split(r"[][,\s]+", elements[1].strip())]
    assert len(numbers) == 6 and all(map(math.isfinite, numbers)), printed


def project_with_warp(name, checkout):
    project = Project(name, {CHECKOUT: checkout})
    source = (ROOT / "examples/warp.cc").read_text()
    assert source in (ROOT / "README.md").read_text(), "the README shows another program"
    project.write("warp.cc", source)
    return project


# Bazel projects.


def git_project(name):
    project = project_with_warp(name, snapshot())
    project.words["COMMIT"] = output_of("git", "rev-parse", "HEAD", cwd=snapshot()).strip()
    project.follow("Bazel with a WORKSPACE")
    project.follow("From git")
    return project


def check_compiled_operators(project):
    index = runpy.run_path(str(ROOT / "ops/index.bzl"))["OPERATORS"]
    needed = WARP_OPERATORS + ENGINE_OPERATORS
    for name in needed:
        needed += [used for used in index[name].get("uses", []) if used not in needed]
    query = "tools/bazel aquery --noinclude_artifacts 'mnemonic(CppCompile, deps(//:warp))'"
    compiled = set(re.findall(r"/(\w+)\.gen\.cc", project.run(query, echo=False))) & set(index)
    assert compiled == set(needed), compiled ^ set(needed)
    assert len(compiled) < len(index) / 10, compiled
    print(f"{len(compiled)} of {len(index)} operators are compiled.")


def from_git():
    project = git_project("git")
    with project.bazel_server():
        check_warp(project.follow("A program"))
        check_compiled_operators(project)


def from_archive():
    """This project has a core/tensor.h too."""
    project = project_with_warp("archive", snapshot())
    make_archive, workspace = blocks_under("install.md", "From a source archive")
    project.follow("Bazel with a WORKSPACE")
    project.words["SHA256"] = project.do(make_archive).split()[0]
    project.do(workspace)
    project.write("core/tensor.h", "#pragma once\n\nstruct Tensor { int rank = 7; };\n")
    project.write("warp.cc", '#include "core/tensor.h"\nstatic_assert(Tensor().rank == 7);\n')
    warp = (ROOT / "examples/warp.cc").read_text().replace("  Tensor ", "  tessera::Tensor ")
    project.write("warp.cc", project.read("warp.cc") + warp)
    build, run = blocks_under("install.md", "A program")
    project.write("BUILD", build.text.replace('"warp.cc"', '"core/tensor.h", "warp.cc"'))
    with project.bazel_server():
        check_warp(project.do(run))


# Packages.


@functools.cache
def oldest_tools():
    """A PATH whose compiler, CMake and Python are the oldest that the packages are for."""
    prefix = Path(output_of(ROOT / "tools/environments/ensure", "oldest").strip())
    compiler = os.environ.get("CXX", prefix / "bin/x86_64-conda-linux-gnu-g++")
    assert shutil.which(compiler), f"there is no compiler {compiler}"
    links = fresh_folder("bin")
    (links / "c++").symlink_to(shutil.which(compiler))
    return [links, prefix / "bin", "/usr/bin", "/bin"]


def sdk_project(name):
    project = project_with_warp(name, ROOT)
    project.follow("The SDK")
    project.isolate(oldest_tools())
    project.run("c++ --version | sed 1q")
    return project


def check_only_warp_is_linked(program):
    symbols = output_of(TOOLCHAIN / "bin/x86_64-conda-linux-gnu-nm", "-C", program)
    assert "tessera::grid_sample(" in symbols
    for absent in ["conv2d(", "matmul(", "sum_out(", "nn::", "jit::"]:
        assert f"tessera::{absent}" not in symbols, absent
    print(f"The program has {program.stat().st_size / 1e6:.1f} MB.")


def with_cmake():
    project = sdk_project("cmake")
    check_warp(project.follow("CMake"))
    check_only_warp_is_linked(project.folder / "build/warp")


def with_pkg_config():
    project = sdk_project("pkg-config")
    check_warp(project.follow("pkg-config"))
    check_only_warp_is_linked(project.folder / "warp")


def whole_sdk():
    """Every header compiles, and every object links with that compiler's own libstdc++."""
    project = sdk_project("whole-sdk")
    include = project.folder / "tessera-sdk/include"
    headers = sorted(path.relative_to(include) for path in include.rglob("*.h"))
    lines = [f'#include "{header}"\n' for header in headers if "internal" not in header.parts]
    project.write("training.cc", "".join(lines) + (HERE / "training.cc").read_text())
    library = "-Wl,--whole-archive tessera-sdk/lib/libtessera.a -Wl,--no-whole-archive"
    options = "-std=c++20 -Wall -Wextra -Werror -Itessera-sdk/include -pthread -static-libstdc++"
    project.run(f"c++ {options} training.cc {library} -o training\n./training")


def wheel():
    project = Project("wheel", {CHECKOUT: ROOT})
    project.follow("The wheel")
    # The checkout's bazel-bin is a link into the toolchain's folder.
    built = "bazel-bin/tools/packaging"
    (project.folder / built).mkdir(parents=True)
    for file in (ROOT / built).glob("*.whl"):
        shutil.copy(file, project.folder / built)
    project.words[CHECKOUT] = project.folder
    project.isolate(oldest_tools())
    assert project.follow("Installing it").endswith("tensor([0., 2.])\n")
    for tool in ["x86_64-conda-linux-gnu-nm", "x86_64-conda-linux-gnu-readelf"]:
        project.run(f'ln -s "$(command -v {tool})" venv/bin/', echo=False)  # for the test below
    project.run(f"venv/bin/python -I {ROOT}/tools/python/bridge_test.py")


# New operators.


def custom_op():
    project = Project("custom-op", {})
    shutil.copytree(snapshot() / "examples/custom_op", project.folder, dirs_exist_ok=True)
    project.write("WORKSPACE", project.read("WORKSPACE").replace("../..", str(snapshot())))
    shutil.copytree(snapshot() / "tools/environments", project.folder / "tools/environments")
    shutil.copy(snapshot() / "tools/bazel", project.folder / "tools")
    with project.bazel_server():
        printed = project.run("tools/bazel test //acme:all\ntools/bazel run //acme:demo")
        # Tessera's own tests run these kernels. What only shows here is a target that is private.
        flags = "--@tessera//cuda:enabled --@tessera//cuda:host_stand_in"
        project.run(f"tools/bazel build --nobuild {flags} //acme:acme_test.cuda")
    assert printed.count("PASSED") == 2, printed
    for line in (HERE / "demo_output.txt").read_text().splitlines():
        assert line in printed, line


def follow_tutorial(project, heading, operator):
    """The scaffold must pass the tests before it is edited, too."""
    scaffold, *edits, test = blocks_under(TUTORIAL, heading)
    with project.bazel_server():
        project.do(scaffold)
        assert "PASSED" in project.run(test.text.splitlines()[-1])
        for block in edits:
            project.do(block)
        assert "PASSED" in project.do(test)
        # A filter that matches no test passes too.
        reports = (project.folder / "bazel-testlogs").rglob("test.xml")
        assert any(f'classname="{operator}"' in report.read_text() for report in reports), operator
    return edits


def new_op_outside():
    project = git_project("new-op-outside")
    shown = follow_tutorial(project, "In your own project", "squared_relu")[0]
    assert project.read("acme/BUILD") == shown.text


def new_op_inside():
    project = Project("new-op-inside", {})
    shutil.copytree(snapshot(), project.folder, dirs_exist_ok=True)
    follow_tutorial(project, "A pointwise operator", "softsign")
    assert "## softsign" in project.read("docs/operators/activation.md")


STEPS = {
    "git": from_git,
    "archive": from_archive,
    "cmake": with_cmake,
    "pkg-config": with_pkg_config,
    "whole-sdk": whole_sdk,
    "wheel": wheel,
    "custom-op": custom_op,
    "new-op-outside": new_op_outside,
    "new-op-inside": new_op_inside,
}
