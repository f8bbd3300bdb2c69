"""The door to objects and refs. Each test runs on libgit2, and on git's own commands in each kind of repository."""

import os
import re
import signal
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from inside import enter
from support import SHOP, Clone, eventually

from vibegit.git import libgit2
from vibegit.git.objects import Item, Objects, Unreadable, is_branch_name
from vibegit.git.plumbing import PlumbingStore
from vibegit.git.repository import Repository
from vibegit.model.errors import Refusal

GIT = tuple(map(int, re.findall(r"\d+", subprocess.check_output(["git", "version"], text=True))[:2]))
KINDS = {
    "libgit2": "",
    "plumbing": "",
    "sha256": "--object-format=sha256",
    "reftable": "--ref-format=reftable",
    "both": "--object-format=sha256 --ref-format=reftable",
}


@pytest.fixture(params=KINDS)
def kind(request):
    if "reftable" in KINDS[request.param] and GIT < (2, 45):
        pytest.skip("this git has no reftable")
    return request.param


@pytest.fixture
def clone(tmp_path, monkeypatch, kind):
    clone = Clone(tmp_path / "first", git3=False)
    clone.sh(f"git config --global safe.bareRepository explicit; git init -q {KINDS[kind]}")
    clone.commit(SHOP)
    enter(clone, monkeypatch)
    return clone


@pytest.fixture
def objects(clone, kind):
    return opened(clone.path / ".git", kind)


def opened(gitdir, kind):
    if kind == "plumbing":
        return Objects(gitdir, PlumbingStore(gitdir))
    return Objects(gitdir)


def file_of(clone, id_):
    return clone.path / ".git/objects" / id_[:2] / id_[2:]


def test_libgit2_is_used_wherever_it_can_be(clone, kind):
    assert bool(libgit2.open_store(clone.path / ".git")) == (not KINDS[kind])


def test_what_is_written_is_what_git_reads(clone, objects):
    clone.sh("git config core.autocrlf true; echo '* text' >.git/info/attributes")
    for data in (b"", b"one\r\ntwo", bytes(range(256)) * 1000):
        blob = objects.write("blob", data)
        assert (objects.has(blob), objects.size(blob), objects.read(blob)) == (True, len(data), data)
        assert subprocess.check_output(["git", "cat-file", "blob", blob], cwd=clone.path) == data
    commit = objects.write_commit(objects.commit(objects.head()).tree, [objects.head()], "A <a@example.test>", "Hi\n")
    assert clone.sh(f"git fsck --strict --no-dangling; git log -1 --format=%P%s {commit}") == f"{objects.head()}Hi"


def test_only_a_whole_id_names_an_object(objects):
    head = objects.head()
    for name in ("", "HEAD", head[:-1], f"{head}^{{tree}}", f"{head}\ninfo {head}", "1" * 40, "1" * 64):
        assert not objects.has(name) and not objects.contains(head, name)
        for method in (objects.read, objects.size, objects.entries):
            with pytest.raises(Unreadable):
                method(name)
    assert objects.commit(head).message == b"A change\n"


@pytest.mark.parametrize("damage", ["empty", "rubbish", "cut short", "another object"])
def test_a_damaged_object_is_unreadable_and_the_next_is_not(clone, objects, damage):
    good, bad = objects.write("blob", b"good"), objects.write("blob", os.urandom(50_000))
    file = file_of(clone, bad)
    contents = {"cut short": file.read_bytes()[:9000], "another object": file_of(clone, good).read_bytes()}
    file.unlink()
    file.write_bytes((contents | {"empty": b"", "rubbish": b"rubbish"})[damage])
    with pytest.raises(Unreadable):
        objects.read(bad)
    assert objects.read(good) == b"good"
    absent = "1" * len(good)
    assert [data for _, data in objects.read_many([good, bad, absent, good, bad])] == [
        b"good",
        None,
        None,
        b"good",
        None,
    ]


