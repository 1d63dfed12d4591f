"""Prints how many test cases passed and failed, from the build events of one `bazel test`."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def count_program(result: dict[str, Any]) -> Counter[str]:
    """Counts the cases in the report of one test program."""
    counts: Counter[str] = Counter()
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            try:
                report = ElementTree.parse(unquote(urlparse(output["uri"]).path))
            except (OSError, ElementTree.ParseError):
                counts["failed"] += 1
            else:
                counts.update(outcome(case) for case in report.iter("testcase"))
    if result.get("status") != "PASSED":  # a crash or a timeout leaves no failed case behind
        counts["failed"] = max(counts["failed"], 1)
    return counts


def main() -> None:
    counts: Counter[str] = Counter()
    for line in Path(sys.argv[1]).read_text().splitlines():
        if result := json.loads(line).get("testResult"):
            counts += count_program(result)
    print(counts["passed"], counts["failed"])


if __name__ == "__main__":
    main()
