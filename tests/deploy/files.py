"""The shipped configuration, fitted to a test."""

from pathlib import Path

DEPLOY = Path(__file__).parents[2] / "deploy"


def substituted(name, changes):
    """A shipped file, with this test's paths and addresses."""
    text = (DEPLOY / name).read_text()
    for old, new in changes.items():
        assert old in text, f"{name} no longer has {old}"
        text = text.replace(old, str(new))
    assert "0.0.0.0" not in text
    return text
