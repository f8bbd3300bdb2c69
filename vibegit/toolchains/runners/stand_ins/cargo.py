"""The stand-in for `cargo test`. cargo builds the test programs, and the stand-in runs them."""

from collections.abc import Iterator
from pathlib import Path

from vibegit.toolchains.results import TestId
from vibegit.toolchains.runners.stand_ins import cargo_command, cargo_programs
from vibegit.toolchains.runners.stand_ins.cargo_build import Build, Builder, Launch, narrowed
from vibegit.toolchains.runners.stand_ins.cargo_command import Command
from vibegit.toolchains.runners.stand_ins.cargo_targets import Target, holders, list_targets
from vibegit.toolchains.runners.stand_ins.step import Step

_FAILED = 101  # cargo's exit code for a failure of any kind


def main(step: Step) -> int:
    command = cargo_command.parse(step.arguments)
    if command is None:
        step.hand_over()
    targets = list_targets(step, command)
    if not targets:
        step.hand_over()
    step.start("cargo")
    return _Run(step, command, targets).run()


class _Run:
    def __init__(self, step: Step, command: Command, targets: list[Target]) -> None:
        self._step, self._command, self._targets = step, command, targets
        self._passed = True
        request = step.request
        is_asked_for_all = step.chosen is not None or request.list_only or command.options.has("no-fail-fast")
        self._stops_at_failure = request.stop_at_failure or not is_asked_for_all

    def run(self) -> int:
        cut_short = False
        for launch in self._launches():
            ending = self._run_program(launch)
            self._passed = self._passed and ending.passed
            cut_short = cut_short or ending.cut_short
            if self._must_stop():
                break
        passed = self._passed or self._step.request.list_only
        if not cut_short:
            self._step.end(passed=passed)
        return 0 if passed else _FAILED

    def _run_program(self, launch: Launch) -> cargo_programs.Ending:
        root = launch.target.root
        is_product = any(target.root == root and target.kind != "test" for target in self._targets)
        if not is_product:
            self._step.used([self._step.relative(root)])
        return cargo_programs.run(self._step, launch)

    def _must_stop(self) -> bool:
        return self._stops_at_failure and not self._passed

    def _launches(self) -> Iterator[Launch]:
        """Builds the wanted test programs, and gives each as soon as it can be started."""
        if self._step.chosen is not None:
            held = {target for test in self._step.chosen for target in self._holders(test)}
            yield from self._build_these([target for target in self._targets if target in held])
            return
        build = self._build(self._command, self._targets)
        if build.has_other_launches:  # such as a dependency's tests, which must not go unrun
            self._step.hand_over()
        if build.is_built:
            yield from build.launches
        else:
            yield from self._build_these(self._drop_broken(build, self._targets))

    def _build_these(self, targets: list[Target]) -> Iterator[Launch]:
        """Builds only some targets. cargo takes `--doc` with no other target, so doctests have a build of their own."""
        # A package with features may get some from the others, so leaving those out could change its tests.
        by_package = not any(target.has_features for target in targets)
        yield from self._build_what_can_be([each for each in targets if each.kind != "doc"], by_package=by_package)
        yield from self._build_what_can_be([each for each in targets if each.kind == "doc"], by_package=by_package)

    def _build_what_can_be(self, targets: list[Target], *, by_package: bool) -> Iterator[Launch]:
        """Builds the targets, and again without those that are broken, since cargo runs nothing once one is."""
        if not targets or self._must_stop():
            return
        build = self._build(narrowed(self._command, targets, by_package=by_package), targets)
        packages = _grouped_by_package(targets)
        if build.is_built:
            yield from build.launches
        elif build.errors.keys() & {target.root for target in targets}:
            yield from self._build_what_can_be(self._drop_broken(build, targets), by_package=by_package)
        elif len(packages) > 1 or not by_package:  # what is broken may be needed by only some of them
            for own_targets in packages:
                yield from self._build_what_can_be(own_targets, by_package=True)
        else:
            self._report_unbuilt(build, targets)

    def _report_unbuilt(self, build: Build, targets: list[Target]) -> None:
        """Reports targets that cannot be built because something that they need is broken."""
        for target in targets:
            self._report_unloaded(target.root, build.error_of(target), self._chosen_files(target))

    def _build(self, command: Command, targets: list[Target]) -> Build:
        build = Builder(self._step, command, targets).run()
        if build.is_unobserved:
            self._step.hand_over()
        return build

    def _drop_broken(self, build: Build, targets: list[Target]) -> list[Target]:
        """Reports the targets that did not compile, and returns the others."""
        by_root = {target.root: target for target in reversed(targets)}
        for root, error in build.errors.items():
            if root in by_root:
                self._report_unloaded(root, error, self._chosen_files(by_root[root]))
            elif self._step.chosen is None:  # such as an example, which `cargo test` only builds
                self._report_unloaded(root, error, [])
        if not build.errors:
            self._passed = False
        return [target for target in targets if target.root not in build.errors]

    def _holders(self, test: TestId) -> list[Target]:
        return holders(self._targets, test, self._step.checkout)

    def _chosen_files(self, target: Target) -> list[str]:
        return sorted({test.file for test in self._step.chosen or () if target in self._holders(test)})

    def _report_unloaded(self, root: Path, error: str, files: list[str]) -> None:
        for file in files or [self._step.relative(root)]:
            if not self._step.is_left_out(TestId(file)):
                self._step.report(TestId(file), "unloaded", error)
                self._passed = False


def _grouped_by_package(targets: list[Target]) -> list[list[Target]]:
    groups: dict[str, list[Target]] = {}
    for target in targets:
        groups.setdefault(target.package, []).append(target)
    return list(groups.values())
