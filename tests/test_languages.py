"""What each language makes of a change. A source marks its change as «before¦after»."""

import cProfile
import random
import re
import subprocess
import sys

import pytest
from test_languages_mutants import GO, JAVASCRIPT, PYTHON, RUST, TYPESCRIPT, versions

from vibegit.toolchains.edits import overlap, spliced
from vibegit.toolchains.language import Unparsable
from vibegit.toolchains.registry import language_of

LANGUAGES = {suffix: language_of(suffix) for suffix in (".py", ".js", ".jsx", ".ts", ".tsx", ".go", ".rs")}


def compare(suffix, source):
    return LANGUAGES["." + suffix.rpartition(".")[2]].compare(f"a.{suffix}", *versions(source))


def rows(table):
    return [(suffix, *(row if isinstance(row, tuple) else [row])) for suffix, each in table.items() for row in each]


INERT = {
    "py": [
        'def f(a):\n    «¦"""Says."""  # why\n    »return a',
        "x = «f('a\\'b', (1), 0XFF)¦f(\n  \"a'b\",\n  1, 0xff,\n)»",
        "def f(a«¦: int», *b«¦: str», c«=1¦: int = 1»)«¦ -> list[int]»:\n    x«¦: int» = 1; return «a, x¦(a, x)»",
        "«import a, b\nfrom c import d, e¦from c import (e, d)\nimport b\nimport a»",
        "«¦from __future__ import annotations\nimport typing as t\nT = t.TypeVar('T')\n»x = 1",
        "«¦from shop import Cart\n»def f(a«¦: Cart»): return a",
        "«¦from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import a\n    def g(): ...\n»x = 1",
        "«¦@overload\ndef f(a: int): ...\n»def f(a): return a",
        "class A«()¦»:\n    «¦n: int\n    »m«¦: int» = 1",
        'class A(Exception):\n    «pass¦"""Says."""»',
        '__version__ = "«1.2.3¦1.3.0rc1»"',
        "«def f(): return 1\ndef g(): return 2¦def g(): return 2\ndef f(): return 1»",
        "try: a()\nexcept «(A, b.C)¦A, b.C»: pass",
        "«lazy import a\nlazy from b import c¦lazy from b import (c)\nlazy import a»",
        "«¦lazy from shop import Cart\n»def f(a«¦: Cart»): return a",
        "def f«¦[T: int = bool, *Ts = *tuple[int], **P = [int]]»(a): return a\n«¦type A[\n  T = int,\n] = list[T]»",
        "x = {«¦  # why\n»**a for a in b}, [«¦  # why\n»*(a, 1) for a in b]",
        "def f(:\n    pass\n\n\ndef g():\n    return 1«¦  # one»\n",
    ],
    "js": [
        "const f = «a => { if (a) g('x') }¦(a) => {\n  if (a) { g(\"x\",); } // why\n};»",
        "«import {a, b} from 'a'; import c from 'c'¦import c from \"c\"; import {b, a} from 'a'»",
        "«const a = require('a'); const {b} = require('b')¦const { b } = require('b'); const a = require('a')»",
        "import a from «'a' with {type: 'json'}¦\"a\" with { type: \"json\" }»",
        "export const VERSION = '«1.0.0¦1.0.1»', list = [1, 2«¦,»]",
    ],
    "jsx": ["const A = () => «<p>one two</p>¦(\n  <p>\n    one\n    two\n  </p>\n)»"],
    "ts": [
        "function f«(a, b = 1)¦<T>(this: X, a?: T, b: number = 1): void» { g(«a¦a! as any»); }",
        "«¦import type {A} from 'a'; import {B} from 'b'; export interface I { b: B }; export type T = A;» f()",
        "«¦abstract »class A «¦implements I »{ «¦private readonly »a«¦?: number» = 1; «¦abstract f(): void» }",
        "«¦export type * from 'a'; export type * as b from 'b';» class A<«¦in out »T> {}",
        "const a«¦: import('a').B<C>[]» = f«¦<typeof import('a')>»()",
        "function f() { await using a«¦: B» = g() }",
    ],
    "d.ts": ["«¦export const a = 1»"],
    "go": [
        'package a\nimport («"a"; "b"¦\n"b"\n"a"\n»)\n«¦// F says.\n»func F() { g(«1, "a")¦\n(1),\n`a`,\n)\n» }',
        'package a\nconst Version = "«1.0¦1.1»"',
    ],
    "rs": [
        "«use a::{b, c};¦use a::c;\nuse a::b;\n/// Says.\n#[allow(unused)]» fn f() { m!(a, b«¦,»); }",
        "fn f() {} «¦#[cfg(test)]\n// why\nmod tests { fn g() {} } #[tokio::test] #[ignore] async fn h() {}»",
        "fn f() -> u8 { match a { 1 => «2,¦{ 2 }» _ => 3 } }",
    ],
}


