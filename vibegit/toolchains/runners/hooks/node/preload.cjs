// Loaded into every node process of a command. Hands over to a runner's hook if the process turns out to be one.
"use strict";

const Module = require("node:module");
const path = require("node:path");

const SHIM = path.join(__dirname, "bin") + path.delimiter;

// A runner is known by a module that it loads, since many programs start one in their own process.
const HOOKS = [
  [/\/@jest\/core\/build\/(index|jest)\.js$/, "./jest.cjs", "hookCore"],
  [/\/mocha\/lib\/cli\/config\.c?js$/, "./mocha.cjs", "hookConfig"],
  [/\/mocha\/lib\/cli\/run-helpers\.c?js$/, "./mocha.cjs", "hookRun"],
  [/\/c8\/lib\/commands\/check-coverage\.js$/, "./coverage.cjs", "hookC8"],
  [/\/nyc\/index\.js$/, "./coverage.cjs", "hookNyc"],
];

function watchModules(launch) {
  const load = Module.prototype.load;
  Module.prototype.load = function (filename) {
    const result = load.apply(this, arguments);
    const hook = HOOKS.find(([pattern]) => pattern.test(filename));
    if (hook && process.env.VIBE_TESTS) {
      const [, file, name] = hook;
      require(file)[name](this, launch);
    }
    return result;
  };
}

// The shim takes itself off PATH to find the real node. Our own children need it again.
function restoreShim() {
  if (process.env.PATH && !process.env.PATH.startsWith(SHIM)) {
    process.env.PATH = SHIM + process.env.PATH;
  }
}

// yarn puts a `node` of its own first on the PATH of each script.
function keepShimFirst() {
  const { prototype } = require("node:child_process").ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    const envPairs = options.envPairs?.map((pair) => pair.replace(/^PATH=/, (start) => start + SHIM));
    return spawn.call(this, { ...options, envPairs });
  };
}

function main() {
  if (process.env.VIBE_NODE_TEST_JOURNAL) {
    require("./node-test-file.cjs").hook();
    return;
  }
  if (!process.env.VIBE_TESTS || process.permission?.has("fs.write", process.env.VIBE_TESTS) === false) {
    return;
  }
  restoreShim();
  const launch = {
    command: [process.execPath, ...process.execArgv, ...process.argv.slice(1)],
    folder: process.cwd(),
    env: { ...process.env },
  };
  if (require("./options.cjs").nodeOptions().includes("--test")) {
    require("./node-test.cjs").hook(launch);
  } else if (/\/vitest(\.mjs)?$/.test(process.argv[1])) {
    require("./vitest.cjs").hook(launch);
  } else if (/\/yarn(\.js)?$/.test(process.argv[1])) {
    keepShimFirst();
  } else {
    watchModules(launch);
  }
}

main();
