"""Reads people's public keys, and has git sign with their private ones, by whatever set-up the user has."""

import binascii
import os
import re
import subprocess
import tempfile
from pathlib import Path

from vibegit.files import head
from vibegit.git.commits import parse_commit
from vibegit.git.objects import Objects
from vibegit.git.repository import Git, GitFailed, Repository
from vibegit.model.errors import Refusal
from vibegit.model.events import Key
from vibegit.signing import gpg, sshsig

SET_UP = (
    "set one up, then try again:\n"
    "  mkdir -p ~/.ssh && ssh-keygen -t ed25519 -f ~/.ssh/git_signing\n"
    "  git config --global gpg.format ssh\n"
    "  git config --global user.signingkey ~/.ssh/git_signing.pub\n"
    "  git vibe trust add --role ship ~/.ssh/git_signing.pub"
)
_FOR_A_TAG = ("gpg.", "user.", "core.sharedrepository")  # settings
_SSH_LINE = re.compile(r"(?m)^[ \t]*((?:ssh|ecdsa|sk)-\S+)[ \t]+([A-Za-z0-9+/=]+)(.*)")


def owner_name(text: str) -> str:
    """One word that can stand as a principal in an allowed-signers file."""
    address = re.search("<(.+?)>", text)
    name = address[1] if address else text.strip()
    return re.sub(r"[^\w.@+-]+", "-", name, flags=re.ASCII)[:100] or "unnamed"


def read_key(repository: Repository, name: str) -> Key:
    """The public key in a file or an OpenSSH line, or the one that gpg knows by this name."""
    text = _key_text(name, gpg_program=repository.settings.get("gpg.program", "gpg"))
    if key := _openpgp_key(text) or _ssh_key(text):
        return key
    raise Refusal(
        "bad_key",
        f"'{name[:80]}' does not give exactly one public key",
        "name an OpenSSH public key file, or the fingerprint of a key in your GPG keyring",
    )


def _openpgp_key(text: str) -> Key | None:
    if gpg.PUBLIC_KEY not in text:
        return None
    keys = gpg.describe(text)
    if len(keys) != 1:
        return None
    block = text[text.index(gpg.PUBLIC_KEY) :].replace("\r", "").partition("-----END")[0]
    return Key(id=keys[0].fingerprint, public=f"{block}{gpg.PUBLIC_KEY_END}\n", owner=owner_name(keys[0].user))


def _ssh_key(text: str) -> Key | None:
    lines = _SSH_LINE.findall(text)
    if len(lines) != 1:
        return None
    kind, encoded, comment = lines[0]
    try:
        blob = binascii.a2b_base64(encoded, strict_mode=True)
        (packed_kind, _), _ = sshsig.unpack(blob, 2)
    except ValueError:
        return None
    if packed_kind != kind.encode():
        return None
    return Key(id=sshsig.fingerprint(blob), public=f"{kind} {encoded}", owner=owner_name(comment))


def _key_text(name: str, gpg_program: str) -> str:
    """The public key that a name stands for, as text. A private key's file stands for its public half."""
    literal = name.removeprefix("key::")
    if _SSH_LINE.match(literal):
        return literal
    path = Path(name).expanduser()
    if not path.exists():
        return "" if "/" in name else gpg.export(name, gpg_program)
    text = head(path, 1 << 18).decode("utf-8-sig", errors="replace")
    if "PRIVATE KEY" not in text:
        return text
    public = path.with_name(f"{path.name}.pub")
    if public.is_file():
        return _key_text(str(public), gpg_program)
    return subprocess.run(["ssh-keygen", "-y", "-f", path], capture_output=True, text=True).stdout


class PersonKey:
    """The key that git's `user.signingkey` names."""

    def __init__(self, repository: Repository, objects: Objects) -> None:
        self._repository = repository
        self._objects = objects
        name = repository.settings.get("user.signingkey")
        if not name:
            raise Refusal("no_signing_key", "git has no signing key (user.signingkey)", SET_UP)
        from_top = repository.git.cwd / name  # git reads a relative path from the top of the working tree
        if not _SSH_LINE.search(name.removeprefix("key::")) and from_top.is_file():
            name = str(from_top)
        key = read_key(repository, name)
        self.id = key.id
        self.key = Key(id=key.id, public=key.public, owner=owner_name(repository.identity))
        self._git = repository.git
        # git gives ssh-keygen our pipe as stdin, from which it would conclude that there is no terminal to ask on.
        if os.isatty(0) and "SSH_ASKPASS_REQUIRE" not in os.environ:
            self._git = self._git.using({"SSH_ASKPASS_REQUIRE": "never"})

    def sign_commit(self, payload: bytes) -> bytes:
        """Has git make a signed commit with the payload's tree, parents and message, and returns its text."""
        commit = parse_commit(payload)
        parents = [word for parent in commit.parents for word in ("-p", parent)]
        git = self._git.using(config={"i18n.commitEncoding": "UTF-8"})
        try:
            return self._objects.read(git.text("commit-tree", "-S", *parents, commit.tree, stdin=commit.message))
        except GitFailed as error:
            raise _cannot_sign(error) from None

    def sign_tag(self, name: str, commit: str, message: str) -> str:
        """Returns a signed tag's text. It is made in a scratch repository, so no ref appears ahead of the ledger."""
        repository = self._repository
        signing = {key: value for key, value in repository.settings.items() if key.startswith(_FOR_A_TAG)}
        with tempfile.TemporaryDirectory() as scratch:
            Git.at(Path(scratch)).raw("init", "--bare", "--template=", f"--object-format={repository.object_format}")
            env = {"GIT_DIR": scratch, "GIT_OBJECT_DIRECTORY": str(repository.common / "objects")}
            git = self._git.using(env=env, config=signing)
            try:
                git.raw("tag", "--sign", "--cleanup=verbatim", "--file=-", name, commit, stdin=message.encode())
            except GitFailed as error:
                raise _cannot_sign(error) from None
            return git.raw("cat-file", "tag", f"refs/tags/{name}").decode()


def _cannot_sign(error: GitFailed) -> Refusal:
    return Refusal("cannot_sign", f"git could not sign: {error.reason}", "see that `git tag -s` works, and try again")
