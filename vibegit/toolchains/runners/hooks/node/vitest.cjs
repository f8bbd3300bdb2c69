// Runs vitest through its own API in place of its command line, so that it obeys the request.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { Journal, preloadedFiles } = require("./journal.cjs");
const { aliasesOf, recordRun } = require("./vitest-results.cjs");

const NEWEST_MAJOR = 5;
const OTHER_COMMANDS = ["bench", "list", "init", "typecheck", "complete", "doctor"];
const ASKS_ABOUT_IT = ["-h", "--help", "-v", "--version"];
const NODE_POOLS = ["forks", "threads", "vmForks", "vmThreads"];
const NO_RUN = ["mergeReports", "clearCache", "listTags"];
const NAME_FILES = [
  "diff", "environment", "globalSetup", "runner", "setupFiles", "snapshotEnvironment", "snapshotSerializers",
];
const TYPE_TEST = /-d\.[cm]?[jt]sx?$/;

function hook(launch) {
  const script = fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : "";
  const installed = readInstallation(path.dirname(script));
  if (!installed || process.argv.some((word) => ASKS_ABOUT_IT.includes(word))) {
    return;
  }
  // `--import` and `--loader` take effect when node runs a main module, so one is run that calls ours.
  const { runMain } = Module;
  Module.runMain = () => {
    Module.runMain = runMain;
    module.exports.main = () => main(launch, script, installed);
    runMain(path.join(__dirname, "vitest-main.mjs"));
  };
}

// Returns nothing unless the folder holds a version of vitest that this hook serves.
function readInstallation(folder) {
  try {
    const { name, version } = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
    const major = parseInt(version);
    return name === "vitest" && major >= 1 && major <= NEWEST_MAJOR ? { folder, version } : undefined;
  } catch {
    return undefined;
  }
}

async function main(launch, script, installed) {
  const command = await parseCommand(installed.folder).catch(() => undefined);
  if (!command) {
    await import(pathToFileURL(script));
    return;
  }
  try {
    await run(Journal.begin("vitest", launch), installed, command);
  } catch (error) {
    console.error(error);
    process.exit(1);
  }
}

// Returns nothing for a command that runs no tests.
async function parseCommand(folder) {
  const words = process.argv.slice(2);
  const api = await import(pathToFileURL(path.join(folder, "dist/node.js")));
  const { filter, options } = api.parseCLI(["vitest", ...words]);
  const isOther = words.some((word) => OTHER_COMMANDS.includes(word) && !filter.includes(word));
  return isOther || NO_RUN.some((option) => options[option]) ? undefined : { api, filter, options };
}

async function run(journal, { folder, version }, { api, filter, options }) {
  const { request } = journal;
  Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });
  const vitest = await api.createVitest("test", adjustOptions(options, filter, request));
  const runner = writeRunner(request, folder, version);
  for (const config of new Set([vitest.config, ...vitest.projects.map((project) => project.config)])) {
    adjustConfig(config, request, runner);
  }
  for (const project of vitest.projects) {
    viteConfigOf(project).server.fs.allow.push(runner); // for a project that has vite load everything
  }
  journal.recordFiles([...preloadedFiles(), ...[vitest, ...vitest.projects].flatMap(filesNamedBy)]);

  const { runFiles } = vitest;
  journal.isComplete = true; // with nothing to run, vitest may exit at once
  vitest.runFiles = async (found, ...rest) => {
    journal.isComplete = false;
    journal.recordFiles(found.map(fileOf).filter((file) => !holdsProduct(file)));
    const wanted = found.filter((each) => request.wantsFile(fileOf(each), aliasesOf(fileOf(each), vitest.config.root)));
    const result = wanted.length ? await runFiles.call(vitest, wanted, ...rest) : undefined;
    recordRun(journal, vitest, vitest.config.shard ? [] : wanted.map(fileOf));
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
  if (!config.runner && !config.browser?.enabled && NODE_POOLS.includes(config.pool)) {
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
    Object.assign(config, { changed: false, related: undefined, shard: undefined });
  }
  if (request.stopAtFailure) {
    config.bail = 1;
  }
}

// vitest's workers load their runner from a file. Under `node_modules`, it is loaded as it is, without vite.
function writeRunner(request, folder, version) {
  const quote = JSON.stringify;
  const source = (name) => quote(path.join(folder, "dist", name));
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

function viteConfigOf(project) {
  return (project.vite ?? project.server).config;
}

function filesNamedBy(project) {
  return [viteConfigOf(project).configFile, ...NAME_FILES.flatMap((option) => project.config[option])];
}

function fileOf(specification) {
  return specification.moduleId ?? specification[1];
}

function holdsProduct(file) {
  return !/\.(test|spec)\./.test(file) && fs.readFileSync(file, "utf8").includes("import.meta.vitest");
}

module.exports = { hook };
