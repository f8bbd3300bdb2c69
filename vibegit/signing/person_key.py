"""People's keys. Their signatures are made by git, with whatever set-up the user has."""

import binascii
import os
import re
import subprocess
import tempfile
from pathlib import Path

from vibegit.files import head
from vibegit.git.objects import Objects, parse_commit
from vibegit.git.repository import GitFailed, Repository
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
_SSH_LINE = re.compile(r"(?m)^[ \t]*((?:ssh|ecdsa|sk)-\S+)[ \t]+([A-Za-z0-9+/=]+)(.*)")


def owner_name(text: str) -> str:
    """One word that can stand as a principal in an allowed-signers file."""
    address = re.search("<(.+?)>", text)
    return re.sub(r"[^\w.@+-]+", "-", address[1] if address else text.strip(), flags=re.ASCII)[:100] or "unnamed"


def read_key(repository: Repository, name: str) -> Key:
    """The public key in a file or an OpenSSH line, or the one that gpg knows by this name."""
    text = _key_text(repository, name)
    if gpg.PUBLIC_KEY in text and len(found := gpg.describe(text)) == 1:
        block = text[text.index(gpg.PUBLIC_KEY) :].replace("\r", "").partition("-----END")[0]
        return Key(found[0][0], f"{block}-----END PGP PUBLIC KEY BLOCK-----\n", owner_name(found[0][1]))
    if len(lines := _SSH_LINE.findall(text)) == 1:
        kind, encoded, comment = lines[0]
        if blob := _ssh_blob(kind, encoded):
            return Key(sshsig.fingerprint(blob), f"{kind} {encoded}", owner_name(comment))
    raise Refusal(
        "bad_key",
        f"'{name[:80]}' does not give exactly one public key",
        "name an OpenSSH public key file, or the fingerprint of a key in your GPG keyring",
    )


def _ssh_blob(kind: str, encoded: str) -> bytes | None:
    try:
        blob = binascii.a2b_base64(encoded, strict_mode=True)
        return blob if sshsig.unpack(blob, 2)[0][0] == kind.encode() else None
    except ValueError:
        return None


def _key_text(repository: Repository, name: str) -> str:
    if _SSH_LINE.match(literal := name.removeprefix("key::")):
        return literal
    path = Path(name).expanduser()
    if not path.exists():
        return "" if "/" in name else gpg.export(name, repository.settings.get("gpg.program", "gpg"))
    text = head(path, 1 << 18).decode("utf-8-sig", errors="replace")
    if "PRIVATE KEY" not in text:
        return text
    if (public := path.with_name(f"{path.name}.pub")).is_file():
        return _key_text(repository, str(public))
    return subprocess.run(["ssh-keygen", "-y", "-f", path], capture_output=True, text=True).stdout


class PersonKey:
    """git's `user.signingkey`."""

    def __init__(self, repository: Repository, objects: Objects) -> None:
        self._repository, self._objects = repository, objects
        name = repository.settings.get("user.signingkey")
        if not name:
            raise Refusal("no_signing_key", "git has no signing key (user.signingkey)", SET_UP)
        relative = repository.git.cwd / name  # git reads a relative path from the top of the working tree
        key = read_key(
            repository,
            str(relative) if not _SSH_LINE.search(name.removeprefix("key::")) and relative.is_file() else name,
        )
        # git gives ssh-keygen our pipe as stdin, from which it would conclude that there is no terminal to ask on.
        on_terminal = os.isatty(0) and "SSH_ASKPASS_REQUIRE" not in os.environ
        self._git = repository.git.using({"SSH_ASKPASS_REQUIRE": "never"} if on_terminal else {})
        self.id, self.key = key.id, Key(key.id, key.public, owner_name(repository.identity))

    def sign_commit(self, payload: bytes) -> bytes:
        commit = parse_commit(payload)
        parents = [word for parent in commit.parents for word in ("-p", parent)]
        git = self._git.using(config={"i18n.commitEncoding": "UTF-8"})
        try:
            return self._objects.read(git.text("commit-tree", "-S", *parents, commit.tree, stdin=commit.message))
        except GitFailed as error:
            raise _cannot_sign(error) from None

    def sign_tag(self, name: str, commit: str, message: str) -> str:
        """The tag's text. git makes it in a repository of its own, so that no ref appears before the ledger has it."""
        repository = self._repository
        signing = {key: value for key, value in repository.settings.items() if key.startswith(("gpg.", "user."))}
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "refs").mkdir()
            Path(scratch, "HEAD").write_text("ref: refs/heads/main\n")
            git = self._git.using(
                {"GIT_DIR": scratch, "GIT_OBJECT_DIRECTORY": str(repository.common / "objects")}, signing
            )
            try:
                git.raw("tag", "--sign", "--cleanup=verbatim", "--file=-", name, commit, stdin=message.encode())
            except GitFailed as error:
                raise _cannot_sign(error) from None
            return git.raw("cat-file", "tag", f"refs/tags/{name}").decode()


def _cannot_sign(error: GitFailed) -> Refusal:
    return Refusal("cannot_sign", f"git could not sign: {error.reason}", "see that `git tag -s` works, and try again")
