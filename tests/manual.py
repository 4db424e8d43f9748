"""The pages of the manual, and their blocks of code."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
TASK_PAGES = sorted(ROOT.glob("docs/tasks/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
EVERY_PAGE = PAGES + TASK_PAGES + GUIDES


def fenced(page, *languages):
    """Each block in one of these languages, as its language and its text."""
    text = page.read_text(encoding="utf-8")
    found = re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return [(language, code) for language, code in found if language in languages]


def blocks(page, *languages):
    return [code for _, code in fenced(page, *languages)]
