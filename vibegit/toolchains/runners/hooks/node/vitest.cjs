// Runs vitest through its own API in place of its command line, so that it obeys the request, and reports what it did.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { Journal, describeError, preloadedFiles } = require("./journal.cjs");
const { identify, testsIn } = require("./vitest-file.cjs");

const NEWEST_MAJOR = 5;
const OTHER_COMMANDS = ["bench", "list", "init", "typecheck", "complete", "doctor"];
const NO_RUN = ["help", "version", "mergeReports", "clearCache", "listTags"];
const TYPE_TEST = /-d\.[cm]?[jt]sx?$/;

function hook(launch) {
  const { runMain } = Module;
  Module.runMain = (...args) => {
    Module.runMain = runMain;
    // `--import` and `--loader` take effect when node runs a main module, so one is run that waits for ours.
    runMain(path.join(__dirname, "vitest-main.mjs"));
    module.exports.main = () => main(launch, args[0] ?? process.argv[1]);
  };
}

async function main(launch, entry) {
  const script = fs.realpathSync(entry);
  const installed = await inspectInstallation(path.dirname(script)).catch(() => undefined);
  if (!installed) {
    await import(pathToFileURL(script));
    return;
  }
  const journal = Journal.begin("vitest", launch);
  try {
    await run(journal, installed);
  } catch (error) {
    console.error(error);
    process.exit(1);
  }
}

// Returns nothing for a version or a command that this hook does not serve.
async function inspectInstallation(folder) {
  const { name, version } = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
  const words = process.argv.slice(2);
  const asksForHelp = words.some((word) => ["-h", "--help", "-v", "--version"].includes(word));
  if (name !== "vitest" || !(parseInt(version) >= 1 && parseInt(version) <= NEWEST_MAJOR) || asksForHelp) {
    return undefined;
  }
  const api = await import(pathToFileURL(path.join(folder, "dist/node.js")));
  const { filter, options } = api.parseCLI(["vitest", ...words]);
  if (words.some((word) => OTHER_COMMANDS.includes(word) && !filter.includes(word)) || NO_RUN.some((each) => options[each])) {
    return undefined;
  }
  return { folder, version, api, filter, options };
}

async function run(journal, { folder, version, api, filter, options }) {
  const { request } = journal;
  Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });
  const vitest = await api.createVitest("test", adjustOptions(options, filter, request));
  const runner = writeRunner(request, folder, version);
  for (const config of new Set([vitest.config, ...vitest.projects.map((project) => project.config)])) {
    adjustConfig(config, request, runner);
  }
  journal.recordFiles([...preloadedFiles(), ...[vitest, ...vitest.projects].flatMap(filesNamedBy)]);

  const { runFiles } = vitest;
  journal.isComplete = true; // with nothing to run, vitest may exit at once
  vitest.runFiles = async (found, ...rest) => {
    journal.isComplete = false;
    journal.recordFiles(found.map(fileOf).filter((file) => !holdsProduct(file)));
    const wanted = found.filter((specification) => request.wantsFile(fileOf(specification)));
    const result = wanted.length ? await runFiles.call(vitest, wanted, ...rest) : undefined;
    recordRun(journal, vitest, wanted.map(fileOf));
    return result;
  };
  try {
    await vitest.start(filter.map(path.normalize));
  } catch (error) {
    if (error?.code !== "VITEST_FILES_NOT_FOUND") {
      console.error(error);
      process.exitCode = 1;
    } else if (!vitest.config.passWithNoTests) {
      process.exitCode = 1;
    }
  }
  if (request.listOnly) {
    process.exitCode = 0;
  }
  await vitest.exit();
}

function adjustOptions({ exclude, ...given }, filter, request) {
  const options = { ...given, run: true, watch: false, update: false, standalone: false };
  if (exclude) {
    options.cliExclude = [exclude].flat();
  }
  if (filter.some((word) => word.includes(":"))) {
    options.includeTaskLocation ??= true;
  }
  if (options.typecheck?.only !== undefined) {
    options.typecheck.enabled ??= true;
  }
  if (request.isPartial) {
    options.coverage = { enabled: false };
  }
  return options;
}

function adjustConfig(config, request, runner) {
  config.snapshotOptions.updateSnapshot = "none";
  if (!config.runner && !config.browser?.enabled) {
    config.runner = runner;
  }
  if (request.isPartial || request.leaveOut) {
    config.passWithNoTests = true;
  }
  if (request.isPartial) {
    config.bail = 0;
    config.minWorkers = 1;
    config.typecheck.enabled &&= [...(request.chosen?.keys() ?? [])].some((file) => TYPE_TEST.test(file));
  }
  if (request.chosen) {
    Object.assign(config, { changed: false, related: undefined });
  }
  if (request.stopAtFailure) {
    config.bail = 1;
  }
}

// vitest's workers load their runner from a file. Under `node_modules`, it is loaded as it is, without vite.
function writeRunner(request, folder, version) {
  const quote = JSON.stringify;
  const source = (name) => quote(pathToFileURL(path.join(folder, "dist", name)));
  const lines = [`import { createRequire } from "node:module";`, `import * as api from ${source("index.js")};`];
  if (version.localeCompare("4.1", "en", { numeric: true }) >= 0) {
    lines.push("const Base = api.TestRunner, { getCurrentSuite } = Base;");
  } else {
    lines.push(`import { VitestTestRunner as Base } from ${source("runners.js")};`);
    lines.push(`import { getCurrentSuite } from ${source("suite.js")};`);
  }
  lines.push(
    `const hook = createRequire(${quote(__filename)})("./vitest-file.cjs");`,
    "hook.followTables([api.test, api.describe], getCurrentSuite);",
    `export default hook.extendRunner(Base, ${quote(request.folder)});`,
  );
  const file = path.join(request.folder, "node_modules", `vitest-runner-${process.pid}.mjs`);
  fs.writeFileSync(file, lines.join("\n"));
  return file;
}

function filesNamedBy(project) {
  const { setupFiles, globalSetup, snapshotSerializers, snapshotEnvironment, environment, runner, diff } = project.config;
  const { configFile } = (project.vite ?? project.server).config;
  return [configFile, setupFiles, globalSetup, snapshotSerializers, snapshotEnvironment, environment, runner, diff].flat();
}

function fileOf(specification) {
  return specification.moduleId ?? specification[1];
}

function holdsProduct(file) {
  return !/\.(test|spec)\./.test(file) && fs.readFileSync(file, "utf8").includes("import.meta.vitest");
}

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
    journal.record({ file: file.filepath }, tests.length ? "failed" : "unloaded", describeError(error));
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
  if (task.meta?.vibeListed) {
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

module.exports = { hook };
