// Keeps c8 and nyc from holding a run of a few tests to the thresholds of the whole suite.
"use strict";

const { Request } = require("./journal.cjs");

function dropCheck(owner, name) {
  if (owner?.[name] && new Request(process.env.VIBE_TESTS).isPartial) {
    owner[name] = async () => {};
  }
}

function hookC8({ exports }) {
  dropCheck(exports, "checkCoverages");
}

function hookNyc({ exports }) {
  dropCheck(exports.prototype, "checkCoverage");
}

module.exports = { hookC8, hookNyc };
