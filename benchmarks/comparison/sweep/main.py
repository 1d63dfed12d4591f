"""Times drawn calls of every family in Tessera and PyTorch. docs/sweep.md has the method."""

import argparse
import itertools
import sys

import tessera

from benchmarks.comparison import startup
from benchmarks.comparison.settings import (
    parse_amount,
    parse_cores,
    parse_count,
    parse_device,
    parse_instruction_set,
    parse_output_file,
    parse_pattern,
)
from benchmarks.comparison.sweep.case import Case
from benchmarks.comparison.sweep.outcome import Outcome, Sweep, suspects
from benchmarks.comparison.sweep.recipes import FAMILIES, case_named, draw_case

# How long a case is timed in a turn: briefly at first, and for longer if it is to be reported.
_FIRST_SECONDS, _SECOND_SECONDS = 0.004, 0.015


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tools/bazel run //benchmarks:sweep --",
        description="Times drawn calls in Tessera and PyTorch: see docs/sweep.md.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="CASE", help="time only these, such as softmax/0/3")
    add("--seed", type=int, default=0, help="which cases are drawn")
    add("--cases", type=parse_count, default=24, help="how many are drawn for each family")
    add("--filter", type=parse_pattern, default="", help="keep those that this expression finds")
    add("--list", action="store_true", help="print the cases instead")
    add("--scale", type=parse_amount, default=1, help="multiplies the elements of every case")
    add("--worst", type=parse_count, default=20, help="how many are timed again and listed")
    add("--rounds", type=parse_count, default=3, help="turns of each side for those")
    add("--threads", type=parse_count, help="of both sides; by default every available core")
    add("--cpu", type=parse_instruction_set, help="of both sides: baseline, avx2 or avx512")
    add("--pin", type=parse_cores, help="the cores to run on, such as 0-3,8")
    add("--device", type=parse_device, default="cpu", help="cpu, or with CUDA also cuda[:N]")
    add("--markdown", action="store_true", help="print the tables in Markdown")
    add("--json", type=parse_output_file, metavar="FILE", help="also write every case to this file")
    return parser


def _choose_cases(options: argparse.Namespace) -> list[Case]:
    if options.seed < 0:
        raise ValueError(f"expected a seed that is not negative, got {options.seed}")
    cases = [case_named(name, options.scale) for name in options.names] or [
        draw_case(family, options.seed, number, options.scale)
        for family in FAMILIES
        for number in range(options.cases)
    ]
    if chosen := [case for case in cases if options.filter.search(str(case))]:
        return chosen
    raise ValueError(f"no case matches {options.filter.pattern!r}; --list prints them")


def _measure(cases: list[Case], options: argparse.Namespace) -> Sweep:
    startup.limit_instructions(options.cpu)
    threads = startup.claim_cores(options.threads, options.pin)
    try:
        conditions = startup.conditions(options.device, threads, options.pin)
    except tessera.Error as error:
        _parser().error(f"cannot use {options.device}: {error}")
    # PyTorch takes seconds to import, and must not look at the cores before they are pinned.
    from benchmarks.comparison.sweep.runner import Runner

    runner = Runner(threads, options.device, options.scale)
    first: list[Outcome] = []
    if not options.names:
        for family, batch in itertools.groupby(cases, lambda case: case.family):
            startup.progress(family)
            first += runner.measure(list(batch), 1, _FIRST_SECONDS)
        cases = suspects(first, options.worst)
    startup.progress(f"{len(cases)} cases in {options.rounds} rounds")
    again = runner.measure(cases, options.rounds, _SECOND_SECONDS)
    return Sweep(conditions, first, again)


def main() -> int:
    """Fails if a case cannot run or gives another result. A low ratio is only reported."""
    parser = _parser()
    options = parser.parse_args()
    try:
        cases = _choose_cases(options)
    except ValueError as error:
        parser.error(str(error))
    if options.list:
        print("\n".join(map(str, cases)))
        return 0
    sweep = _measure(cases, options)
    print(sweep.to_text(options.markdown))
    if options.json:
        options.json.write_text(sweep.to_json())
    return int(bool(sweep.problems))


if __name__ == "__main__":
    sys.exit(main())