def test_replace_refs_are_ignored(clone, objects):
    one, other = objects.write("blob", b"one"), objects.write("blob", b"other")
    clone.sh(f"git replace {one} {other}")
    assert objects.read(one) == b"one"


def test_a_partial_clone_is_not_made_to_fetch(clone, kind):
    ref_format = KINDS["reftable"] if "reftable" in KINDS[kind] else ""
    clone.sh("git config uploadpack.allowFilter true")
    clone.sh(f"git clone -q --bare --filter=blob:none {ref_format} file://$PWD ../partial.git")
    objects = opened(clone.path.parent / "partial.git", kind)
    assert not objects.has(objects.item(objects.head(), "shop.py").id)
    with pytest.raises(Unreadable):
        objects.file(objects.head(), "shop.py")


def test_objects_are_found_after_git_has_packed_them(clone, objects):
    first = objects.head()
    objects.read(first)
    clone.commit({"new": "text"})
    clone.sh("git gc -q")
    assert objects.file(objects.head(), "new") == b"text"
    assert objects.contains(objects.head(), first) and not objects.contains(first, objects.head())
    assert [commit.parents for commit in objects.commits_since(first, objects.head())] == [(first,)]
    assert all(objects.read(id_) == data for id_, data in objects.read_ahead(objects.head()))


def test_trees_are_edited_as_git_would_write_them(clone, objects):
    tree = clone.sh("git rev-parse HEAD^{tree}")
    paths = ("tests.py", "tests-x", "tests0", "shop.py/inner", "a/b/c", "with space\nand é")
    edits = {"shop.py": None, "tests/test_total.py": None} | dict.fromkeys(paths, Item(objects.write("blob", b"x")))
    clone.sh("git rm -q shop.py")
    clone.commit(dict.fromkeys(paths, "x"))
    kept = {"tests/test_total.py": objects.item(tree, "tests/test_total.py")}
    assert objects.edit(tree, edits | kept) == clone.sh("git rev-parse HEAD^{tree}")
    assert {path for path, _, _ in objects.changes(tree, objects.edit(tree, edits))} == edits.keys()
    assert objects.edit(tree, dict.fromkeys(objects.files(tree))) == clone.sh("git mktree")


def test_a_malformed_tree_is_unreadable(objects):
    whole = objects.read(objects.commit(objects.head()).tree)
    for data in (whole[:-1], b"x" + whole, whole + b"\n"):
        with pytest.raises(Unreadable):
            objects.entries(objects.write("tree", data))


def test_equal_subtrees_are_not_read(clone, objects):
    before = objects.head()
    clone.commit({"README.md": "More.\n"})
    file_of(clone, clone.sh("git rev-parse HEAD:tests")).unlink()
    assert [path for path, _, _ in objects.changes(before, objects.head())] == ["README.md"]


def test_refs_are_read_loose_packed_or_symbolic(clone, objects):
    repository, head, name = Repository(clone.path), objects.head(), "refs/vibe/one"
    objects.set_ref(name, head)
    clone.sh(f"git update-ref {name}-2 HEAD; git symbolic-ref refs/alias {name}; git tag refs/vibe/two")
    for _ in range(2):
        names = (name, "refs/alias", "refs/vibe/on", "refs/vibe", f"{name}/x", "refs/vibe/two")
        assert list(map(repository.ref, names)) == [head, head, None, None, None, None]
        clone.sh("git pack-refs --all")
    assert not objects.swap(name, None, head) and not objects.swap("refs/vibe/two", head, None)
    objects.set_ref(name, None)
    assert repository.ref(name) is None


def test_a_swap_has_one_winner(clone, objects, kind):
    objects.set_ref("refs/count", objects.write("blob", b"0"))
    repository = Repository(clone.path)

    def count_up(objects):
        won = 0
        while won < 10:
            old = repository.ref("refs/count")
            won += objects.swap("refs/count", old, objects.write("blob", b"%d" % (int(objects.read(old)) + 1)))

    racers = []
    for _ in range(3):
        if not (pid := os.fork()):  # each goes on with the parent's `objects`, as a queue's children may
            try:
                count_up(objects)
            finally:
                os._exit(0)
        racers.append(pid)
    count_up(objects)
    for pid in racers:
        os.waitpid(pid, 0)
    assert clone.sh("git cat-file blob refs/count") == "40"


