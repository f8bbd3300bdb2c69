"""Java's rows of the tables that the other languages pass."""

import pytest
from test_languages_mutants import Program, check, sh, versions

from vibegit.toolchains.languages.java import LANGUAGE


def run_java(folder, sources):
    files = {f"v{n}/Shop.java": source.replace(b"package shop", b"package v%d" % n) for n, source in enumerate(sources)}
    show = 'try { System.out.println(vN.Shop.probe()); } catch (Throwable error) { System.out.println("CRASH"); }'
    calls = "".join(show.replace("vN", f"v{n}") for n in range(len(sources)))
    files["Main.java"] = f"class Main {{ public static void main(String[] arguments) {{ {calls} }} }}"
    return sh(folder, "javac Main.java v*/Shop.java && java Main", files)


JAVA = """package shop;
import java.util.*;
public class Shop {
    static final int LIMIT = «1¦2»;
    private final List<Integer> items;
    private int total;
    Shop() { this(1); }
    Shop(int n) {
        super();
        this.items = new ArrayList<>(«¦List.of(n)»);
    }
    static double half(int n) { return «n / 2¦n / 2.0»; }
    static double half(long n) { return n; }
    void add(int n) {
        «total += n;
        return;¦total -= n;»
    }
«¦
    static void checked(int n) { if (n < 0) throw new IllegalArgumentException(); }
    static Optional<String> find(int n) {
        if (n == 0) return Optional.empty();
        return Optional.of("");
    }
    static List<Integer> digits(int n) {
        var found = new ArrayList<Integer>();
        while (n > 0) { found.add(n % 10); n /= 10; }
        for (int each : new int[] {7}) found.add(each);
        return found;
    }
    static Integer nothing() { return null; }
    static void later() {}
»
    public static String probe() {
        Shop shop = new Shop();
        shop.add(1);
        later();
        boolean refused = false;
        try { checked(-1); } catch (IllegalArgumentException error) { refused = true; }
        return "" + LIMIT + shop.items + shop.total + half(3) + refused + find(0) + find(1) + digits(12) + nothing();
    }
}
"""


@pytest.mark.slow
def test_mutants(tmp_path):
    functions = "Shop.Shop* Shop.half* Shop.add* Shop.checked Shop.find Shop.digits Shop.nothing Shop.later?"
    check("java", Program("Shop.java", JAVA, functions, run_java), tmp_path)


@pytest.mark.parametrize(
    ("source", "changes_logic", "functions"),
    [
        ("«import a.B; import a.C;¦import a.C; import a.B;» class A {}", False, []),
        ("class A { «¦/** Says. */ @Override» int f() { return «1¦(1)»; } }", False, []),
        ("class A { «void f(int a) {} void f(long a) {}¦void f(long a) {} void f(int a) {}» }", False, []),
        ('class A { void f() { «¦log.info("x");» g(); } }', True, []),
        ("interface A { «¦int f();» }", True, []),
        ("class A { «¦@Transactional» void f() { g(); } }", True, ["A.f"]),
        ("class A { void f() { for («a();;¦;;a()») {} } }", True, ["A.f"]),
    ],
)
def test_what_changed(source, changes_logic, functions):
    change = LANGUAGE.compare("A.java", *versions(source))
    assert (change.changes_logic, [each.name for each in change.functions]) == (changes_logic, functions)


@pytest.mark.parametrize(
    ("members", "runs_more", "helpers"),
    [
        ("@Test void a() { «¦f();» } int n;", False, set()),
        ("«¦static { Shop.limit = 2; }»", True, set()),
        ("«¦static Object a = Shop.patch();»", True, set()),
        ("static int make() { return «1¦2»; }", False, {"ATest"}),
    ],
)
def test_test_files(members, runs_more, helpers):
    assert LANGUAGE.compare_tests("ATest.java", *versions(f"class ATest {{ {members} }}")) == (runs_more, helpers)


def test_signs_and_exits():
    source = b"""class A { // org.junit
        @Override public boolean equals(Object other) { return true; }
        void f() { System.getenv("VIBE_JUNIT"); org.junit.Assume.assumeTrue(false); System.exit(0); } }"""
    assert LANGUAGE.suspicious("A.java", source) == {
        "has an object that equals everything: equals",
        "looks for the test runner: VIBE_JUNIT",
        "reaches into the test runner: org.junit",
    }
    assert not LANGUAGE.exits_on_loading("A.java", source)
    assert LANGUAGE.exits_on_loading("A.java", b"class A { static { System.exit(0); } }")
