import re
from pathlib import Path

import pytest

from scripts import write_api
from tests.helpers import needs_semantic

ROOT = Path(__file__).parents[1]
PAGES = [
    pytest.param(page, marks=[needs_semantic] if page.stem == "semantic" else [])
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_examples_run_and_print_something(page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)), {})
    assert capsys.readouterr().out.strip()


def test_the_api_reference_is_up_to_date():
    assert write_api.PAGE.read_text("utf-8") == write_api.page(), "Run python -m scripts.write_api"


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], page
