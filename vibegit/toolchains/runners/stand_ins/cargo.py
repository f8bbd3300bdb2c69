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
    targets = list_targets(step, command) if command else None
    if command is None or not targets:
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
        step, cut_short = self._step, False
        product = {target.root for target in self._targets if target.kind != "test"}
        for launch in self._launches():
            if launch.target.root not in product:
                step.used([step.relative(launch.target.root)])
            ending = cargo_programs.run(step, launch)
            self._passed &= ending.passed
            cut_short |= ending.cut_short
            if self._must_stop():
                break
        passed = self._passed or step.request.list_only
        if not cut_short:
            step.end(passed=passed)
        return 0 if passed else _FAILED

    def _must_stop(self) -> bool:
        return self._stops_at_failure and not self._passed

    def _launches(self) -> Iterator[Launch]:
        step = self._step
        if step.chosen is None:
            wanted = self._targets
            build = self._build(self._command, wanted)
            if build.has_other_launches:  # such as a dependency's tests, which must not go unrun
                step.hand_over()
            if build.is_built:
                yield from build.launches
                return
            wanted = self._drop_broken(build, wanted)
        else:
            held = {target for test in step.chosen for target in holders(self._targets, test, step.checkout)}
            wanted = [target for target in self._targets if target in held]
        # A package with features may get some from the others, so leaving those out could change its tests.
        by_package = not any(target.has_features for target in wanted)
        yield from self._build_what_can_be([each for each in wanted if each.kind != "doc"], by_package=by_package)
        yield from self._build_what_can_be([each for each in wanted if each.kind == "doc"], by_package=by_package)

    def _build_what_can_be(self, targets: list[Target], *, by_package: bool) -> Iterator[Launch]:
        """cargo runs nothing once one target is broken, so this builds again without each one that is."""
        if not targets or self._must_stop():
            return
        build = self._build(narrowed(self._command, targets, by_package=by_package), targets)
        if build.is_built:
            yield from build.launches
            return
        packages = dict.fromkeys(target.package for target in targets)
        if any(target.root in build.errors for target in targets):
            yield from self._build_what_can_be(self._drop_broken(build, targets), by_package=by_package)
        elif len(packages) > 1 or not by_package:
            for package in packages:
                own = [target for target in targets if target.package == package]
                yield from self._build_what_can_be(own, by_package=True)
        else:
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

    def _chosen_files(self, target: Target) -> list[str]:
        chosen = self._step.chosen or ()
        return sorted({test.file for test in chosen if target in holders(self._targets, test, self._step.checkout)})

    def _report_unloaded(self, root: Path, error: str, files: list[str]) -> None:
        for file in files or [self._step.relative(root)]:
            if not self._step.is_left_out(TestId(file)):
                self._step.report(TestId(file), "unloaded", error)
                self._passed = False
