"""Links in the Markdown files, and the pages that the source names, lead somewhere."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
SOURCE_FOLDERS = ".ci bench cmake examples fuzz include python scripts src tests".split()


def prose(page):
    """The page without its fenced code, where `#` and `](` mean other things."""
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def source_files():
    for folder in SOURCE_FOLDERS:
        for path in (ROOT / folder).rglob("*"):
            if path.is_file() and not {"node_modules", "__pycache__"} & set(path.parts):
                yield path


def test_a_missing_page_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A kernel's `time`\n\n```sh\n# A comment\n```\n")
    assert resolves("#a-kernels-time", page)
    assert resolves("page.md#a-kernels-time", page)
    assert not resolves("#a-comment", page)
    assert not resolves("other.md", page)


def test_relative_links_resolve():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^)\s]+)\)", prose(page))
        if "://" not in link
    ]
    assert links
    assert [f"{page}: {link}" for page, link in links if not resolves(link, page)] == []


def test_pages_that_the_source_names_exist():
    mentions = [
        (path, link)
        for path in source_files()
        for link in re.findall(r"docs/[\w/-]+\.md(?:#[\w-]+)?", path.read_text(errors="replace"))
    ]
    assert mentions
    readme = ROOT / "README.md"
    assert [f"{path}: {link}" for path, link in mentions if not resolves(link, readme)] == []
