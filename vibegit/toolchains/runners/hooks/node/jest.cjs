// Makes jest obey the request, and reports what it did. `jest-file.cjs` does the part within each test file.
"use strict";

const path = require("node:path");
const { Journal, describeError, preloadedFiles } = require("./journal.cjs");

const FILES_PER_WORKER = 4; // for fewer, starting a worker costs more than it saves
const NO_RUN = ["listTests", "showConfig", "clearCache", "collectTests"];
const NAME_FILES = [
  "filter", "globalSetup", "globalTeardown", "reporters", "resolver", "runner", "setupFiles", "setupFilesAfterEnv",
  "snapshotResolver", "snapshotSerializers", "testEnvironment", "testResultsProcessor", "testRunner", "testSequencer",
  "transform",
];

let journal;

function hookCore(core, launch) {
  const { runCLI, SearchSource } = core.exports;
  const configuration = core.require("jest-config");
  const canReplace = Object.getOwnPropertyDescriptor(configuration, "readConfigs")?.writable;
  const major = parseInt(core.require("../package.json").version);
  if (major < 27 || !runCLI || !SearchSource?.prototype.getTestPaths || !canReplace) {
    return;
  }

  async function run(argv, projects) {
    if (journal || NO_RUN.some((option) => argv[option])) {
      return runCLI(argv, projects);
    }
    journal = Journal.begin("jest", launch);
    journal.recordFiles([...preloadedFiles(), argv.config && path.resolve(argv.config)]);
    adjustConfiguration(configuration);
    narrowSearch(SearchSource.prototype);
    const outcome = await runCLI({ ...argv, watch: false, watchAll: false, ci: true, updateSnapshot: false }, projects);
    journal.isComplete = !outcome.results.wasInterrupted;
    if (journal.request.isPartial) {
      outcome.results.success = journal.request.listOnly || !journal.hasFailure;
    }
    journal.hasFailure ||= !outcome.results.success;
    return outcome;
  }

  core.exports = { __esModule: true, ...core.exports, runCLI: run };
}

function adjustConfiguration(configuration) {
  const { readConfigs } = configuration;
  configuration.readConfigs = async (...args) => {
    configuration.readConfigs = readConfigs;
    const read = await readConfigs(...args);
    journal.recordFiles([read.globalConfig, ...read.configs].flatMap(filesNamedBy));
    return { ...read, globalConfig: adjustGlobal(read.globalConfig), configs: read.configs.map(adjustProject) };
  };
}

function filesNamedBy(config) {
  return NAME_FILES.flatMap((option) => [config[option]].flat(2));
}

function adjustGlobal(config) {
  const { request } = journal;
  const adjusted = {
    ...config,
    reporters: [...(config.reporters ?? [["default", {}]]), [__filename, {}]],
    updateSnapshot: "none",
    watch: false,
    watchAll: false,
    watchman: false,
    vibeFolder: request.folder,
  };
  if (request.isPartial) {
    Object.assign(adjusted, {
      bail: 0,
      collectCoverage: false,
      coverageThreshold: undefined,
      detectOpenHandles: false,
    });
  }
  if (request.isPartial || request.leaveOut) {
    adjusted.passWithNoTests = true;
  }
  if (request.chosen) {
    const enough = Math.max(1, Math.ceil(request.chosen.size / FILES_PER_WORKER));
    adjusted.maxWorkers = Math.min(config.maxWorkers, enough);
    adjusted.shard = undefined;
    Object.assign(adjusted, { onlyChanged: false, onlyFailures: false, changedSince: undefined, lastCommit: false });
  }
  if (request.stopAtFailure) {
    adjusted.bail = 1;
  }
  return Object.freeze(adjusted);
}

// A project's settings are part of the key of jest's transform cache, so the request itself stays out of them.
function adjustProject(config) {
  const adjusted = { ...config };
  if (config.testRunner.includes("jest-circus")) {
    adjusted.vibeTestRunner = config.testRunner;
    adjusted.testRunner = path.join(__dirname, "jest-file.cjs");
    adjusted.transformIgnorePatterns = [...config.transformIgnorePatterns, "^" + __dirname.replace(/\W/g, "\\$&")];
  }
  if (journal.request.isPartial) {
    adjusted.transform = config.transform.map(withoutTypeCheck);
  }
  return Object.freeze(adjusted);
}

function withoutTypeCheck([pattern, transformer, options]) {
  if (transformer.includes("/ts-jest/")) {
    return [pattern, transformer, { ...options, diagnostics: false }];
  }
  return [pattern, transformer, options];
}

function narrowSearch(search) {
  const { getTestPaths } = search;
  let count = 0;
  search.getTestPaths = async function (...args) {
    const found = await getTestPaths.apply(this, args);
    journal.recordFiles(found.tests.map((test) => test.path));
    const tests = found.tests.filter((test) => journal.request.wantsFile(test.path));
    count += tests.length;
    journal.isComplete = count === 0; // with nothing to run, jest may exit at once
    return { ...found, tests };
  };
}

class Reporter {
  onTestFileResult({ path: file }, result) {
    for (const each of result.testResults) {
      const test = { file, name: each.fullName, family: each.vibe?.family };
      const hadNoTurn = each.status === "pending" && each.vibe?.wasStopped;
      if (journal.request.wants(test) && !hadNoTurn) {
        recordTest(test, each);
      }
    }
    if (result.testExecError) {
      journal.record({ file }, result.testResults.length ? "failed" : "unloaded", describeFileError(result));
    }
  }

  // At `bail`, jest exits straight after this.
  onRunComplete(_, results) {
    journal.isComplete = results.numFailedTests > 0 && !results.runExecError;
  }
}

function recordTest(test, { status, failureMessages, invocations, vibe }) {
  if (vibe?.isListed) {
    journal.record(test, "listed");
  } else if (status === "passed" && !vibe?.isMeantToFail) {
    journal.recordPass(test, invocations);
  } else if (status === "failed") {
    journal.record(test, "failed", describeError(failureMessages[0] ?? ""));
  } else {
    journal.record(test, "skipped");
  }
}

// For code that it cannot parse, jest puts a page of advice in `message`, or before the error in `stack`.
function describeFileError({ testExecError: error, failureMessage }) {
  const text = describeError(error.stack || error.message || failureMessage || "");
  const start = text.search(/^\w*Error\b/m);
  if (start >= 0) {
    return text.slice(start);
  }
  return error.message || text;
}

// jest loads this file as a reporter.
module.exports = Object.assign(Reporter, { hookCore });
