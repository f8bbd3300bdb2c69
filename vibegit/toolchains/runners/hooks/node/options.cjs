// The options that node was started with, from the command line, NODE_OPTIONS and its configuration file.
"use strict";

const { readFileSync } = require("node:fs");

// Each option and each value is a word of its own.
function nodeOptions() {
  const given = [...process.execArgv, ...(process.env.NODE_OPTIONS ?? "").split(" ")];
  const words = given.flatMap((word) => word.replaceAll('"', "").split(/(?<=^--[\w-]+)=/));
  const file = words.find((_, place) => /^--(experimental-)?config-file$/.test(words[place - 1]));
  return file ? [...words, ...optionsIn(file)] : words;
}

// A section such as `test` also turns on the option of that name.
function optionsIn(file) {
  try {
    const sections = Object.entries(JSON.parse(readFileSync(file, "utf8")));
    return sections.flatMap(([name, section]) => [...wordsOf(name, section[name] ?? true), ...optionsOf(section)]);
  } catch {
    return []; // node says what is wrong with it
  }
}

function optionsOf(section) {
  return Object.entries(section).flatMap(([name, value]) => wordsOf(name, value));
}

function wordsOf(name, value) {
  return [value].flat().flatMap((each) => (each === false ? [] : [`--${name}`, String(each)]));
}

module.exports = { nodeOptions };
