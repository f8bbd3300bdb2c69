"""Reads people's public keys, and has git sign with their private ones, by whatever set-up the user has."""

import binascii
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from msgspec.structs import replace

from vibegit.files import head
from vibegit.git.commits import parse_commit, with_header, with_signature
from vibegit.git.objects import Objects
from vibegit.git.repository import Git, GitFailed, Repository
from vibegit.model.errors import Refusal
from vibegit.model.events import Key
from vibegit.model.trust import Trust
from vibegit.signing import gpg, programs, sshsig
from vibegit.signing.members import enrolled_form

SET_UP = (
    "set one up, then try again:\n"
    "  mkdir -p ~/.ssh && ssh-keygen -t ed25519 -f ~/.ssh/git_signing\n"
    "  git config gpg.format ssh\n"
    "  git config user.signingkey ~/.ssh/git_signing.pub\n"
    "  git vibe trust add --role ship ~/.ssh/git_signing.pub"
)
_SETTINGS_FOR_A_TAG = ("gpg.", "user.", "core.sharedrepository")
_SSH_LINE = re.compile(r"(?m)^[ \t]*((?:ssh|ecdsa|sk)-\S+)[ \t]+([A-Za-z0-9+/=]+)(.*)")


def owner_name(text: str) -> str:
    """One word that can stand as a principal in an allowed-signers file."""
    address = re.search("<(.+?)>", text)
    name = address[1] if address else text.strip()
    return re.sub(r"[^\w.@+-]+", "-", name, flags=re.ASCII)[:100] or "unnamed"


def read_key(repository: Repository, name: str) -> Key:
    """The public key in a file or an OpenSSH line, or the one that gpg knows by this name."""
    gpg_program = gpg.program_of(repository.settings)
    text = _key_text(name, gpg_program)
    if key := _openpgp_key(text, gpg_program) or _ssh_key(text):
        return key
    raise Refusal(
        "bad_key",
        f"'{name[:80]}' does not give exactly one public key",
        "name an OpenSSH public key file, or the fingerprint of a key in your GPG keyring",
    )


def _openpgp_key(text: str, gpg_program: str) -> Key | None:
    if gpg.PUBLIC_KEY not in text:
        return None
    keys = gpg.describe(text, gpg_program)
    if len(keys) != 1 or not keys[0].user:  # gpg imports none without a user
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
        return "" if "/" in name else _from_keyring(name, gpg_program)
    text = head(path, 1 << 18).decode("utf-8-sig", errors="replace")
    if "PRIVATE KEY" not in text:
        return text
    public = path.with_name(f"{path.name}.pub")
    if public.is_file():
        return _key_text(str(public), gpg_program)
    return os.fsdecode(programs.run("ssh-keygen", "-y", "-f", str(path)).stdout)


def _from_keyring(name: str, gpg_program: str) -> str:
    """The key that gpg knows by a name. Of several, such as an expired one and its successor, the one that signs."""
    text = gpg.export(name, gpg_program)
    if text and len(gpg.describe(text, gpg_program)) > 1 and (signing := gpg.signing_key(name, gpg_program)):
        return gpg.export(signing, gpg_program)
    return text


def signing_key_name(repository: Repository) -> str | None:
    """What git signs with: `user.signingkey`, or else the key that it finds by itself."""
    settings = repository.settings
    if "user.signingkey" in settings:
        return settings["user.signingkey"] or None
    match settings.get("gpg.format", "openpgp"):
        case "ssh":
            return _default_ssh_key(repository)
        case "openpgp":
            return _default_gpg_key(repository)
    return None


def _default_ssh_key(repository: Repository) -> str | None:
    """The first key that `gpg.ssh.defaultKeyCommand` prints."""
    command = repository.settings.get("gpg.ssh.defaultkeycommand")
    if not command:
        return None
    try:
        done = subprocess.run(shlex.split(command), cwd=repository.git.cwd, input=b"", capture_output=True)
    except OSError, ValueError:
        return None
    line = os.fsdecode(done.stdout).partition("\n")[0].removeprefix("key::")
    return f"key::{line}" if done.returncode == 0 and _SSH_LINE.match(line) else None


