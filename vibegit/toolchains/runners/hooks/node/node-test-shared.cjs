// Follows `node --test --test-isolation=none`, which loads every file into its own process and then runs their tests.
"use strict";

const path = require("node:path");
const { describeError } = require("./journal.cjs");
const { TestFile } = require("./node-test-file.cjs");
const { aliasesOf } = require("./node-test-tree.cjs");

// node makes such a test for a file that fails to load, or that defines no test.
const standsForItsFile = (test) => path.resolve(test.name) === test.entryFile;

class AllFiles extends TestFile {
  // A hook knows only where it was written.
  fileOf(test) {
    return test.entryFile ?? test.loc?.file ?? "";
  }

  identify(test) {
    const file = this.fileOf(test);
    return standsForItsFile(test) ? { file, name: "", aliases: aliasesOf(file, this.request) } : super.identify(test);
  }

  wants(test) {
    if (!standsForItsFile(test)) {
      return super.wants(test);
    }
    const { file, aliases } = this.identify(test);
    const isWanted = test.error ? this.request.wantsFile(file, aliases) : super.wants(test);
    if (!isWanted) {
      test.error = null; // or a file that nobody asked for would fail the run
    }
    return isWanted;
  }

  recordFailure(test, id) {
    if (standsForItsFile(test)) {
      this.journal.record(id, "unloaded", describeError(test.error));
    } else {
      super.recordFailure(test, id);
    }
  }
}

function hook(journal, root) {
  const files = new AllFiles(journal, "");
  files.follow(root, Object.getPrototypeOf(root));
  process.prependListener("exit", () => {
    journal.recordFiles(root.subtests.map((test) => test.entryFile));
    files.recordLastHooks();
    const hasLoadedAll = root.entryFile === null;
    journal.isComplete = hasLoadedAll && files.hasReachedEnd(false);
  });
}

module.exports = { hook };
