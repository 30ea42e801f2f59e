import re
from pathlib import Path

import pytest

import regioncov as rc
from regioncov import learn
from tests.helpers import needs_semantic

ROOT = Path(__file__).parents[1]
PAGES = [
    pytest.param(page, marks=[needs_semantic] if page.stem == "semantic" else [])
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8") and page.stem != "recipes"  # See test_recipes.py.
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_examples_run_and_print_something(page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)), {})
    assert capsys.readouterr().out.strip()


def test_the_api_reference_lists_every_public_name():
    listed = re.findall(r"^::: (.*)", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)
    public = {f"{module.__name__}.{name}" for module in (rc, learn) for name in module.__all__}
    assert not public - set(listed), "Give each a `:::` line in docs/api.md"


def test_every_page_is_in_the_manuals_contents():
    listed = re.findall(r"[\w-]+\.md", (ROOT / "mkdocs.yml").read_text("utf-8"))
    assert not {page.name for page in ROOT.glob("docs/*.md")} - set(listed), "See mkdocs.yml"


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        text = page.read_text("utf-8")
        for path, anchor in re.findall(r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not path.startswith("../"), f"The site has only docs/, not {path} ({page.name})"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], page


def test_every_source_file_that_the_docs_name_exists():
    folders = ("src", "scripts", "benchmarks", "tests", "examples")
    paths = [path.as_posix() for folder in folders for path in (ROOT / folder).rglob("*.py")]
    for page in [ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/*.md")]:
        for name in re.findall(r"`([\w/]+\.py)`", page.read_text("utf-8")):
            assert any(path.endswith(f"/{name}") for path in paths), (page.name, name)
