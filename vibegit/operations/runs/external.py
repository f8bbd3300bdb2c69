"""Records work that nobody here watched, such as a pull request. Its commit messages are its claim."""

from msgspec.structs import replace

from vibegit.jobs import process, sandbox
from vibegit.ledger.writer import Draft
from vibegit.locks import locked
from vibegit.model.config import Config
from vibegit.model.errors import Refusal
from vibegit.model.events import Ended, Launched
from vibegit.model.names import CONFIG, RESULTS
from vibegit.model.proof import Terms
from vibegit.model.run import Run
from vibegit.model.text import abbreviate, headline, one_line
from vibegit.operations import branches, fingerprints
from vibegit.operations.proving import check
from vibegit.operations.proving.options import Options, recordable
from vibegit.operations.proving.reading import reading_engine
from vibegit.operations.runs import launch, prove, starting_point, supervisor, worktree
from vibegit.operations.runs.run_files import RunFiles
from vibegit.operations.workspace import Workspace
from vibegit.toolchains.detection import detect

_MOST_COMMITS = 5000
_CLAIM_LIMIT = 64 << 10


def record(
    space: Workspace, revision: str, base: str | None, agent: str, prompt: str, options: Options, deliver_to: str | None
) -> Run:
    """Proves the commits from the base to the revision, and settles them as a run."""
    repository, writer = space.repository, space.writer
    space.ledger.require()
    sandbox.require(repository, recorded=True)
    result, fork = repository.commit(revision), branches.base_of_work(repository, base, revision)
    target = branches.promised(repository, deliver_to or _config(space, fork, result).deliver_to)
    begin = starting_point.at(space, fork, target).base
    config = _config(space, begin, result)
    works = _commits(space, begin, result, revision)
    if revision == "HEAD" and (unseen := worktree.uncommitted(repository)):
        space.console.warn(f"only commits are recorded, without your changes to {abbreviate(unseen, 3)}")
    previous = _earlier_version(space, works)
    event = Launched(
        agent=one_line(agent, 64),
        skill="record",
        base=begin,
        terms=recordable(_terms(space, config, begin, result, prompt, options), space.secrets),
        timeout=0,
        target=target,
        title=headline(space.secrets.mask(prompt.strip() or works[-1].message)),
        parent=previous.id if previous else None,
        attempt=previous.launch.attempt + 1 if previous else 1,
    )
    ended = supervisor.measured(space, begin, Ended("external", result=result))
    claim = space.secrets.mask("\n".join(f"## {work.commit}\n\n{work.message}" for work in reversed(works)))
    run_id = space.new_id("ext")
    files = RunFiles(repository, run_id)
    drafts = [
        Draft(run_id, event, launch.prompt_file(prompt)),
        Draft(run_id, ended, {"report.md": claim[:_CLAIM_LIMIT].encode()}),
    ]
    with process.catching_interrupts(), locked(files.lock):
        if options.holdout:
            files.remember_holdout(options.holdout)
        writer.append(lambda: drafts)
        space.objects.set_ref(RESULTS + run_id, result)
        return prove.first(space, space.ledger.get(Run, run_id), options.opening(config.permissions))


def _config(space: Workspace, base: str, result: str) -> Config:
    """The base's configuration, since the work must have no say; or else one that the user has yet to commit."""
    space.checkouts.fetch_missing(base)
    if config := space.config_at(base):
        return config
    return Config() if space.objects.item(result, CONFIG) else space.config


def _commits(space: Workspace, base: str, result: str, revision: str) -> list[fingerprints.Work]:
    if not space.objects.contains(result, base):
        hint = "name the commit that it was cut from, as `git merge-base` finds it"
        raise Refusal("bad_base", f"{revision} does not grow from {base[:12]}", hint)
    limit = f"--max-count={_MOST_COMMITS + 1}"
    works = fingerprints.work_in(space.repository.git, "--topo-order", limit, f"{base}..{result}")
    if not works:
        hint = "if it is merged already, name the commit before it with --base REV"
        raise Refusal("nothing_to_record", f"{revision} has no commit that its base lacks", hint)
    if len(works) > _MOST_COMMITS:
        raise Refusal("range_too_long", f"{revision} has over {_MOST_COMMITS:,} commits", "name a later --base")
    return works


def _earlier_version(space: Workspace, works: list[fingerprints.Work]) -> Run | None:
    """The latest undelivered run whose result these commits go on from."""
    leads = fingerprints.Leads(space.ledger, works)
    held = [run for work in works for run in leads.to_whole(work) if run.result == work.commit]
    tasks = [run for run in held if not (run.delivered or run.launch.lifecycle or run.launch.commitment)]
    return max(tasks, key=lambda run: run.origin.rank, default=None)


def _terms(space: Workspace, config: Config, base: str, result: str, prompt: str, options: Options) -> Terms:
    """The contract, with the kind of work that the task gives, or else the commits."""
    terms = options.for_task(prompt).over(config.terms)
    with reading_engine(space) as proofs:
        if not terms.verify:
            terms = check.with_detected(space, terms, detect(proofs.project(proofs.tree(base))))
        if options.expect or prompt.strip():
            return terms
        return replace(terms, expect=check.kind_of_commits(proofs, base, result, proofs.tree(result), terms))
