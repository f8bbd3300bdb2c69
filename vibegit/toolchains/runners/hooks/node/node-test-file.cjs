// Runs in the process that `node --test` starts for one file. Skips the tests that are not wanted, and reports the rest.
"use strict";

const { readFileSync, writeFileSync } = require("node:fs");
const path = require("node:path");
const { Journal, describeError, hideFromTests } = require("./journal.cjs");
const { accountPath, onRootTest, overrideOptions, skip } = require("./node-test-tree.cjs");

const SEPARATOR = " > ";

const isSuite = (test) => test.reportedType === "suite";

function ancestry(test) {
  return test.parent ? [...ancestry(test.parent), test] : [];
}

// node wraps what a test throws.
function describeFailure(error) {
  return describeError(error?.code === "ERR_TEST_FAILURE" ? (error.cause ?? error) : error);
}

function callerOfExit() {
  const frames = String(new Error().stack).split("\n");
  const place = frames.findIndex((frame) => frame.includes("process.exit ("));
  return place < 0 ? "" : (frames[place + 1] ?? "");
}

// Whether a test has subtests shows only when it runs, so all that may lead to a chosen one are run.
function parentsOf(names) {
  return new Set([...names].flatMap((name) => [...name.matchAll(SEPARATOR)].map(({ index }) => name.slice(0, index))));
}

class TestFile {
  constructor(journal, file) {
    this.journal = journal;
    this.request = journal.request;
    this.file = file;
    this.root = undefined;
    this.unwanted = new Set();
    this.hasStarted = false;
    this.error = undefined;
    this.isUnloaded = false;
    this.parents = new Map([...(this.request.chosen ?? [])].map(([each, names]) => [each, parentsOf(names)]));
  }

  fileOf(_test) {
    return this.file;
  }

  identify(test) {
    const names = ancestry(test).map((each) => each.name);
    return { file: this.fileOf(test), name: names.join(SEPARATOR), aliases: [`test::${test.name}`] };
  }

  wants(test) {
    if (isSuite(test)) {
      return test.subtests.length === 0 || test.subtests.some((each) => this.wants(each));
    }
    const id = this.identify(test);
    if (this.request.leavesOut(id)) {
      return false;
    }
    const isSubtest = !ancestry(test.parent).every(isSuite);
    const isStopped = this.request.stopAtFailure && this.journal.hasFailure;
    const leadsToChosen = this.parents.get(this.request.relative(id.file))?.has(id.name);
    return isSubtest || (!isStopped && (this.request.chooses(id) || Boolean(leadsToChosen)));
  }

  follow(root, prototype) {
    const self = this;
    const { run, runHook, finalize } = prototype;
    this.root = root;
    overrideOptions(root, this.request);

    prototype.run = function (...args) {
      if (this.parent && !self.wants(this)) {
        self.unwanted.add(this);
        skip(this);
      }
      self.hasStarted ||= Boolean(this.parent);
      return run.apply(this, args);
    };

    prototype.runHook = function (kind, ...rest) {
      const opensSuite = kind === "before" && isSuite(this) && this.subtests.every((each) => each.startTime === null);
      if (opensSuite && !self.wants(this)) {
        self.unwanted.add(this);
      }
      return self.unwanted.has(this) ? Promise.resolve() : runHook.call(this, kind, ...rest);
    };

    prototype.finalize = function (...args) {
      const result = finalize.apply(this, args);
      if (!self.unwanted.has(this) && !this.filtered) {
        self.record(this);
      }
      return result;
    };
  }

  record(test) {
    const id = this.identify(test);
    if (!test.passed && !test.isTodo) {
      this.recordFailure(test, id);
    } else if (!isSuite(test)) {
      this.journal.record(id, test.skipped || test.isTodo || test.expectFailure ? "skipped" : "passed");
    }
  }

  recordFailure(test, id) {
    if (test.error?.failureType === "subtestsFailed") {
      return; // they speak for themselves
    }
    if (isSuite(test)) {
      this.journal.record({ file: id.file }, "failed", describeFailure(test.error));
    } else if (test.error?.failureType !== "cancelledByParent") {
      this.journal.record(id, "failed", describeFailure(test.error));
    } else if (this.request.wants(id)) {
      const cause = ancestry(test).find((each) => each.error && each.error.failureType !== "subtestsFailed");
      this.journal.record(id, "failed", describeFailure(cause.error));
    }
  }

  noteUncaught(error) {
    this.error ??= describeError(error);
    this.isUnloaded ||= !this.hasStarted;
  }

  // `process.exit` cuts a file short, unless it is called by node, by the file's last hook, or by a plain script itself.
  hasReachedEnd(ranOutOfWork) {
    const { root } = this;
    if (ranOutOfWork || root?.reported) {
      return true;
    }
    if (!root) {
      return callerOfExit().includes(this.file) && !readFileSync(this.file, "utf8").includes("node:test");
    }
    return root.hooks.after.some((hook) => hook.startTime !== null) && root.subtests.every((test) => test.finished);
  }

  // Newer versions of node let the file's process exit with 0 after such a failure.
  recordLastHooks() {
    for (const hook of this.root?.hooks.after.filter((hook) => hook.error) ?? []) {
      this.journal.record({ file: this.fileOf(hook) }, "failed", describeFailure(hook.error));
    }
  }

  account(ranOutOfWork) {
    return {
      isComplete: this.hasReachedEnd(ranOutOfWork),
      isUnloaded: this.isUnloaded,
      hasTests: Boolean(this.root?.subtests.length),
      hasFailure: this.journal.hasFailure,
      error: this.error ?? this.root?.diagnostics[0],
    };
  }
}

function hook() {
  const journal = new Journal(process.env.VIBE_NODE_TEST_JOURNAL);
  delete process.env.VIBE_NODE_TEST_JOURNAL;
  hideFromTests();
  const testFile = new TestFile(journal, path.resolve(process.argv[1]));
  let ranOutOfWork = false;
  const leaveAccount = (account) => writeFileSync(accountPath(journal, testFile.file), JSON.stringify(account));
  onRootTest((root, prototype) => testFile.follow(root, prototype));
  process.on("uncaughtExceptionMonitor", (error) => {
    testFile.noteUncaught(error);
    leaveAccount({ ...testFile.account(false), isComplete: false }); // node may now die with no `exit` event
  });
  process.on("beforeExit", () => (ranOutOfWork = true));
  process.on("exit", () => {
    testFile.recordLastHooks();
    leaveAccount(testFile.account(ranOutOfWork));
  });
}

module.exports = { TestFile, hook };
