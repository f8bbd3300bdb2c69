"""Commits of a later format are no faults, whatever their shape, and a stranger gains nothing by them."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from inside import again, enter, failed_run, launched
from support import LEDGER

from vibegit.git.commits import commit_text
from vibegit.model import events as ev
from vibegit.model import message
from vibegit.model.names import MERGES, SEEN, folder, ledger_path
from vibegit.operations.delivery.verify import verify
from vibegit.signing.runner_key import RunnerKey

LATER = message.FORMAT + 1
NEW_RUN = "impl-20270102-143005-3fa9c1"
STRANGER = RunnerKey(Ed25519PrivateKey.from_private_bytes(bytes(32)))


class Forge:
    """Writes ledger commits by hand, as another release would. The ledger starts with one run and its prompt."""

    def __init__(self, shop, monkeypatch):
        self.shop, self.space = shop, enter(shop, monkeypatch)
        self.objects = self.space.objects
        self.run = failed_run(self.space, {"prompt.md": b"The task.\n"})
        self.prompt = ledger_path(self.run, "prompt.md")

    def tree(self, edits, on=None):
        items = {path: text and self.objects.write_file(text) for path, text in edits.items()}
        return self.objects.edit(self.objects.commit(on or self.shop.tip()).tree, items)

    def commit(self, text, tree, key=None, parents=None):
        payload = commit_text(tree, parents or [self.shop.tip()], "A <a@example.test>", 1_900_000_000, text)
        commit = self.objects.write("commit", (key or self.space.runner).sign_commit(payload))
        self.objects.set_ref(LEDGER, commit)
        return commit

    def later(self, tree, key=None, parents=None, **fields):
        envelope = {"format": LATER, "stream": NEW_RUN, "event": {"type": "teleported"}} | fields
        return self.commit(f"teleported\n\n{json.dumps(envelope)}\n\nEvent: teleported\n".encode(), tree, key, parents)

    def ordinary(self, tree, key=None, parents=None, stream="signal-go", event=None, after=(), files=None):
        text = message.write(message.Message(stream, after, files or {}, event or ev.Signalled()), None)
        return self.commit(text, tree, key, parents)

    def problems(self):
        return [(each.code, each.commit) for each in verify(again(self.shop).ledger.from_scratch())]

    def files_after_honest_work(self):
        """The tree's files once this release has appended a run, less that run's own."""
        run = failed_run(again(self.shop), {"prompt.md": b"Another.\n"})
        assert self.problems() == []
        self.shop.sh("git fsck --strict")
        files = {path: self.objects.read(item.id) for path, item in self.objects.files(self.shop.tip()).items()}
        assert files.pop(ledger_path(run, "prompt.md")) == b"Another.\n"
        return files


@pytest.fixture
def forge(shop, monkeypatch):
    return Forge(shop, monkeypatch)


def test_what_an_enrolled_key_adds_is_carried_on(forge):
    added = dict.fromkeys(("Index.JSON", "runs.txt", "runs-old/a", "runs/1999", "runs/a b/ü"), b"New.\n")
    forge.later(forge.tree(added), files={"../Not a name": 7}, new=True)
    assert forge.files_after_honest_work() == added | {forge.prompt: b"The task.\n"}
    assert again(forge.shop).ledger.state(NEW_RUN).doubt == "unsupported"


@pytest.mark.parametrize("key", [None, STRANGER], ids=["enrolled", "stranger"])
@pytest.mark.parametrize("deed", ["drops", "replaces", "blocks the folder", "empties"])
def test_no_key_drops_or_replaces_a_file(forge, key, deed):
    edits = {
        "drops": {forge.prompt: None},
        "replaces": {forge.prompt: b"Forged.\n"},
        "blocks the folder": {"runs": b"A file.\n"},
    }
    forge.later(forge.tree(edits[deed]) if deed in edits else forge.objects.empty_tree, key)
    assert forge.files_after_honest_work() == {forge.prompt: b"The task.\n"}


@pytest.mark.parametrize("named", [True, False])
def test_a_stranger_plants_nothing(forge, named):
    blob = forge.objects.write("blob", b"All is well.\n")
    tree = forge.tree({ledger_path(forge.run, "report.md"): b"All is well.\n"})
    forge.later(tree, STRANGER, stream=forge.run, files={"report.md": blob} if named else {})
    forge.ordinary(tree, STRANGER, stream="signal-also")
    assert forge.files_after_honest_work() == {forge.prompt: b"The task.\n"}
    run = again(forge.shop).ledger.state(forge.run)
    assert (run.doubt, run.report) == (None, None)


def test_a_stranger_plants_nothing_in_a_stream_whose_rules_are_unknown(forge):
    forge.later(forge.tree({}), stream=forge.run)
    blob = forge.objects.write("blob", b"All is well.\n")
    tree = forge.tree({ledger_path(forge.run, "report.md"): b"All is well.\n"})
    forge.ordinary(tree, STRANGER, stream=forge.run, event=ev.Reviewed("Seen."), files={"report.md": blob})
    assert forge.files_after_honest_work() == {forge.prompt: b"The task.\n"}


@pytest.mark.parametrize("key", [None, STRANGER], ids=["enrolled", "stranger"])
@pytest.mark.parametrize("believed_it", [True, False])
def test_an_ordinary_event_may_come_from_a_release_that_believed_either_tree(forge, key, believed_it):
    before = forge.shop.tip()
    later = forge.later(forge.tree({"index.json": b"{}"}), key)
    stream = NEW_RUN.replace("impl", "fix")
    path = ledger_path(stream, "prompt.md")
    tree = forge.tree({path: b"Next.\n"}, on=later if believed_it else before)
    files = {"prompt.md": forge.objects.write("blob", b"Next.\n")}
    forge.ordinary(tree, stream=stream, event=launched(), files=files)
    assert {path, forge.prompt} <= forge.files_after_honest_work().keys()
    assert again(forge.shop).ledger.state(stream).doubt is None


@pytest.mark.parametrize("key", [None, STRANGER], ids=["enrolled", "stranger"])
def test_an_ordinary_event_with_any_other_tree_is_still_a_fault(forge, key):
    forge.later(forge.tree({"index.json": b"{}"}), key)
    forged = forge.ordinary(forge.tree({"planted": b"x"}))
    assert forge.problems() == [("bad_tree", forged)]


def test_an_event_need_not_name_a_strangers_as_its_predecessor(forge):
    last = forge.shop.tip()
    forge.later(forge.tree({"index.json": b"{}"}), STRANGER, stream=forge.run)
    forge.ordinary(forge.tree({}, on=last), stream=forge.run, event=ev.Reviewed("Seen."), after=(last,))
    assert forge.problems() == []


@pytest.mark.parametrize("stream", [NEW_RUN, MERGES, "Task/7", None])
def test_any_stream_and_any_number_of_parents_will_do(forge, stream):
    parents = forge.shop.sh(f"git rev-list -3 {LEDGER}").split()
    forge.later(forge.tree({}), parents=parents, stream=stream)
    forge.later(forge.tree({}), stream=stream)
    assert forge.files_after_honest_work() == {forge.prompt: b"The task.\n"}


@pytest.mark.parametrize("key", [None, STRANGER], ids=["enrolled", "stranger"])
@pytest.mark.parametrize("merged_by", ["this release", "the later one"])
def test_a_fork_with_a_later_format_on_one_side_is_joined(forge, key, merged_by):
    fork = forge.shop.tip()
    theirs = forge.later(forge.tree({"index.json": b"{}"}), key)
    for ref in (LEDGER, SEEN):
        forge.objects.set_ref(ref, fork)
    ours = failed_run(again(forge.shop), {"prompt.md": b"Ours.\n"})
    if merged_by == "this release":
        assert again(forge.shop).writer.join([theirs]) == []
    else:
        tree = forge.tree({"index.json": b"{}"})
        forge.ordinary(tree, key, parents=[forge.shop.tip(), theirs], stream=MERGES, event=ev.Merged())
    expected = {forge.prompt, ledger_path(ours, "prompt.md")} | (set() if key else {"index.json"})
    assert forge.files_after_honest_work().keys() == expected


def test_a_later_format_in_the_usual_layout_keeps_its_files_whoever_signed_it(forge):
    blob = forge.objects.write("blob", b"Theirs.\n")
    name = f"prompt-{blob[:12]}.md"
    path = "/".join((*folder(NEW_RUN), name))
    forge.later(forge.tree({path: b"Theirs.\n"}), STRANGER, files={name: blob})
    assert forge.files_after_honest_work().keys() == {forge.prompt, path}


def test_a_later_format_must_still_be_signed(forge):
    text = json.dumps({"format": LATER, "stream": NEW_RUN, "event": {}})
    commit = forge.objects.write_commit(
        forge.objects.empty_tree, [forge.shop.tip()], "A <a@example.test>", f"new\n\n{text}\n\n"
    )
    forge.objects.set_ref(LEDGER, commit)
    assert forge.problems() == [("unsigned", commit)]
