"""Where a user's keys and credentials usually are."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from vibegit.agents.registry import AGENTS
from vibegit.files import head, user_folder
from vibegit.git.repository import Repository

_STORES = (
    ".ssh", ".gnupg", ".password-store", ".local/share/keyrings", ".local/share/kwalletd",
    ".local/share/python_keyring", ".netrc", ".git-credentials", ".config/git/credentials", ".config/gh",
    ".config/glab-cli", ".config/hub", ".config/netlify", ".config/configstore", ".wrangler/config",
    ".config/github-copilot", ".aws", ".azure", ".config/gcloud", ".boto", ".s3cfg", ".oci", ".config/doctl",
    ".config/rclone", ".kube", ".docker/config.json", ".config/containers/auth.json", ".vault-token", ".config/op",
    ".config/sops", ".terraform.d/credentials.tfrc.json", ".pulumi/credentials.json", ".fly", ".pgpass", ".my.cnf",
    ".pypirc", ".gem/credentials", ".cache/huggingface/token", ".cache/huggingface/stored_tokens",
    ".bash_history", ".zsh_history", ".mozilla", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware",
    "Library/Keychains", "Library/Cookies", "Library/Application Support/Google/Chrome",
    "Library/Application Support/Firefox",
)  # fmt: skip
_STORE_VARIABLES = (
    "GNUPGHOME", "NETRC", "GH_CONFIG_DIR", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG", "PGPASSFILE",
)  # fmt: skip
REGISTRY_LOGINS = (
    ".cargo/credentials", ".cargo/credentials.toml", ".config/pypoetry/auth.toml", ".local/share/uv/credentials",
    ".config/composer/auth.json",
)  # fmt: skip
_REGISTRY_SETTINGS = (
    ".npmrc", ".yarnrc", ".yarnrc.yml", ".config/pnpm/rc", ".bunfig.toml", ".pip/pip.conf", ".config/pip/pip.conf",
    ".config/uv/uv.toml", ".m2/settings.xml", ".gradle/gradle.properties", ".bundle/config",
)  # fmt: skip
REGISTRY_FILES = REGISTRY_LOGINS + _REGISTRY_SETTINGS
_MOVED_BY = {
    ".config": "XDG_CONFIG_HOME",
    ".cache": "XDG_CACHE_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".cargo": "CARGO_HOME",
    ".docker": "DOCKER_CONFIG",
    ".npmrc": "NPM_CONFIG_USERCONFIG",
}
_CREDENTIAL = re.compile(
    rb"""
    # An element in Maven's settings.
      <(?P<tag> [\w.-]* (?:password|passphrase|token|secret) | httpHeaders )> (?s:.*?) </(?P=tag)>
    # In a URL, a user with a password, or a name so long that it is a token.
    | (?<=://) (?: [^/\s@:]* : [^/\s@]* | [^/\s@:]{16,} ) @
    # A whole setting, with the lines that continue it. git's `signingkey` only names a key.
    | ^ [^=\n<]{0,300} (?: _auth|authident|token|password|passphrase|secret|extraheader | (?:[._-]|api)key | (?-i:Key) )
      "? [ \t]* [=:] (?:.*\\\r?\n)* .*
    # Yarn 1 parts a name from its value with a space.
    | ^ [^=\s]{0,300} (?:_auth|_authtoken|_password) "? [ \t]+ \S.*
    # Bundler names a credential after its host.
    | ^ BUNDLE_ (?!(?:BUILD|LOCAL|MIRROR)__) \S{1,300} __ \S{1,300} : [ ] .*
    # A value in an inline table of TOML.
    | (?P<kept> [{,] [ \t]* (?:token|password) [ \t]* = [ \t]* ["'] ) [^"'\n]+
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def keys(repository: Repository) -> list[Path]:
    """The runner key, and the key that git signs with."""
    found = [user_folder("XDG_DATA_HOME", ".local/share")]
    if named := os.environ.get("VIBE_KEY"):
        found.append(Path(os.path.expanduser(named)).absolute())
    if signing := repository.settings.get("user.signingkey"):
        found.append(repository.git.cwd / os.path.expanduser(signing.removesuffix(".pub")))
    return found


def stores(pass_env: Collection[str]) -> list[Path]:
    """The usual stores. One that a variable names is left out if the user passes that variable."""
    found = _in_home(_STORES)
    for variable in _STORE_VARIABLES:
        if variable not in pass_env:
            found += [Path(path) for path in os.environ.get(variable, "").split(os.pathsep) if os.path.isabs(path)]
    return found


def agent_logins() -> list[Path]:
    found = []
    for agent in AGENTS.values():
        found += [agent.state.path(os.environ) / name for name in agent.state.logins]
        found += _in_home(agent.state.beside)
    return found


def registry_logins() -> list[Path]:
    return _in_home(REGISTRY_LOGINS)


def registry_settings() -> list[Path]:
    """Files that tools need for their settings, and that may hold credentials as well."""
    return _in_home(_REGISTRY_SETTINGS)


def without_credentials(settings: Path) -> bytes | None:
    """What a file of settings holds besides its credentials. Returns None if it holds none."""
    if not os.path.isfile(settings):
        return None
    try:
        rest, removed = _CREDENTIAL.subn(rb"\g<kept>", head(settings, 1 << 20))
    except OSError:
        return None
    return rest if removed else None


def _in_home(names: Collection[str]) -> list[Path]:
    """Each path in the home folder, and also where a variable has moved it."""
    home = Path.home()
    found = [home / name for name in names]
    for default, variable in _MOVED_BY.items():
        if os.path.isabs(moved := os.environ.get(variable, "")):
            inside = [name for name in names if f"{name}/".startswith(f"{default}/")]
            found += [Path(moved + name.removeprefix(default)) for name in inside]
    return found
