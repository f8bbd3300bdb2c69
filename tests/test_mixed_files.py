"""How the files that are part settings for a runner come apart."""

import pytest
from support import SAVED

from vibegit.toolchains import registry

KINDS = {name: kind for runner in registry.runners() for name, kind in runner.mixed_files.items()}
TEXTS = {
    "pyproject.toml": '[project]\nversion = "{product}"\n\n[tool.pytest.ini_options]\naddopts = "{tests}"\n',
    "setup.cfg": "[tool:pytest]\naddopts = {tests}\n\n[metadata]\nversion = {product}\n",
    "package.json": '{{\n"version": "{product}",\n"scripts": {{"test": "{tests}"}}\n}}\n',
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", TEXTS)
def test_the_parts_are_told_apart_and_can_be_crossed(name, saved):
    def version(product, tests):
        return SAVED[saved](TEXTS[name].format(product=product, tests=tests)).encode()

    kind, old, new = KINDS[name], version("p1", "t1"), version("p2", "t2")
    (old_product, old_tests), (new_product, new_tests) = kind.parts(old), kind.parts(new)
    assert old_product != new_product and old_tests != new_tests
    assert kind.parts(version("p1", "t2")) == kind.parts(kind.join(old, new)) == (old_product, new_tests)
    assert kind.parts(kind.join(new, b"")) == (new_product, kind.parts(b"")[1])