@pytest.mark.parametrize(("suffix", "source"), rows(INERT))
def test_inert(suffix, source):
    assert not compare(suffix, source).changes_logic


# With the functions that changed, and "+" if logic outside them did
LOGIC = {
    "py": [
        ("def f():\n    if a:\n        b()\n    «    ¦»c()", "f"),
        ("def f(): return a[«1¦1,»]", "f"),
        ("def f(): return a[«1:¦:1»]", "f"),
        ("def f(): return «(1)¦(1,)»", "f"),
        ("def f(): return «¦r»'\\n'", "f"),
        ("def f(): return f'{a:«¦ »d}'", "f"),
        ("def f(a=«1¦2»): return a", "f"),
        ("«¦@cache\n»def f(): return 1", "f"),
        ("def f(a: Annotated[int, Query(gt=«0¦1»)]): return a", "f"),
        ("@dataclass\nclass A:\n    a: int\n«¦    b: int»", "+"),
        ("def f():\n    def g(): return «1¦2»\n    return g", "f.g"),
        ("class A:\n    @property\n    def a(s): return 1\n    @a.setter\n    def a(s, v): s.v = «v¦-v»", "A.a"),
        ("if a:\n    def f(): return «1¦2»\nelse:\n    def f(): return «2¦1»", "+"),
        ("def f():\n    «¦if a:\n        logger.info('x')\n    »g()«¦\n    return None»", ""),
        ("def f():\n    «¦if self._log.isEnabledFor(1):\n        self._log.info('x')\n    »g()", ""),
        ("def f():\n    «¦if login(a):\n        logger.info('x')\n    »g()", "f"),
        ("def f():\n    «¦if catalog.remove(a):\n        logger.info('x')\n    »g()", "f"),
        ("def f():\n    «¦'a', h()\n    »g()", "f"),
        ("def f():\n    «¦print('x')\n    »g()", "f"),
        ("class A:\n    x = 1\n«¦    @abc.abstractmethod\n    def f(s): ...»", ""),
        ("class A(Protocol):\n    x = 1\n«¦    def f(s): ...»", ""),
        ("«def f(): return 1¦»", "+"),
        ("«¦import a\n»x = 1", "+"),
        ("«import a\nsetup()¦setup()\nimport a»", "+"),
        ('MIN_VERSION = "«1.2¦1.3»"', "+"),
        ("«¦lazy »import a", "+"),
        ("«¦lazy »from a import b\ndef f(): return b(«1¦2»)", "f +"),
        ("try: a()\nexcept A«¦, B»: pass", "+"),
        ("def f(): return «f¦t»'{a}'", "f"),
        ("def f(): return f'{a«¦ »=}'", "f"),
        ("def f(): return [«-¦*»(a) for a in b]", "f"),
        ("def f(): return {«_:¦**»a for a in b}", "f"),
        ("def f(a):\n    match a:\n        case «-¦+»1: g()\n        case {**rest}: g()", "f"),
        ("def f(a):\n    type(a).b = «1¦2»", "f"),
        ("class A[T = int]:\n    def f[U = T](s): return «1¦2»", "A.f"),
        ("def f(): return '«; import     ¦; lazy import»'", "f"),
        ("def f():\n    version = '«1.2¦1.3»'\n    return version", "f"),
    ],
    "js": [
        ("export default () => «1¦2»", "default"),
        ("module.exports = { a() { return «1¦2» }, b: () => «1¦2» }", "a b"),
        ("A.prototype.f = function () { return «1¦2» }", "A.f"),
        ("app.get('/a', () => «1¦2»); app.get('/b', () => 1)", "app.get(/a)"),
        ("function f() { return a.map(x => «1¦2») }", "f"),
        ("function f() { const g = () => «1¦2»; return g }", "f.g"),
        ("function f() { return [a,«¦,» b] }", "f"),
        ("function f() { for («a();;¦;;a()») {} }", "f"),
        ("function f() { return«¦\n» 1 }", "f"),
        ("function f() { «¦console.log(1)» }", "f"),
        ("«¦export »function f() { g() }", "f"),
        ("«¦'use strict'»", "+"),
        ("import a from 'a' with { type: '«json¦text»' }", "+"),
        ("export { a } from 'a' with { type: '«json¦text»' }", "+"),
        ("import «¦defer »* as a from 'a'", "+"),
        ("import «¦source »a from 'a'", "+"),
        ("function f() { return import.«defer¦source»('a') }", "f"),
        ("function f() { «const¦using» a = g() }", "f"),
        ("function f() { return using(a, «1¦2») }", "f"),
    ],
    "ts": [
        ("class A { constructor(«¦private »a: number) { g() } }", "A.constructor"),
        ("class A { «¦@log() »f() { g() } }", "A.f"),
        ("enum A { B = «1¦2» }", "+"),
        ("class «A¦B» {}", "+"),
        ("async function f() { for («¦await »using a of b) g(a) }", "f"),
        ("class A { static «¦accessor »#a = 1 }", "+"),
        ("export * from «'a'¦'b'» with { type: 'json' }", "+"),
    ],
    "go": [
        ("«¦//go:build linux\n\n»package a", "+"),
        ("package a\n//go:embed «a¦b».txt\nvar s string", "+"),
        ('package a\n// int f() { return «1¦2»; }\nimport "C"', "+"),
        ("package a\nfunc (s *S[T]) F() int { return «1¦2» }", "S.F"),
        ("package a\nfunc init() { a() }\nfunc init() { «b¦c»() }", "init"),
        ('package a\nfunc F() { «¦log.Printf("x"); »g() }', ""),
    ],
    "rs": [
        ("fn f() { vec![1«,¦;» 2]; }", "f"),
        ("«¦#[cfg(unix)]» fn f() { g() }", "f"),
        ("#[cfg(unix)] «use a; use b;¦use b; use a;»", "+"),
        ("mod m { impl<T> A for B<T> { fn f() { «a¦b»() } } }", "m.B.f"),
        ("trait A { «¦fn f();» }", "+"),
        ("«¦#[cfg(any(test, unix))] fn f() { g() }»", "f"),
    ],
}


