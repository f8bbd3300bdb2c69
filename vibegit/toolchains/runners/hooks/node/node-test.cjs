// Makes `node --test` obey the request. It starts a process for each file, in which `node-test-file.cjs` reports.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { Journal, Request, mayLackFiles, preloadedFiles } = require("./journal.cjs");
const { accountPath, aliasesOf, earlyRootTest, onRootTest, overrideOptions, skip } = require("./node-test-tree.cjs");
const { nodeOptions } = require("./options.cjs");

const NEVER = /^--(watch|watch-preserve-output|test-update-snapshots)$/;
const COVERAGE = /^--(experimental-test-coverage|test-coverage-(lines|branches|functions)=.*)$/;

function hook(launch) {
  const earlyRoot = earlyRootTest();
  if (earlyRoot) {
    require("./node-test-shared.cjs").hook(begin(launch), earlyRoot);
  } else if (!/test-isolation none/.test(nodeOptions().join(" ")) && parseInt(process.versions.node) >= 20) {
    hookIsolated(launch);
  }
}

function begin(launch) {
  const journal = Journal.begin("node_test", launch);
  journal.recordFiles(preloadedFiles());
  if (journal.request.listOnly) {
    process.on("exit", () => (process.exitCode = 0));
  }
  return journal;
}

function hookIsolated(launch) {
  const { isPartial } = new Request(process.env.VIBE_TESTS);
  restartWithout((option) => NEVER.test(option) || (isPartial && COVERAGE.test(option)));
  const journal = begin(launch);
  process.env.VIBE_NODE_TEST_JOURNAL = journal.file;
  process.env.NODE_OPTIONS = launch.env.NODE_OPTIONS; // each file's process needs the preload
  if (mayLackFiles(journal.request)) {
    // node gives up at a missing file, and with no argument it would search. This file stands in, and is skipped.
    const isMissing = (word) => !fs.existsSync(word) && !/[*?[{(]/.test(word);
    process.argv = process.argv.map((word) => (isMissing(word) ? __filename : word));
  }
  onRootTest((root, prototype) => follow(journal, root, prototype));
}

// node has read its options by now, so only a new process can be rid of one.
function restartWithout(isUnwanted) {
  if (process.execArgv.some(isUnwanted)) {
    const words = [...process.execArgv.filter((option) => !isUnwanted(option)), ...process.argv.slice(1)];
    const { status } = require("node:child_process").spawnSync(process.execPath, words, { stdio: "inherit" });
    process.exit(status ?? 1);
  }
}

// In this process each file is one test, named by its path.
function follow(journal, root, prototype) {
  const { request } = journal;
  const { run, postRun } = prototype;
  const isFile = (test) => test.parent === root;
  let isCutShort = false;
  overrideOptions(root, request);

  prototype.run = function (...args) {
    if (isFile(this)) {
      const file = path.resolve(this.name);
      journal.recordFiles([file]);
      const isStopped = request.stopAtFailure && journal.hasFailure;
      if (file === __filename || isStopped || !request.wantsFile(file, aliasesOf(file, request))) {
        skip(this);
      }
    }
    return run.apply(this, args);
  };

  prototype.postRun = function (...args) {
    if (isFile(this) && !this.skipped && !recordFile(journal, this)) {
      isCutShort = true;
    }
    if (this === root) {
      journal.isComplete = !isCutShort && root.subtests.every((file) => file.finished);
    }
    return postRun.apply(this, args);
  };
}

// Adds what the file's own process could not report. Returns whether the file had its turn to the end.
function recordFile(journal, test) {
  const file = path.resolve(test.name);
  const id = { file, aliases: aliasesOf(file, journal.request) };
  const account = readAccount(journal, file);
  const error = account?.error ?? test.error?.message;
  if (account?.isUnloaded && !test.passed) {
    journal.record(id, "unloaded", error);
    return true;
  }
  if (!test.passed && !account?.hasFailure) {
    journal.record(id, "failed", error);
  } else if (account?.isComplete && !account.hasTests) {
    journal.record(id, "passed"); // a plain script is one test
  }
  journal.hasFailure ||= Boolean(account?.hasFailure);
  return Boolean(account?.isComplete);
}

function readAccount(journal, file) {
  try {
    return JSON.parse(fs.readFileSync(accountPath(journal, file), "utf8"));
  } catch {
    return undefined; // it was killed
  }
}

module.exports = { hook };
