// Makes mocha obey the request, and reports what it did.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { setImmediate: nextTurn } = require("node:timers/promises");
const { Journal, describeError, mayLackFiles, preloadedFiles, resolveAll } = require("./journal.cjs");

const DEFINES_TESTS = /(?<![.\w])(describe|context|suite|it|specify|test)(\.\w+)?\s*\(/;

let journal;

// Given options for node, mocha starts itself again with its settings spelt out as arguments. So the process that
// read the settings leaves a note of them, and of how it was started.
function notePath(launch, pid) {
  return path.join(launch.env.VIBE_TESTS, `mocha-${pid}.json`);
}

function hookConfig({ exports: config }, launch) {
  const { loadConfig } = config;
  const leaveNote = (file) => fs.writeFileSync(notePath(launch, process.pid), JSON.stringify({ launch, file }));
  leaveNote();
  config.loadConfig = (file) => {
    leaveNote(path.resolve(file));
    return loadConfig(file);
  };
}

function takeNote(launch) {
  const notes = [process.ppid, process.pid].map((pid) => notePath(launch, pid)).filter(fs.existsSync);
  const note = notes.length ? JSON.parse(fs.readFileSync(notes[0], "utf8")) : { launch };
  notes.forEach((file) => fs.rmSync(file));
  return note;
}

function hookRun({ exports: helpers }, launch) {
  const { handleRequires, runMocha } = helpers;
  if (!handleRequires || !runMocha) {
    return;
  }
  helpers.handleRequires = (requires = [], ...rest) => {
    if (!journal) {
      const note = takeNote(launch);
      journal = Journal.begin("mocha", note.launch);
      journal.recordFiles([note.file, ...preloadedFiles(), ...resolveAll(requires)]);
    }
    return handleRequires(requires, ...rest);
  };
  helpers.runMocha = (mocha, options) => runMocha(mocha, journal ? takeOver(mocha, options) : options);
}

// Returns the options to run with.
function takeOver(mocha, options) {
  const { request } = journal;
  mocha.parallelMode(false); // its workers could not be told which tests to leave out
  if (request.isPartial || request.leaveOut) {
    mocha.options.failZero = false;
  }
  const { loadFilesAsync, run } = mocha;
  let unloaded = 0;

  mocha.loadFilesAsync = async (...args) => {
    const found = mocha.files.map((file) => path.resolve(file)).filter((file) => file !== __filename);
    journal.recordFiles(found);
    const setUp = (options.file ?? []).map((file) => path.resolve(file));
    const files = found.filter((file) => setUp.includes(file) || request.wantsFile(file) || isSetUp(file));
    for (const file of files) {
      mocha.files = [file];
      if (!(await tryToLoad(mocha, file, () => loadFilesAsync.apply(mocha, args)))) {
        unloaded += 1;
      }
    }
    mocha.files = files;
    mocha.lazyLoadFiles(true);
  };

  mocha.run = (exit) => {
    const runner = run.call(mocha, (failures) => {
      journal.isComplete = true;
      journal.hasFailure ||= failures > 0;
      exit?.(request.listOnly ? 0 : failures + unloaded);
    });
    runner.prependListener("start", () => narrow(runner));
    listen(runner, mocha.options.dryRun);
    return runner;
  };

  // mocha gives up if it finds no file, so it is given one that is then passed over.
  const spec = mayLackFiles(request) ? [...options.spec, __filename] : options.spec;
  return { ...options, spec, watch: false, parallel: false };
}

// A file without tests is there for its globals or root hooks, which the chosen tests may need.
function isSetUp(file) {
  return !journal.request.leavesOut({ file }) && !DEFINES_TESTS.test(fs.readFileSync(file, "utf8"));
}

async function tryToLoad(mocha, file, load) {
  const root = mocha.suite;
  const lists = [root.suites, root.tests, root._onlySuites, root._onlyTests];
  const lengths = lists.map((list) => list.length);
  try {
    await load();
    return true;
  } catch (error) {
    console.error(`\nCould not load ${file}:`, error);
    journal.record({ file }, "unloaded", describeError(error));
    lists.forEach((list, place) => list.splice(lengths[place]));
    mocha.ui(mocha.options.ui); // or the next file would be defined inside a `describe` that threw
    await ignoreRejections();
    return false;
  }
}

// When a CommonJS module fails under `import`, node raises its error a second time, which would end mocha.
async function ignoreRejections() {
  const listeners = process.listeners("unhandledRejection");
  process.removeAllListeners("unhandledRejection").on("unhandledRejection", () => {});
  await nextTurn();
  process.removeAllListeners("unhandledRejection");
  listeners.forEach((listener) => process.on("unhandledRejection", listener));
}

function identify(test) {
  const alias = `${test.parent.fullTitle()}::${test.title}`;
  const aliases = alias.startsWith("::") ? [test.title, alias] : [alias];
  return { file: test.file ?? "", name: test.titlePath().join(" "), aliases };
}

function suitesIn(suite) {
  return [suite, ...suite.suites.flatMap(suitesIn)];
}

function narrow(runner) {
  const { request } = journal;
  const matchesGrep = (test) => runner._grep.test(test.fullTitle()) !== Boolean(runner._invert);
  for (const suite of suitesIn(runner.suite)) {
    suite.tests = suite.tests.filter((test) => request.wants(identify(test)));
    if (request.listOnly) {
      for (const test of suite.tests.splice(0).filter(matchesGrep)) {
        journal.record(identify(test), test.isPending() ? "skipped" : "listed");
      }
    }
    if (request.stopAtFailure || request.isPartial) {
      suite.bail(request.stopAtFailure);
    }
  }
  runner.total = runner.grepTotal(runner.suite);
}

function listen(runner, isDryRun) {
  runner.on("pending", (test) => journal.record(identify(test), "skipped"));
  runner.on("pass", (test) => {
    if (isDryRun) {
      journal.record(identify(test), "skipped");
    } else {
      journal.recordPass(identify(test), test.currentRetry() + 1);
    }
  });
  runner.on("fail", (failed, error) => {
    const tests = failed.type === "test" ? [failed] : testsFailedBy(failed);
    for (const test of tests) {
      journal.record(identify(test), "failed", describeError(error));
    }
    if (tests.length === 0 && failed.file) {
      journal.record({ file: failed.file }, "failed", describeError(error));
    }
  });
}

// A hook that fails takes with it the tests of its suite that have not run yet.
function testsFailedBy(hook) {
  const waiting = suitesIn(hook.parent).flatMap((suite) =>
    suite.tests.filter((test) => !test.state && !test.isPending()),
  );
  const current = hook.parent._afterEach.includes(hook) ? [hook.ctx.currentTest] : [];
  return hook.type === "hook" ? [...current, ...waiting].filter(Boolean) : [];
}

module.exports = { hookConfig, hookRun };
