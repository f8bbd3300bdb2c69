"""Specs and manifests that YAML would read otherwise than their writer meant."""

import pytest
from paper import refused

from vibegit.config import manifest, spec

CONTAINS = "objective: Close it\ncriteria:\n- id: news\n  file_contains:\n    path: NEWS\n    text: "


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (spec.read, CONTAINS + "Fixes #12\n"),
        (spec.read, CONTAINS + "Café fixes\r\n      issue #12\r\n"),
        (spec.read, "objective: Close #12\n"),
        (spec.read, "objective: x\ncriteria:\n- id: a\n  file_exists: notes/issue #12\n"),
        (manifest.read, "stages:\n- id: fix\n  phase: write\n  brief: See #12\n"),
    ],
)
def test_text_is_never_cut_at_a_hash(tmp_path, read, text):
    (tmp_path / "given.yaml").write_bytes(text.encode())
    assert "#12' at the #" in refused(read, tmp_path / "given.yaml").message


@pytest.mark.parametrize(("written", "text"), [("'Fixes #12' #why", "Fixes #12"), ("C#  # a comment", "C#")])
def test_quotes_and_comments_read_as_in_yaml(tmp_path, written, text):
    (tmp_path / "given.yaml").write_text(f"stall_limit: 2 #tight\n{CONTAINS}{written}\n")
    assert spec.read(tmp_path / "given.yaml").criteria[0].text == text


@pytest.mark.parametrize("opening", ["```yaml\n", "~~~\n", "Here is the file:\n\n```\n"])
def test_a_fence_is_named(tmp_path, opening):
    (tmp_path / "given.yaml").write_text(f"{opening}objective: Close it\n```\n")
    assert "Markdown code fence" in refused(spec.read, tmp_path / "given.yaml").message
