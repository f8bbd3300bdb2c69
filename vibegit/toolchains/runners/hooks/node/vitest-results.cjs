// Reports what vitest did.
"use strict";

const path = require("node:path");
const { describeError } = require("./journal.cjs");
const { identify, testsIn } = require("./vitest-file.cjs");

// How its JUnit XML names a file that could not be loaded.
function aliasesOf(file, root) {
  const name = path.relative(root, file);
  return [`${name}::${name}`];
}

// `expected` lists the files that were to run.
function recordRun(journal, vitest, expected) {
  const files = vitest.state.getFiles();
  const reached = new Set(files.filter((file) => file.result || file.mode === "skip").map((file) => file.filepath));
  const turns = files.map((file) => recordFile(journal, file, rootOf(vitest, file)));
  const isStopped = journal.hasFailure && vitest.config.bail > 0;
  journal.isComplete = isStopped || (turns.every(Boolean) && expected.every((file) => reached.has(file)));
  for (const error of vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : vitest.state.getUnhandledErrors()) {
    journal.hasFailure = true;
    if (error?.VITEST_TEST_PATH) {
      journal.record({ file: error.VITEST_TEST_PATH }, "failed", describeError(error));
    }
  }
}

function rootOf(vitest, file) {
  const project = vitest.projects.find((each) => (each.config.name || "") === (file.projectName || ""));
  return (project ?? vitest).config.root;
}

// Returns whether each of its tests had its turn.
function recordFile(journal, file, root) {
  const tests = testsIn(file);
  let isWhole = true;
  for (const { task, suites } of tests) {
    const test = identify(task, suites, root);
    if (journal.request.wants(test) && !recordTest(journal, test, task, suites)) {
      isWhole = false;
    }
  }
  const error = firstError(file);
  if (error) {
    const id = { file: file.filepath, aliases: aliasesOf(file.filepath, root) };
    journal.record(id, tests.length ? "failed" : "unloaded", describeError(error));
  }
  return isWhole;
}

// Of a file or a suite in it, as opposed to one of a test.
function firstError(suite) {
  const inner = suite.tasks.filter((task) => task.tasks).map(firstError);
  return [suite.result?.errors?.[0], ...inner].find(Boolean);
}

function recordTest(journal, test, task, suites) {
  const state = task.result?.state;
  const suiteError = suites.map((suite) => suite.result?.errors?.[0]).find(Boolean);
  if (task.fails && state !== "fail") {
    journal.record(test, "skipped");
  } else if (task.meta?.vibeListed) {
    journal.record(test, "listed");
  } else if (state === "pass") {
    journal.recordPass(test, (task.result.retryCount ?? 0) + 1);
  } else if (state === "fail") {
    journal.record(test, "failed", describeError(task.result.errors?.[0] ?? ""));
  } else if (suiteError && task.meta?.vibeDue) {
    journal.record(test, "failed", describeError(suiteError));
  } else if (state === "skip" || task.mode === "skip" || task.mode === "todo") {
    journal.record(test, "skipped");
  } else {
    return false;
  }
  return true;
}

module.exports = { aliasesOf, recordRun };
