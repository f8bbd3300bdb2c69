"""Builds and runs every mutant of one program in each language.

A program marks its change as «before¦after». Its `probe` calls each function, and describes what came of it.
"""

import os
import re
import subprocess
import sys
from functools import partial
from importlib import import_module
from typing import NamedTuple

import pytest
from real_runners import ENV, NODE_MODULES
from support import write

from vibegit.toolchains.edits import overlap, spliced


class Program(NamedTuple):
    path: str
    source: str
    functions: str  # those that changed; a star marks one that is put back, a question mark a stub
    run: object  # takes a folder and the variants' sources; gives each one's output


def versions(source):
    return tuple(re.sub(r"«(.*?)¦(.*?)»", side, source, flags=re.DOTALL).encode() for side in (r"\1", r"\2"))


def sh(folder, command, files):
    write(folder, files)
    env = os.environ | ENV
    done = subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout.splitlines()


def check(language, program, folder, saved=bytes):
    before, after = map(saved, versions(program.source))
    change = import_module(f"vibegit.toolchains.languages.{language}").LANGUAGE.compare(program.path, before, after)
    names = [each.name + "*" * (each.mutants[0].kind == "put_back") + "?" * each.is_stub for each in change.functions]
    assert names == program.functions.split()
    assert all(each.is_stub or "silent" in {mutant.kind for mutant in each.mutants} for each in change.functions)
    assert change.mutants_outside
    firsts = [each.mutants[0] for each in change.functions]
    assert not any(overlap(a.active, b.active) for a in firsts for b in firsts if a is not b)

    mutants = [*(mutant for each in change.functions for mutant in each.mutants), *change.mutants_outside]
    groups = []
    for mutant in mutants:
        group = next(
            (each for each in groups if not any(overlap(mutant.dormant, other.dormant) for other in each)), None
        )
        if group is None:
            groups.append(group := [])
        group.append(mutant)
    dormant = [spliced(after, [edit for mutant in group for edit in mutant.dormant]) for group in groups]
    together = spliced(after, [edit for mutant in firsts for edit in mutant.active])
    active = [spliced(after, mutant.active) for mutant in mutants]
    original, combined, *outputs = program.run(folder, [after, together, *dormant, *active])

    assert "CRASH" not in original
    assert combined != original
    assert outputs[: len(dormant)] == [original] * len(dormant)
    for mutant, output in zip(mutants, outputs[len(dormant) :], strict=True):
        where = f"{mutant.description}: {after.decode().splitlines()[mutant.line - 1]}"
        assert output != original, where
        assert ("CRASH" in output) == (mutant.kind == "throw"), where


def run_python(folder, sources):
    driver = f"""for n in range({len(sources)}):
        try: print(__import__(f'v{{n}}').probe())
        except Exception as error: print('CRASH', repr(error))"""
    files = {f"v{n}.py": source for n, source in enumerate(sources)}
    return sh(folder, f"{sys.executable} -W error main.py", files | {"main.py": driver})


