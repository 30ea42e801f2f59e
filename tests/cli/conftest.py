import pytest
from click.testing import CliRunner
from PIL import Image

from regioncov.cli.main import cli
from tests.helpers import photo


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command in a folder with example.png, scene.png that holds it, and other.png."""
    monkeypatch.chdir(tmp_path)
    scene = Image.fromarray(photo("astronaut", 256))
    scene.save("scene.png")
    scene.crop((85, 41, 133, 77)).save("example.png")
    Image.fromarray(photo("rocket", 200)).save("other.png")
    return lambda *words: CliRunner().invoke(cli, words, catch_exceptions=False)
