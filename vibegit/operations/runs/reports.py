"""Reports on disk."""

from pathlib import Path

from vibegit.config import report, yaml_text
from vibegit.model.claim import ReportError
from vibegit.model.errors import Refusal
from vibegit.model.names import report_file
from vibegit.model.run import Run


def written(run: Run, checkout: Path) -> bytes | None:
    """What the worker has made of its report. An empty file, the untouched template or a link is no report."""
    path = checkout / report_file(run.id)
    try:
        if path.resolve() != path or not path.is_file():
            return None
        data = yaml_text.read_limited(path)
    except OSError, RuntimeError:
        return None
    template = report.template(run.id, run.launch.agent, run.launch.skill)
    return data if data.strip() and data != template else None


def lint(path: Path) -> list[ReportError]:
    try:
        data = yaml_text.read_limited(path)
    except OSError as error:
        raise Refusal("unreadable_file", f"cannot read {path}: {error.strerror}", "check the path") from None
    return report.read(data, report.named_run(path.name)).errors