def test_threads_get_their_own_answers(objects):
    contents = [b"%d" % number * number for number in range(50)]
    ids = [objects.write("blob", data) for data in contents]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(objects.read, ids * 4)) == contents * 4


def test_a_git_that_has_been_killed_is_started_again(objects):
    earlier = set(psutil.Process().children())
    blob = objects.write("blob", b"one")
    objects.read(blob)
    for child in set(psutil.Process().children()) - earlier:
        child.send_signal(signal.SIGKILL)
        eventually(lambda child=child: child.status() == psutil.STATUS_ZOMBIE)
    assert objects.read(objects.write("blob", b"two")) == b"two"


def test_a_dead_gits_lock_is_cleared(clone, objects, kind):
    lock = clone.path / ".git" / ("reftable/tables.list.lock" if "reftable" in KINDS[kind] else "refs/one.lock")
    lock.touch()
    os.utime(lock, (time.time() - 60,) * 2)
    assert objects.swap("refs/one", None, objects.head()) and not lock.exists()


def test_a_live_gits_lock_is_waited_for(clone, objects):
    head, other = objects.head(), objects.write("blob", b"other")
    command = ["git", "update-ref", "--stdin"]
    with subprocess.Popen(command, cwd=clone.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as git:
        print(f"start\ncreate refs/one {head}\nprepare", file=git.stdin, flush=True)
        assert [git.stdout.readline() for _ in range(2)] == ["start: ok\n", "prepare: ok\n"]
        with ThreadPoolExecutor() as pool, pytest.MonkeyPatch.context() as patch:
            patch.setattr(time, "time", lambda now=time.time: now() + 60)  # so the lock looks old
            swapped = pool.submit(objects.swap, "refs/one", None, other)
            time.sleep(0.8)
            git.communicate("commit\n")
    assert (git.returncode, swapped.result(), clone.sh("git rev-parse refs/one")) == (0, False, head)


def test_no_hook_fires(clone, objects):
    clone.sh("printf '#!/bin/sh\\ntouch ~/fired\\n' >~/hook; install ~/hook .git/hooks/reference-transaction")
    clone.sh("git config hook.mine.command 'sh ~/hook'; git config hook.mine.event reference-transaction")
    objects.set_ref("refs/one", objects.head())
    assert not (clone.home / "fired").exists()


def test_a_shared_repository_gets_the_modes_that_it_asks_for(clone, kind):
    clone.sh("git config core.sharedRepository 0660")
    before = set(clone.path.glob(".git/**/*"))
    objects = opened(clone.path / ".git", kind)
    objects.set_ref("refs/vibe/one", objects.write("blob", b"shared"))
    made = [path.stat().st_mode for path in set(clone.path.glob(".git/**/*")) - before]
    assert made and all(mode >> 3 & 7 == mode >> 6 & 7 and not mode & stat.S_IRWXO for mode in made)


def test_a_bare_repository_opens_only_when_it_is_named(clone):
    clone.sh("git clone -q --bare . ../bare.git")
    bare = clone.path.parent / "bare.git"
    with pytest.raises(Refusal) as refusal:
        Repository(bare)
    assert "--git-dir" in refusal.value.hint
    assert Repository(bare, located={"GIT_DIR": "."}).commit("HEAD") == clone.sh("git rev-parse HEAD")


def test_branch_names_are_those_that_git_takes():
    assert all(map(is_branch_name, ("main", "fix/a-b_c", "v1.2", "größe")))
    assert not any(map(is_branch_name, ("", "HEAD", "a..b", "a b", "a.lock", "a/", "a//b", "a\0b", "a\n", "a~1")))
