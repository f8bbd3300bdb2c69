// Reaches the tree of tests inside node's test runner, which has no public way to leave one out by file and name.
"use strict";

const { createHook, executionAsyncResource } = require("node:async_hooks");
const { createHash } = require("node:crypto");

const isTest = (resource) => Boolean(resource.postRun && resource.finalize && resource.runHook);

// The root of the tree, if it exists before preloads run. It does when all files share one process.
function earlyRootTest() {
  return [executionAsyncResource()].find(isTest);
}

// Calls back with the root of the tree and the prototype of all tests, as the root is being built.
function onRootTest(callback) {
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type === "Test" && isTest(resource)) {
        hook.disable();
        callback(resource, Object.getPrototypeOf(resource));
      }
    },
  });
  hook.enable();
}

// Undoes options that a proof cannot have, wherever they came from. It takes effect before the first test is made.
function overrideOptions(root, request) {
  const { createSubtest } = root;
  root.createSubtest = function (...args) {
    if (root.harness?.previousRuns) {
      root.harness.previousRuns = null; // `--test-rerun-failures` would replay old passes in place of the tests
    }
    const thresholds = request.isPartial ? { lineCoverage: 0, branchCoverage: 0, functionCoverage: 0 } : {};
    Object.assign(root.config ?? {}, { updateSnapshots: false }, thresholds);
    return createSubtest.apply(this, args);
  };
}

function skip(test) {
  test.skip("not asked for");
  test.fn = () => {};
  test.expectedAssertions = undefined;
}

// Where the process of a test file says how it ended.
function accountPath(journal, file) {
  return `${journal.file}.${createHash("sha256").update(file).digest("hex").slice(0, 20)}`;
}

// How node's JUnit XML names a file that stands for a test.
function aliasesOf(file, request) {
  return [`test::${request.relative(file)}`];
}

module.exports = { accountPath, aliasesOf, earlyRootTest, onRootTest, overrideOptions, skip };
