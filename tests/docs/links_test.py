"""Every link of the manual leads to a file, and to a heading where it names one."""

import os
import re
import unittest
from pathlib import Path

ROOT = Path(os.environ["TESSERA_RUNFILES"])
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """The file and anchor of each link inside the repository."""
    text = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for link in re.findall(r"\]\(([^)\s]+)\)", text):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield Path(os.path.normpath(page.parent / path)) if path else page, anchor


class Links(unittest.TestCase):
    def test_every_link_leads_somewhere(self):
        for page in PAGES:
            for target, anchor in links_of(page):
                with self.subTest(f"{page.relative_to(ROOT)}: {target.name}#{anchor}"):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_every_page_can_be_reached_from_the_readme(self):
        reached = [PAGES[0]]
        for page in reached:
            reached += {target for target, _ in links_of(page) if target in PAGES} - set(reached)
        self.assertEqual(set(reached), set(PAGES))
        self.assertGreater(len(reached), 1)


if __name__ == "__main__":
    unittest.main()