@pytest.mark.parametrize(("suffix", "source", "changed"), rows(LOGIC))
def test_logic(suffix, source, changed):
    change = compare(suffix, source)
    assert change.changes_logic
    assert [each.name for each in change.functions] + ["+"] * change.changes_logic_outside == changed.split()


# With the first function's mutants, each as its kind's initial and its line; a stub ends in "?"
MUTANTS = {
    "py": [
        ("def f(a):\n    b(a)\n    return «1¦2»", "p1 s3 t1"),
        ("def f(a):\n    b(a)«\n    c()¦»", "p1 s2 t1"),
        ("def f(a=«1¦2»):\n    b(a)", "s2 t1"),
        ("def f(«a¦b»):\n    return «a¦b»", "s2 t1"),
        ("def f():\n    return «LIMIT¦1»\n«LIMIT = 1¦»", "s2 t1"),
        ("def f():\n    return «g()¦1»\ndef g(«¦a»): return 1", "s2 t1"),
        ("def f():\n    «g()¦pass»", "p1 t1"),
        ("«¦def f():\n    raise NotImplementedError»", "t1 ?"),
        ("«¦def f():\n    'Says.'\n    return None»", "t1 ?"),
        ("«¦def f():\n    a = connect()\n    a.close()»", "s3 t1"),
        ("«¦def f(a):\n    while True:\n        if a.ready():\n            break\n        a.wait()»", "t1"),
        ("«¦def f():\n" + "    g()\n" * 9 + "»", "s2 s3 s4 s5 s6 t1"),
    ],
    "js": [("«¦function f() { throw new Error('not implemented') }»", "s1 t1")],
    "go": [('package a\n«¦func F() int { panic("later") }»', "t2 ?")],
    "rs": [("«¦fn f() -> u8 { todo!() }»", "t1 ?"), ("«¦fn f() -> Unknown { g() }»", "t1")],
}


