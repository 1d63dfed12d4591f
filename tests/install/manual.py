"""The code blocks of the manual, as things to do."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).absolute().parents[2]

_BLOCK_OR_HEADING = re.compile(r"^```(\w*)\n(.*?)^```|^#+ ([^\n]*)", re.DOTALL | re.MULTILINE)
_FILE_COMMENT = re.compile(r"(?:#|//) ([\w./]+)(, at the end)?\n")


@dataclass
class Block:
    text: str
    is_commands: bool
    file: str | None  # if its first line is a comment that names one
    is_last_entry: bool  # of that file, which otherwise stays


def blocks_under(page, heading):
    """Those between that heading and the next of any level."""
    blocks, current = [], None
    for language, text, title in _BLOCK_OR_HEADING.findall((ROOT / "docs" / page).read_text()):
        if title:
            current = title
        elif current == heading and (comment := _FILE_COMMENT.match(text)):
            blocks.append(Block(text[comment.end() :], False, comment[1], bool(comment[2])))
        elif current == heading:
            blocks.append(Block(text, language == "sh", None, False))
    assert blocks, f"{page} has no code under {heading}"
    return blocks
