"""Reads and edits `.vibe/config.yaml`."""

import re
import shlex
from collections import Counter
from typing import Annotated

from msgspec.structs import replace
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from vibegit.agents.registry import PRESETS
from vibegit.config import yaml_edit
from vibegit.config.schema import AnyCase, Form, InsidePath, OneOrMany, Texts, UnknownKey, Word, bad_file, load
from vibegit.config.yaml_text import plain_key
from vibegit.model.config import MOST_ATTEMPTS, MOST_JOBS, Agent, Config, Events, Permissions
from vibegit.model.names import CONFIG, REPORTS, inside_repository
from vibegit.model.packages import Package, whole_setup, whole_verifier
from vibegit.model.proof import Terms

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_PASTED = re.compile("[\xa0\u2018\u2019\u201c\u201d]")


def _typed(command: str) -> str:
    """Refuses a command with a word processor's spaces or quotes, which a shell would take for letters."""
    if "\0" in command:
        raise ValueError("it holds a NUL character")
    if found := _PASTED.search(_QUOTED.sub("", command)):
        what = "a no-break space" if found[0] == "\xa0" else f"the typographic quote {found[0]}"
        raise ValueError(f"it holds {what}; type a plain one")
    return command


def _words(value: object) -> object:
    if isinstance(value, list) and any(isinstance(word, dict) for word in value):
        raise ValueError("put quotes around a word that holds braces or ': '")
    if not isinstance(value, str):
        return value
    if found := re.search(r"[|;&<>]+", _QUOTED.sub("", _typed(value))):
        raise ValueError(f"no shell reads this, so {found[0]} would do nothing; use [sh, -c, '…']")
    return shlex.split(value)


def _program(words: tuple[str, ...]) -> tuple[str, ...]:
    if not words or not words[0].strip():
        raise ValueError("it names no program")
    if re.match(r"\w+=", words[0]):
        raise ValueError("set variables under `env`")
    return words


def _matching(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"'{text[:60]}' is not {what}")
        return text

    return AfterValidator(check)


_Verbatim = Annotated[str, StringConstraints(strip_whitespace=False), _matching(r"[^\0]*", "text")]
_Words = Annotated[tuple[_Verbatim, ...], BeforeValidator(_words)]
_Shell = Annotated[str, AfterValidator(_typed)]
_Command = Annotated[_Shell, _matching("(?s).+", "a command")]
_Shells = Annotated[tuple[_Command, ...], OneOrMany]
_Paths = Annotated[tuple[Annotated[str, _matching(r"[^\0\n]+", "a path")], ...], OneOrMany]
_Variable = Annotated[str, _matching(r"\w+", "the name of one variable")]


class _Agent(Form):
    command: Annotated[_Words, AfterValidator(_program)] | None = None
    args: _Words = ()
    env: dict[_Variable, _Verbatim] = {}
    allow: _Shells = ()
    ignore: Texts = ()
    events: Annotated[Events, AnyCase] | None = None
    linger: float | None = Field(None, gt=0)
    install: str | None = None
    login: str | None = None

    def over(self, preset: Agent) -> Agent:
        given = {key: getattr(self, key) for key in self.model_fields_set}
        added = {
            "env": preset.env | self.env,
            "allow": preset.allow + self.allow,
            "ignore": preset.ignore + self.ignore,
        }
        return replace(preset, **given | added)


def _agent_keys(value: object) -> object:
    """Reads an agent that is given as a command alone."""
    return value if isinstance(value, dict) else {"command": value}


def _runnable(agents: dict[str, _Agent]) -> dict[str, _Agent]:
    for name, agent in agents.items():
        if not agent.command and name.lower() not in PRESETS:
            raise ValueError(f"'{name}' needs a `command`, as it is none of the presets ({', '.join(PRESETS)})")
    return agents


class _Package(Form):
    verify: _Command
    setup: _Shell | None = None
    uses: Texts = ()


def _package_keys(value: object) -> object:
    """Reads a package that is given as its verifier alone."""
    return value if isinstance(value, dict) else {"verify": value}


def _each_folder_once(packages: object) -> object:
    folders = Counter(map(inside_repository, packages)) if isinstance(packages, dict) else Counter()
    for folder, times in folders.items():
        if times > 1:
            raise ValueError(f"the folder '{folder}' is given twice")
    return packages


_Packages = dict[InsidePath, Annotated[_Package, BeforeValidator(_package_keys)]]


