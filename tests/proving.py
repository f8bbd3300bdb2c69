"""Calls the proof engine in this process, on real repositories and with real verifiers."""

import os
from unittest import mock

import yaml
from support import PYTEST, TAX_TEST, Clone

from vibegit.operations.proving.check import check
from vibegit.operations.proving.options import Options
from vibegit.operations.workspace import Workspace

RED = {"tests/test_tax.py": TAX_TEST}


def project(folder, files=None, **proof):
    """The shop, with a contract in its base and no ledger."""
    contract = {".vibe/config.yaml": yaml.safe_dump({"proof": {"verify": PYTEST} | proof})}
    return Clone.with_project(folder, contract | (files or {}), verify=None)


def proved(clone, script="", env=None, **options):
    """Runs the script in the working tree, and checks what it leaves against HEAD."""
    clone.sh(script or "true")
    with mock.patch.dict(os.environ, clone.env | (env or {}), clear=True):
        return check(Workspace(clone.path, mock.Mock()), "HEAD", Options(**options))


def found(checked):
    return {finding.code for finding in checked.proof.findings}


def said(checked):
    return "\n".join(finding.message for finding in checked.proof.findings)


def functions(checked):
    return {function.name.rpartition(".")[2]: function.state for function in checked.proof.functions}


def cells(checked):
    return {cell.name: cell for cell in checked.proof.cells}


def put(path, text):
    """A script that writes a file."""
    return f"mkdir -p $(dirname {path}); cat >{path} <<'END'\n{text}\nEND\n"


def add(path, text):
    return put(path, text).replace("cat >", "cat >>", 1)