PYTHON = '''"""A shop."""
from __future__ import annotations
import asyncio, dataclasses, enum, logging
«import math¦»
RATES = {"vat": «1¦2»}
list = count = 0
def half(n): return «n // 2¦n / 2»
def floor(n):
    return «math.floor(n)¦int(n)»
def counted():
    """Counts."""  # and no more
    global count
    count += «1¦2»
def text(flag):
    «title = """a
  b"""
    return title¦if flag: return ""
    return "x"»
def numbers(n):
    yield «n¦n + 1»
async def stream():
    yield «1¦2»
async def gathered(*, extra=«0¦1»):
    return [each + extra async for each in stream()]
double = lambda n: n * «3¦2»
class Base:
    def size(self): return 1
class Cart(Base):
    def __init__(self):
        super().__init__()
        self.items = [«1¦2»]
    def size(self):
        return super().size() + «1¦2»
def outer():
    total = 0
    def add(n):
        nonlocal total
        total += «n¦2 * n»
    add(1)
    return total
class Colour(enum.Enum):
    RED, BLUE = 1, 2
@dataclasses.dataclass(frozen=True)
class Price:
    cents: int
«¦
def nothings(n):
    if n == 0:
        return 0
    elif n == 1:
        return []
    return False, {}
def records(n):
    return Price(n) if n else Colour.RED
def checked(n):
    logging.getLogger(__name__).debug("checking")
    if n < 0:
        raise ValueError(n)
def digits(n):
    found = []
    while n:
        found.append(n % 10)
        n //= 10
    for each in (7, 8):
        found.append(each)
    return found
def later(): ...
»
def refused(call):
    try: call()
    except ValueError: return True
def probe():
    assert counted.__doc__ == "Counts." and __doc__ == "A shop."
    counted(), later(), checked(1)
    return (RATES, half(3), floor(2.5), count, text(0), text(1), [*numbers(1)], asyncio.run(gathered()), double(2),
        Cart().items, Cart().size(), outer(), [nothings(n) for n in range(3)], records(1).cents, records(0).name,
        refused(lambda: checked(-1)), digits(12))
'''
PYTHON_FUNCTIONS = """half* floor counted* text* numbers* stream* gathered double* Cart.__init__* Cart.size* outer.add*
nothings records checked digits later?"""
SAVED = {
    "plain": bytes,
    "CRLF and BOM": lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
    "tabs": lambda data: data.replace(b"    ", b"\t"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_python(tmp_path, saved):
    check("python", Program("a.py", PYTHON, PYTHON_FUNCTIONS, run_python), tmp_path, SAVED[saved])


PYTHON_3_15 = """«¦lazy import math
lazy from os import path»
RATES = {"vat": «1¦2»}
def floor[T: float = float](n: T): return «n¦math.floor(n)»
def flat(rows): return [*«row¦(*row, 0)» for row in rows]
def merged(rows): return {**row for row in rows «¦if path.sep not in row»}
def number(text):
    try: return int(text)
    except ValueError, TypeError: return «0¦-1»
«¦
def greeting(name): return t"Hello {name}"
def rates(): return frozendict(RATES)
»
def probe():
    return (floor(2.5), flat([[1]]), merged([{"a": 1}, {"/": 2}]), number(None), greeting(1).strings, rates()["vat"])
"""


def test_the_syntax_of_python_3_15(tmp_path):
    check("python", Program("a.py", PYTHON_3_15, "floor* flat* merged* number* greeting rates", run_python), tmp_path)


def run_javascript(folder, sources, suffix="js", build="true", built="js"):
    driver = f"""(async () => {{ for (let n = 0; n < {len(sources)}; n++) {{
        try {{ console.log(JSON.stringify(await require(`./v${{n}}.{built}`).probe())) }}
        catch {{ console.log('CRASH') }}
    }} }})()"""
    files = {f"v{n}.{suffix}": source for n, source in enumerate(sources)}
    return sh(folder, f"{build} && node main.js", files | {"main.js": driver})


JAVASCRIPT = """#!/usr/bin/env node
'use strict'
const RATES = { vat: «1¦2» }
exports.half = n => «Math.floor(n / 2)¦n / 2»
const strict = function () { 'use strict'
  return «1¦this === undefined»
}
function* numbers(n) { yield «n¦n + 1» }
const fetched = async (n) => «{ return await n }¦({ n: await n })»
class Base { constructor(n) { this.n = n } }
class Cart extends Base {
  #tax = () => «1¦2»
  constructor() { super(1); this.items = [«1¦2»] }
  get total() { return this.#tax() }
  set total(n) { this.n = «n¦-n» }
}
const shop = { open(hour) { return hour > «8¦9» } }
const seen = [];
[1].forEach((n) => { seen.push(«n¦n + 1») })
«¦
function nothings(n) {
  if (n === 0) return 0
  else if (n === 1) return ''
  return []
}
function checked(n) {
  if (n < 0) throw new RangeError('negative')
}
function digits(n) {
  const found = []
  while (n) { found.push(n % 10); n = Math.floor(n / 10) }
  for (let i = 0; i < 2; i++) found.push(i)
  return found
}
const later = () => {}
»
function refused(call) { try { call() } catch (error) { if (error instanceof RangeError) return true; throw error } }
exports.probe = async () => {
  const cart = new Cart()
  cart.total = 3, later(), checked(1)
  return [RATES, exports.half(3), strict(), [...numbers(1)], await fetched(1), cart, cart.total, shop.open(9), seen,
    [0, 1, 2].map(nothings), refused(() => checked(-1)), digits(12)]
}
"""
JAVASCRIPT_FUNCTIONS = """half* strict* numbers* fetched* Cart.#tax* Cart.constructor* Cart.total* shop.open* forEach()*
nothings checked digits later?"""


@pytest.mark.slow
def test_javascript(tmp_path):
    check("javascript", Program("a.js", JAVASCRIPT, JAVASCRIPT_FUNCTIONS, run_javascript), tmp_path)


def run_typescript(folder, sources):
    options = "--strict --noUnusedLocals --skipLibCheck --target es2022 --lib es2022 --module commonjs"
    user = "import { size } from './v1'; export const n: number = size(null)"
    (folder / "user.ts").write_text(user)
    return run_javascript(folder, sources, "ts", f"{NODE_MODULES}/.bin/tsc {options} *.ts")


TYPESCRIPT = """export const LIMIT: number = «1¦2»;
export function size(text: string | null) {
  «return text ? 1 : 7¦if (text === null) { return 0; }
  return text.length»;
}
export class Cart<T> {
  items: T[];
  constructor(private readonly first: T) { this.items = [«¦first»]; }
  both = (): T[] => [this.first, «this.first¦...this.items, this.first»];
}
export default async (n?: number): Promise<number> => (n ?? «1¦2») as number;
declare const exports: { default(): Promise<number> };
export const probe = async () => [LIMIT, size(null), size('ab'), new Cart(1).items, new Cart(1).both(),
  await exports.default()];
"""


@pytest.mark.slow
def test_typescript(tmp_path):
    functions = "size* Cart.constructor* Cart.both* default*"
    check("typescript", Program("a.ts", TYPESCRIPT, functions, run_typescript), tmp_path)


TYPESCRIPT_FOR_NODE = """import data from './data.json' with { type: 'json' }
export { default as more } from './data.json' with { type: 'json' }
const LIMIT: number = «1¦2»
const closed: number[] = []
const resource = (n: number) => ({ n, [Symbol.dispose]() { closed.push(n) } })
async function read(): Promise<number> {
  «const¦await using» file: { n: number } = resource(data.n)
  return file.n
}
function each(): void {
  for (using file of [resource(5)]) closed.push(«1¦file.n + 1»)
}
export const probe = async () => [LIMIT, await read(), each(), closed]
"""


@pytest.mark.slow
def test_typescript_that_node_runs_itself(tmp_path):
    (tmp_path / "data.json").write_text('{"n": 3}')
    run = partial(run_javascript, suffix="mts", built="mts")
    check("typescript", Program("a.mts", TYPESCRIPT_FOR_NODE, "read* each*", run), tmp_path)


def run_go(folder, sources):
    imports = "".join(f'import v{n} "shop/v{n}"\n' for n in range(len(sources)))
    calls = "".join(f"show(v{n}.Probe)\n" for n in range(len(sources)))
    show = 'func show(f func() string) { text := "CRASH"; defer func() { recover(); fmt.Println(text) }(); text = f() }'
    files = {f"v{n}/a.go": source for n, source in enumerate(sources)}
    files["main.go"] = f'package main\nimport "fmt"\n{imports}{show}\nfunc main() {{\n{calls}}}'
    files["go.mod"] = "module shop\ngo 1.16\n"
    return sh(folder, "go vet -bools -printf -nilfunc ./v1 ./v2 && go run .", files)


GO = """package shop // import "shop"

import (
	"errors"
	"fmt"
)

const Limit = «1¦2»

var rates = map[string]int{"vat": «1¦2»}

type Cart struct{ items []int }

func Half(n float64) float64 { return «float64(int(n) / 2)¦n / 2» }

func (c *Cart) Add(n int) {
	c.items = append(c.items, «n¦-n»)
}

func Parse(text string) (n int, err error) {
	«n = 7
	return¦if text == "" {
		return 0, errors.New("empty")
	}
	return len(text), nil»
}

var double = func(n int) int { return n * «3¦2» }
«¦
func NewCart() *Cart { return &Cart{} }

func Digits(n int) []int {
	var found []int
	for n > 0 {
		found = append(found, n%10)
		n /= 10
	}
	for i := 0; i < 2; i++ {
		found = append(found, i)
	}
	return found
}

func Save() error { return nil }

func Later() {}
»
func Probe() string {
	cart := NewCart()
	cart.Add(1)
	Later()
	n, err := Parse("ab")
	_, refusal := Parse("")
	return fmt.Sprint(Limit, rates, Half(3), *cart, n, err, errors.Unwrap(err), refusal, double(2), Digits(12), Save())
}
"""


@pytest.mark.slow
def test_go(tmp_path):
    check("go", Program("a.go", GO, "Half* Cart.Add* Parse* double* NewCart Digits Save Later?", run_go), tmp_path)


def run_rust(folder, sources):
    modules = "".join(f"mod v{n};\n" for n in range(len(sources)))
    show = 'println!("{}", std::panic::catch_unwind(vN::probe).unwrap_or("CRASH".into()));'
    calls = "".join(show.replace("vN", f"v{n}") for n in range(len(sources)))
    files = {f"v{n}.rs": source for n, source in enumerate(sources)}
    return sh(folder, "rustc --edition 2021 main.rs && ./main", files | {"main.rs": f"{modules}fn main() {{{calls}}}"})


RUST = """//! A shop.
#![deny(warnings)]
/// The limit.
const LIMIT: u8 = «1¦2»;
const NAMES: &[&str] = &["a"«¦, "b"»];
type Parsed = Result<usize, String>;
#[derive(Debug)]
struct Cart { items: Vec<i32>, open: bool }
#[derive(Debug)]
enum Size { Small, Large }
const fn half(n: i32) -> i32 { «n / 2¦(n + 1) / 2» }
impl Cart {
    fn add(&mut self, n: i32) { self.items.push(«n¦-n») }
«¦    fn new() -> Self { Self { items: vec![], open: true } }»
}
impl std::fmt::Display for Cart {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { write!(f, "{:?} {}«¦!»", self.items, self.open) }
}
fn parse(text: &str) -> Parsed {
    «Ok(7)¦if text.is_empty() {
        return Err("empty".to_string());
    }
    Ok(text.len())»
}
«¦
fn find(n: u8) -> Option<&'static str> {
    match n {
        0 => None,
        _ => { Some("") }
    }
}
fn size(n: u8) -> Size { if n > 1 { Size::Large } else { Size::Small } }
fn digits(mut n: u32) -> (Vec<u32>, String) {
    let mut found = Vec::new();
    while n > 0 {
        found.push(n % 10);
        n /= 10;
    }
    if let Some(&last) = found.last() { found.push(last); }
    (found, String::new())
}
fn later() {}
»
pub fn probe() -> String {
    let mut cart = Cart::new();
    cart.add(1);
    later();
    format!("{cart} {NAMES:?} {:?}",
        (LIMIT, half(3), parse(""), parse("ab"), find(0), find(1), size(1), size(2), digits(12)))
}
#[cfg(test)]
mod tests { #[test] fn it() { assert!(«true¦!false») } }
"""


@pytest.mark.slow
def test_rust(tmp_path):
    functions = "half* Cart.add* Cart.new Cart.fmt* parse* find size digits later?"
    check("rust", Program("a.rs", RUST, functions, run_rust), tmp_path)