class _Proof(Form):
    verify: _Shell | None = None
    setup: _Shell | None = None
    packages: Annotated[_Packages, BeforeValidator(_each_folder_once)] = {}
    link: Annotated[tuple[InsidePath, ...], OneOrMany] = ()
    junit: InsidePath | None = None
    verifier_files: Texts = ()
    known_failures: Texts = ()
    controls: _Shells = ()
    timeout: float = Field(Terms().timeout, gt=0, le=7 * 86400)
    parallel: bool = False
    untested: Texts = ()
    mutants: int = Field(0, ge=0, le=1000)


class _Sandbox(Form):
    network: bool = False
    read: _Paths = ()
    write: _Paths = ()
    sockets: _Paths = ()


class _Deliver(Form):
    to: str | None = None
    probe: _Shell | None = None


class _Config(Form):
    ledger: Annotated[str, AnyCase, _matching("[0-9a-f]{40}|[0-9a-f]{64}", "the full id of a commit")] | None = None
    agent: Word | None = None
    agents: Annotated[dict[Word, Annotated[_Agent, BeforeValidator(_agent_keys)]], AfterValidator(_runnable)] = {}
    attempts: int = Field(Config().attempts, ge=1, le=MOST_ATTEMPTS)
    jobs: int = Field(Config().jobs, ge=1, le=MOST_JOBS)
    reports: Texts = REPORTS
    pass_env: Annotated[tuple[_Variable, ...], OneOrMany] = ()
    proof: _Proof = _Proof.model_construct()
    sandbox: _Sandbox = _Sandbox.model_construct()
    deliver: _Deliver = _Deliver.model_construct()

    @model_validator(mode="before")
    @classmethod
    def _in_their_sections(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        for written in value:
            for section, form in (("proof", _Proof), ("sandbox", _Sandbox), ("deliver", _Deliver)):
                if plain_key(written) in form.model_fields:
                    raise UnknownKey(written, f"indent it under `{section}:`")
        return value


def read(data: bytes, name: str = CONFIG) -> Config:
    form = load(data, _Config, name, "bad_config")
    agents = {}
    for written, agent in form.agents.items():
        if preset := PRESETS.get(written.lower()):
            agents[written.lower()] = agent.over(preset)
        else:
            agents[written] = agent.over(Agent(command=()))
    return Config(
        ledger=form.ledger,
        agent=form.agent,
        agents=agents,
        permissions=Permissions(pass_env=form.pass_env, **dict(form.sandbox)),
        terms=_terms(form.proof, form.reports),
        deliver_to=form.deliver.to or None,
        probe=form.deliver.probe or None,
        attempts=form.attempts,
        jobs=form.jobs,
    )


def _terms(proof: _Proof, reports: tuple[str, ...]) -> Terms:
    """The terms of the file. With packages, the verifier and the set-up are those of all, after the top's own."""
    terms = Terms(reports=reports, **{key: value for key, value in proof if value != "" and key != "packages"})
    if not proof.packages:
        return terms
    packages = [
        Package(folder=folder, verify=each.verify, setup=each.setup or None, uses=each.uses)
        for folder, each in proof.packages.items()
    ]
    if terms.verify or terms.setup:
        packages.insert(0, Package(folder="", verify=terms.verify, setup=terms.setup))
    return replace(terms, packages=tuple(packages), verify=whole_verifier(packages), setup=whole_setup(packages))


def with_ledger(text: str, root: str) -> str:
    """The file with this root pinned, and all else as it was."""
    return _with(text, {("ledger",): root})


def with_proof(text: str, terms: Terms, package: str = "") -> str:
    """The file with what these terms declare in its `proof` section, and all else as it was.

    With a `package`, the verifier and the set-up are that folder's.
    """
    section = ("proof", "packages", yaml_edit.Name(package)) if package else ("proof",)
    commands = {(*section, key): getattr(terms, key) for key in ("verify", "setup")}
    return _with(text, commands | {("proof", key): getattr(terms, key) for key in ("junit", "link")})


def _with(text: str, values: dict[tuple[str, ...], str | tuple[str, ...]]) -> str:
    read(text.encode(errors="replace"))
    try:
        for keys, value in values.items():
            if value:
                text = yaml_edit.with_value(text, keys, value)
    except ValueError as error:
        raise bad_file(CONFIG, f"{error}; write it out", "bad_config") from None
    return text