@pytest.mark.parametrize(("suffix", "source", "expected"), rows(MUTANTS))
def test_which_mutants(suffix, source, expected):
    function = compare(suffix, source).functions[0]
    assert [f"{each.kind[0]}{each.line}" for each in function.mutants] + ["?"] * function.is_stub == expected.split()


def test_a_search_of_the_source_still_finds_each_line():
    after = versions(PYTHON)[1]
    for function in compare("py", PYTHON).functions:
        for mutant in function.mutants:
            statement = after.splitlines()[mutant.line - 1].strip()
            assert statement in spliced(after, mutant.active) or b": " in statement


PROGRAMS = {"py": PYTHON, "js": JAVASCRIPT, "ts": TYPESCRIPT, "go": GO, "rs": RUST}


@pytest.mark.parametrize("suffix", PROGRAMS)
def test_reformatting_is_inert_and_a_changed_digit_is_not(suffix):
    source = versions(PROGRAMS[suffix])[1].decode().partition("#[cfg(test)]")[0]
    comment = " # why\n" if suffix == "py" else " // why\n"
    rewrites = [
        (r"(?<=\w)\((?=\w)", lambda _: "(" + comment + "   "),
        (r", (?=\w)", lambda _: ",   "),
        (r"(?<== )\d+$", lambda match: f"({match[0]})"),
        (r"(?<=[{:])\n", lambda _: comment + "\n"),
    ]
    language, chance = LANGUAGES["." + suffix], random.Random(0)
    for _ in range(20):
        pattern, rewrite = chance.choice(rewrites)
        result = re.sub(pattern, lambda match, new=rewrite: chance.choice([match[0], new(match)]), source, flags=re.M)
        result = chance.choice(["", "\ufeff"]) + result.replace("\n", chance.choice(["\n", "\r\n"]))
        assert not language.compare("a." + suffix, source.encode(), result.encode()).changes_logic
        digit = chance.choice(list(re.finditer(r"\b\d\b", source)))
        result = f"{source[: digit.start()]}77{source[digit.end() :]}"
        assert language.compare("a." + suffix, source.encode(), result.encode()).changes_logic


@pytest.mark.parametrize(
    ("suffix", "source"),
    [
        ("py", "def f():\n    return «1¦(1»\n"),
        ("js", "«¦function f( {»"),
        ("py", "x = «1¦" + "[" * 5000 + "]" * 5000 + "»"),
    ],
    ids=["py", "js", "deep"],
)
def test_unparsable(suffix, source):
    with pytest.raises(Unparsable):
        compare(suffix, source)


@pytest.mark.parametrize(
    ("suffix", "source"),
    [("py", "«¦def f():\n    # to do\n»x = 1\n"), ("go", "package a\n«¦func f() { return nil }»\n")],
)
def test_a_function_that_only_the_compiler_refuses_is_still_compared(suffix, source):
    assert [function.name for function in compare(suffix, source).functions] == ["f"]


def calls_to_compare(functions):
    body = "    if a > 1:\n        a = g(a, [1, 2, 3])\n"
    source = "".join(f"def f{n}(a):\n{body}    return {'a' if n % 10 else '«a¦-a»'}\n" for n in range(functions))
    with cProfile.Profile() as profile:
        assert len(compare("py", source).functions) == functions // 10
    return sum(entry.callcount for entry in profile.getstats())


def test_the_work_grows_no_faster_than_the_file():
    small, large = calls_to_compare(100), calls_to_compare(400)
    assert large < 4.5 * small


def test_no_grammar_loads_before_it_is_needed():
    modules = "from vibegit.toolchains.languages import go, javascript, python, rust, typescript"
    code = f"{modules}; import sys; assert not [name for name in sys.modules if name.startswith('tree_sitter_')]"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_only_the_language_of_a_file_is_loaded():
    ask = "from vibegit.toolchains import paths, registry; paths.is_source('a.go'); registry.language_of('a.py')"
    code = f"{ask}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert set(re.findall(r"toolchains\.languages\.(\w+)", loaded)) == {"python", "shared"}


def test_edits():
    helper, first, second = (0, 0, b"h"), (0, 0, b"z"), (2, 2, b"a")
    assert spliced(b"12", [first, helper, second, helper]) == b"zh12a"
    assert not overlap([helper, first], [helper, second])
    assert overlap([first], [helper])
    assert overlap([(0, 3, b"")], [second])
    assert not overlap([(0, 2, b"")], [second])
