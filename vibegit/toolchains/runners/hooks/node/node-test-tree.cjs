// Reaches the tree of tests inside node's test runner, which has no public way to leave one out by file and name.
"use strict";

const { createHook } = require("node:async_hooks");
const { createHash } = require("node:crypto");

// Calls back with the root of the tree and the prototype of all tests, as the root is being built.
function onRootTest(callback) {
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type === "Test" && resource.postRun && resource.finalize && resource.runHook) {
        hook.disable();
        callback(resource, Object.getPrototypeOf(resource));
      }
    },
  });
  hook.enable();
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

module.exports = { accountPath, onRootTest, skip };
