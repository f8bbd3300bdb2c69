// The request that a runner obeys, and the journal that it writes. `toolchains/journal.py` describes both.
"use strict";

// Taken now, since tests replace them with mocks.
const { existsSync, openSync, readFileSync, realpathSync, writeSync } = require("node:fs");
const path = require("node:path");
const { inspect } = require("node:util");
const { nodeOptions } = require("./options.cjs");

const LONGEST_MESSAGE = 2000;
const NAMES_A_FILE = /^(-r|--(experimental-)?(require|import|loader|(env|config)-file.*|test-(global-setup|reporter)))$/;

// A test is { file, name, family, aliases }. Its file is an absolute path.
class Request {
  constructor(folder) {
    const written = JSON.parse(readFileSync(path.join(folder, "request.json"), "utf8"));
    this.folder = folder;
    this.checkouts = [realpathSync(written.checkout), written.checkout];
    this.listOnly = written.list_only;
    this.stopAtFailure = written.stop_at_failure;
    this.leaveOut = written.leave_out && new RegExp(`^(?:${written.leave_out})`);
    this.chosen = written.chosen && new Map(written.chosen.map(([file]) => [file, new Set()]));
    for (const [file, name] of written.chosen ?? []) {
      this.chosen.get(file).add(name);
    }
    // Such a run is no gate, so it needs no coverage, and may find nothing to do.
    this.isPartial = this.listOnly || this.chosen !== null;
  }

  relative(file) {
    const top = this.checkouts.find((checkout) => file.startsWith(checkout + path.sep));
    return top ? file.slice(top.length + 1) : file;
  }

  wantsFile(file, aliases) {
    return !this.leavesOut({ file, aliases }) && (!this.chosen || this.chosen.has(this.relative(file)));
  }

  leavesOut({ file, name, aliases = [] }) {
    const id = [this.relative(file), name].filter(Boolean).join("::");
    return Boolean(this.leaveOut) && [id, ...aliases].some((each) => this.leaveOut.test(each));
  }

  chooses({ file, name }) {
    const names = this.chosen?.get(this.relative(file));
    return !this.chosen || Boolean(names?.has("") || names?.has(name));
  }

  wants(test) {
    return this.chooses(test) && !this.leavesOut(test);
  }
}

class Journal {
  // Begins the journal of one start of a runner. `launch` is how the process was started.
  static begin(runner, launch) {
    const folder = launch.env.VIBE_TESTS;
    const now = Math.round((performance.timeOrigin + performance.now()) * 1000) + "000";
    const journal = new Journal(path.join(folder, `${now}-${process.pid}.jsonl`));
    journal.write({ type: "start", runner, ...launch, env: toRepeat(launch.env) });
    process.on("exit", (code) => {
      if (journal.isComplete) {
        journal.write({ type: "end", passed: !journal.hasFailure && !code && !process.exitCode });
      }
    });
    if (journal.request.isPartial) {
      process.env.TS_NODE_LOG_ERROR = "true"; // so that a type error stops no test
    }
    hideFromTests();
    return journal;
  }

  constructor(file) {
    this.file = file;
    this.descriptor = openSync(file, "a");
    this.request = new Request(path.dirname(file));
    this.isComplete = false;
    this.hasFailure = false;
  }

  write(line) {
    // Half of a surrogate pair is not valid JSON to the reader.
    const wellFormed = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
    writeSync(this.descriptor, JSON.stringify(line, wellFormed) + "\n");
  }

  record({ file, name = "", family, aliases }, result, message = "") {
    this.hasFailure ||= result === "failed" || result === "unloaded";
    message = message.trim().slice(0, LONGEST_MESSAGE);
    this.write({ type: "case", file: this.request.relative(file), name, result, message, family, aliases });
  }

  recordPass(test, attempts) {
    if (attempts > 1) {
      this.record(test, "failed", `passed only on attempt ${attempts}`);
    } else {
      this.record(test, "passed");
    }
  }

  // Names those of the files that belong to the project. Anything that is not a path is passed over.
  recordFiles(files) {
    const paths = files
      .filter((file) => typeof file === "string" && path.isAbsolute(file) && existsSync(file))
      .map((file) => this.request.relative(file))
      .filter((file) => !path.isAbsolute(file) && !file.split(path.sep).includes("node_modules"));
    this.write({ type: "files", paths: [...new Set(paths)] });
  }
}

// The environment for starting a runner again, without the coverage tool that wrapped it.
function toRepeat(env) {
  const kept = { ...env, VIBE_NODE_REPEATED: "1" };
  delete kept.NODE_V8_COVERAGE;
  for (const name of Object.keys(kept).filter((name) => name.startsWith("NODE_PRELOAD_"))) {
    const preloads = kept[name].split(path.delimiter);
    kept[name] = preloads.filter((file) => !file.includes("/nyc/lib/")).join(path.delimiter);
  }
  return kept;
}

// A repeated command may name files that this tree lacks.
function mayLackFiles(request) {
  return request.isPartial || Boolean(process.env.VIBE_NODE_REPEATED);
}

function hideFromTests() {
  const shim = path.join(__dirname, "bin");
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  process.env.PATH = folders.filter((folder) => folder !== shim).join(path.delimiter);
  const options = (process.env.NODE_OPTIONS ?? "").replace(process.env.VIBE_NODE_PRELOAD, "").trim();
  if (options) {
    process.env.NODE_OPTIONS = options;
  } else {
    delete process.env.NODE_OPTIONS;
  }
  delete process.env.VIBE_TESTS;
}

// What was thrown, as text that starts with the error and has no stack frames.
function describeError(error) {
  if (typeof error === "string") {
    return error.split(/\n\s+at /)[0];
  }
  if (typeof error?.message !== "string") {
    return inspect(error);
  }
  return error.name ? `${error.name}: ${error.message}` : error.message;
}

// The files that `--require` and the like name, as node would find them from the working directory.
function resolveAll(names) {
  return names.flatMap((name) => {
    const local = name.startsWith("file:") ? require("node:url").fileURLToPath(name) : path.resolve(name);
    try {
      return [require.resolve(local)];
    } catch {
      return []; // a package
    }
  });
}

function preloadedFiles() {
  const words = nodeOptions();
  return resolveAll(words.filter((_, place) => NAMES_A_FILE.test(words[place - 1])));
}

module.exports = { Journal, Request, describeError, hideFromTests, mayLackFiles, preloadedFiles, resolveAll };
