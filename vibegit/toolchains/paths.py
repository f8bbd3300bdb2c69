"""What a file is, going by its name alone. Each runner adds the names that are its own."""

from functools import cache

from vibegit.model.patterns import Patterns
from vibegit.toolchains import registry
from vibegit.toolchains.mixed import Mixed

_TESTS = """
    tests/ test/ spec/ __tests__/ __snapshots__/ __mocks__/ __fixtures__/ testdata/
    test_* *_test.* *.test.* *.spec.* *.test-d.* conftest.py tests.py test.py tests.rs test.js
    *.snap *.golden *.approved.*
"""
_TASK_RUNNERS = "Makefile makefile GNUmakefile justfile Justfile tox.ini tox.toml noxfile.py .coveragerc"

_PROSE = """
    *.md *.markdown *.mdx *.rst *.adoc *.textile *.rdoc README README.* LICEN[CS]E LICEN[CS]E[.-]* COPYING* NOTICE
    NOTICE.* AUTHORS AUTHORS.* CONTRIBUTORS CONTRIBUTORS.* MAINTAINERS CHANGES CHANGES.* CHANGELOG CHANGELOG.*
    ChangeLog NEWS NEWS.* HISTORY HISTORY.* TODO TODO.txt CODEOWNERS CITATION.cff
    changelog.d/ .changeset/ newsfragments/ /docs/ /doc/ /man/
    /*.png /*.jpg /*.jpeg /*.gif /*.svg /*.webp /media/ /artwork/ /screenshots/
    !**/templates/** !**/prompts/**
"""
_CI = """
    /.github/ /.gitlab/ /.circleci/ /.buildkite/ /.woodpecker/ .gitlab-ci.yml .travis.yml .cirrus.yml .drone.yml
    appveyor.yml .appveyor.yml azure-pipelines.yml bitbucket-pipelines.yml Jenkinsfile
"""
_TOOL_SETTINGS = """
    .*ignore .gitattributes .git-blame-ignore-revs .mailmap .editorconfig .pre-commit-config.yaml .vscode/ .idea/
    .devcontainer/ .husky/ .claude/ .codex/ .gemini/ .cursor/ .cursorrules .readthedocs.y*ml readthedocs.y*ml mkdocs.yml
    codecov.y*ml .codecov.y*ml renovate.json* .renovaterc* .markdownlint* .yamllint* .codespellrc *typos.toml
    .tool-versions mise.toml .python-version .nvmrc .node-version MANIFEST.in py.typed *.pyi setup.cfg .flake8 .pylintrc
    pylintrc ruff.toml .ruff.toml mypy.ini .mypy.ini pyrightconfig.json .isort.cfg .bumpversion.* .eslintrc*
    eslint.config.* .prettierrc* prettier.config.* biome.json* .oxlintrc* .oxfmtrc* tsconfig*.json jsconfig.json
    commitlint.config.* .releaserc* .release-please-manifest.json release-please-config.json typedoc.json jsr.json
    .golangci.* .goreleaser.y*ml rustfmt.toml .rustfmt.toml clippy.toml .clippy.toml deny.toml release.toml
    rust-toolchain* checkstyle.xml VERSION
"""
# Source in languages that no toolchain reads.
_OTHER_SOURCE = (
    ".rb", ".php", ".kt", ".scala", ".cs", ".swift", ".c", ".h", ".cc", ".cpp", ".hpp", ".sh", ".lua", ".pl", ".ex",
    ".exs", ".vue", ".svelte",
)  # fmt: skip


def test_patterns() -> tuple[str, ...]:
    """Patterns for tests, their helpers and their data."""
    return (*_TESTS.split(), *(pattern for runner in registry.runners() for pattern in runner.test_files))


def configuration_patterns() -> tuple[str, ...]:
    """Patterns for the files that have a say in which tests run."""
    return (*_TASK_RUNNERS.split(), *(pattern for runner in registry.runners() for pattern in runner.configuration))


def mixed_file(path: str, *, doctests: bool) -> Mixed | None:
    """How to part a file that is both product and verifier, if it is one."""
    if language := registry.language_of(path):
        return language.inline_tests(doctests=doctests)
    name = path.rpartition("/")[2]
    return next((runner.mixed_files[name] for runner in registry.runners() if name in runner.mixed_files), None)


def is_named_as_test(path: str) -> bool:
    """Whether the file's own name says that it holds tests, as opposed to their helpers or data."""
    return is_source(path) and _patterns("test_* *_test.* *.test.* *.spec.*").matches(path.rpartition("/")[2])


def is_source(path: str) -> bool:
    return path.endswith(_OTHER_SOURCE) or registry.has_language(path)


def is_ci(path: str) -> bool:
    return _patterns(_CI).matches(path)


def is_prose(path: str) -> bool:
    return _patterns(_PROSE).matches(path) and (not is_source(path) or path.startswith(("docs/", "doc/")))


def holds_no_logic(path: str) -> bool:
    """Whether the file is prose, an image of the prose, or the settings of CI or of a tool."""
    return is_prose(path) or is_ci(path) or _patterns(_TOOL_SETTINGS).matches(path)


@cache
def _patterns(listing: str) -> Patterns:
    return Patterns(listing.split())
