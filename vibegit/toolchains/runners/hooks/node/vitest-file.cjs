// Runs in vitest's workers, and skips the tests that are not wanted.
"use strict";

const path = require("node:path");
const { Request } = require("./journal.cjs");

const SEPARATOR = " > ";

const templates = new Map(); // by the name of each test or suite that is a row of a table

function followTables(definers, getCurrentSuite) {
  for (const define of definers) {
    for (const kind of ["each", "for"].filter((kind) => define[kind])) {
      const original = define[kind];
      define[kind] = function (...table) {
        const defineRows = original.apply(this, table);
        return (title, ...rest) => {
          const { tasks } = getCurrentSuite();
          const count = tasks.length;
          const result = defineRows(title, ...rest);
          tasks.slice(count).forEach((row) => templates.set(row.name, typeof title === "string" ? title : row.name));
          return result;
        };
      };
    }
  }
}

function familyOf(task, [, ...suites]) {
  const names = [...suites, task].map((each) => each.name);
  if (!names.some((name) => templates.has(name))) {
    return undefined;
  }
  return names.map((name) => templates.get(name) ?? name).join(SEPARATOR);
}

// Each test, with the suites around it. The first of those is the file.
function testsIn(suite, outer = []) {
  const suites = [...outer, suite];
  return suite.tasks.flatMap((task) => (task.tasks ? testsIn(task, suites) : [{ task, suites }]));
}

function identify(task, [file, ...suites], root) {
  const name = [...suites, task].map((each) => each.name).join(SEPARATOR);
  const aliases = [`${path.relative(root, file.filepath)}::${name}`];
  return { file: file.filepath, name, family: task.meta?.vibeFamily, aliases };
}

const isDue = (task) => task.mode === "run" || task.mode === "queued";

function narrow(file, request, root) {
  const tests = testsIn(file);
  for (const { task, suites } of tests.filter(({ task }) => isDue(task))) {
    task.meta.vibeFamily = familyOf(task, suites);
    if (request.listOnly) {
      task.meta.vibeListed = true;
      task.mode = "skip";
    } else if (request.wants(identify(task, suites, root))) {
      task.meta.vibeDue = true;
    } else {
      task.mode = "skip";
    }
  }
  // So that the hooks of a suite with nothing to run are skipped too.
  const needed = new Set(tests.filter(({ task }) => isDue(task)).flatMap(({ suites }) => suites));
  for (const suite of new Set(tests.flatMap(({ suites }) => suites))) {
    if (isDue(suite) && !needed.has(suite)) {
      suite.mode = "skip";
    }
  }
}

function extendRunner(Base, folder) {
  const request = new Request(folder);
  return class extends Base {
    // vitest sets this to a function that sends the collected tests to its reporters. They are narrowed first.
    set onCollected(send) {
      const value = (files) => {
        files.forEach((file) => narrow(file, request, this.config.root));
        templates.clear();
        return send.call(this, files);
      };
      Object.defineProperty(this, "onCollected", { value, writable: true });
    }
  };
}

module.exports = { extendRunner, followTables, identify, testsIn };