def _default_gpg_key(repository: Repository) -> str | None:
    """The secret key that gpg has under the committer's name and address."""
    program = gpg.program_of(repository.settings)
    has_keyring = Path(os.environ.get("GNUPGHOME") or "~/.gnupg").expanduser().is_dir()
    if not shutil.which(program) or (program == "gpg" and not has_keyring):  # asking would make one
        return None
    return gpg.signing_key(repository.identity, program)


class PersonKey:
    """The key that git signs with. `id` and `key` are those under which it is enrolled, if it is."""

    def __init__(self, repository: Repository, objects: Objects, trust: Trust) -> None:
        self._repository = repository
        self._objects = objects
        name = signing_key_name(repository)
        if not name:
            raise Refusal("no_signing_key", "git has no signing key (user.signingkey)", SET_UP)
        self._name = name
        from_top = repository.git.cwd / name  # git reads a relative path from the top of the working tree
        if not _SSH_LINE.search(name.removeprefix("key::")) and from_top.is_file():
            name = str(from_top)
        self._current = read_key(repository, name)
        self.key = enrolled_form(replace(self._current, owner=owner_name(repository.identity)), trust)
        self.id = self.key.id
        self._git = repository.git
        # git gives ssh-keygen our pipe as stdin, from which it would conclude that there is no terminal to ask on.
        if os.isatty(0) and "SSH_ASKPASS_REQUIRE" not in os.environ:
            self._git = self._git.using({"SSH_ASKPASS_REQUIRE": "never"})

    def sign_commit(self, payload: bytes) -> bytes:
        """Has git make a signed commit with the payload's tree, parents and message, and returns its text."""
        if self._has_new_subkey():
            return self._sign_with_new_subkey(payload)
        commit = parse_commit(payload)
        parents = [word for parent in commit.parents for word in ("-p", parent)]
        git = self._git.using(config={"i18n.commitEncoding": "UTF-8"})
        try:
            return self._objects.read(git.text("commit-tree", "-S", *parents, commit.tree, stdin=commit.message))
        except GitFailed as error:
            raise _cannot_sign(error.reason) from None

    def _has_new_subkey(self) -> bool:
        if self.key.is_ssh or self.key.public == self._current.public:
            return False
        program = gpg.program_of(self._repository.settings)
        now, enrolled = (gpg.describe(key.public, program)[0].parts for key in (self._current, self.key))
        return bool(now.keys() - enrolled.keys())

    def _sign_with_new_subkey(self, payload: bytes) -> bytes:
        """Signs a commit that holds the key, for other clones to check it by. git itself cannot add a header."""
        payload = with_header(payload, gpg.RENEWED_KEY, self._current.public.encode())
        program = gpg.program_of(self._repository.settings)
        done = programs.run(program, "--status-fd=2", "-bsau", self._name, stdin=payload)
        if done.returncode:
            raise _cannot_sign(os.fsdecode(done.stderr).strip())
        return with_signature(payload, done.stdout.replace(b"\r", b""))

    def sign_tag(self, name: str, commit: str, message: str) -> str:
        """Returns a signed tag's text. It is made in a scratch repository, so no ref appears ahead of the ledger."""
        repository = self._repository
        signing = {key: value for key, value in repository.settings.items() if key.startswith(_SETTINGS_FOR_A_TAG)}
        with tempfile.TemporaryDirectory() as scratch:
            Git.at(Path(scratch)).raw("init", "--bare", "--template=", f"--object-format={repository.object_format}")
            env = {"GIT_DIR": scratch, "GIT_OBJECT_DIRECTORY": str(repository.common / "objects")}
            git = self._git.using(env=env, config=signing)
            try:
                git.raw("tag", "--sign", "--cleanup=verbatim", "--file=-", name, commit, stdin=message.encode())
            except GitFailed as error:
                raise _cannot_sign(error.reason) from None
            return git.raw("cat-file", "tag", f"refs/tags/{name}").decode()


def _cannot_sign(reason: str) -> Refusal:
    return Refusal("cannot_sign", f"git could not sign: {reason}", "see that `git tag -s` works, and try again")
