// jest's `testRunner`: runs one test file with jest-circus, and skips the tests that are not wanted.
"use strict";

const { Request } = require("./journal.cjs");

let request;

function ancestry(node) {
  return node.parent ? [...ancestry(node.parent), node] : [];
}

function nameOf(test) {
  return ancestry(test)
    .map((node) => node.name)
    .join(" ");
}

function testsIn(block) {
  return block.children.flatMap((child) => (child.children ? testsIn(child) : [child]));
}

function isSkipped(test, state) {
  const isOff = ancestry(test).some((node) => node.mode === "skip" || node.mode === "todo");
  const isUnfocused = state.hasFocusedTests && test.mode !== "only";
  return isOff || isUnfocused || state.testNamePattern?.test(nameOf(test)) === false;
}

// Follows the events of one file. `notes` holds what jest's own results do not say, by each test's name.
class Listener {
  constructor(file) {
    this.file = file;
    this.notes = new Map();
    this.templates = new Map(); // of each test or block that is a row of a table
    this.template = undefined;
    this.hasFailure = false;
  }

  note(test, facts) {
    const name = nameOf(test);
    this.notes.set(name, { ...this.notes.get(name), ...facts });
  }

  setup({ runtimeGlobals: { test, describe } }) {
    for (const define of [test, test.skip, test.concurrent, describe, describe.skip].filter((each) => each?.each)) {
      const { each } = define;
      define.each =
        (...table) =>
        (title, ...rest) => {
          this.template = typeof title === "string" ? title : undefined;
          try {
            return each(...table)(title, ...rest);
          } finally {
            this.template = undefined;
          }
        };
    }
  }

  add_test(_, state) {
    this.templates.set(state.currentDescribeBlock.children.at(-1), this.template);
  }

  start_describe_definition(_, state) {
    this.templates.set(state.currentDescribeBlock, this.template);
    this.template = undefined;
  }

  finish_describe_definition(_, state) {
    this.template = this.templates.get(state.currentDescribeBlock.children.at(-1));
  }

  run_start(_, state) {
    for (const test of testsIn(state.rootDescribeBlock)) {
      const nodes = ancestry(test);
      if (nodes.some((node) => this.templates.get(node))) {
        this.note(test, { family: nodes.map((node) => this.templates.get(node) ?? node.name).join(" ") });
      }
      if (test.failing) {
        this.note(test, { isMeantToFail: true });
      } else if (request.listOnly && !isSkipped(test, state)) {
        this.note(test, { isListed: true });
      }
      if (request.listOnly || !request.wants({ file: this.file, name: nameOf(test) })) {
        test.mode = "skip";
      }
    }
  }

  test_start({ test }) {
    if (request.stopAtFailure && this.hasFailure && test.invocations === 1) {
      test.mode = "skip";
      this.note(test, { wasStopped: true });
    }
  }

  test_done({ test }) {
    this.hasFailure ||= test.errors.length > 0;
  }
}

module.exports = async function runFile(globalConfig, config, environment, runtime, file, ...rest) {
  request ??= new Request(globalConfig.vibeFolder);
  const listener = new Listener(file);
  const { handleTestEvent } = environment;
  environment.handleTestEvent = function (event, state) {
    listener[event.name]?.(event, state);
    return handleTestEvent?.call(this, event, state);
  };
  const circus = require(config.vibeTestRunner);
  const result = await (circus.default ?? circus)(globalConfig, config, environment, runtime, file, ...rest);
  for (const each of result.testResults) {
    each.vibe = listener.notes.get(each.fullName);
  }
  return result;
};
