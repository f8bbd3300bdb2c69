// A run's change, as `git vibe diff` has it: changed expectations first, and each function's evidence beside its lines.

const ROLES = { expectation: ["changes what the tests expect, or how they run", "n"], test: ["tests", "none"] };
const EVIDENCE = {
  checked: ["checked", "f", "A test fails when it is broken"],
  untested: ["untested", "x", "No test fails when it is broken"],
  not_tried: ["not tried", "n", "The proof did not break it"],
};
const LINE_KINDS = { "+": "added", "-": "removed", " ": "same" };
const FEW_FILES = 3; // which need no list of their own

function evidence({ name, state }) {
  const [text, tone, title] = EVIDENCE[state];
  return h(`span.pill.evidence.${tone}`, { title }, `${name || "outside functions"}: ${text}`);
}

/** The diff; or else why the page lacks it, and the evidence that the ledger has. */
function changePart(run) {
  if (!run.result || run.size?.files === 0) return null;
  const change = changeOf(run.run_id);
  const whole = prose(`\`git vibe diff ${short(run.run_id)}\` shows it.`);
  const title = ["The change ", h("span.plain", sizeOf(run.size))];
  if (change.absent) {
    const byFile = Map.groupBy(run.functions, (each) => each.path);
    return part(title, [
      h("p.notice.absent", `The diff is left out: ${change.absent}. `, whole),
      [...byFile].map(([path, functions]) => h("p.summary", h("code", path), functions.map(evidence))),
    ]);
  }
  const blocks = change.files.map((file) => fileBlock(file, whole));
  return part(title, [
    blocks.length > FEW_FILES && h("div.index", change.files.map((file, position) => indexLine(file, blocks[position]))),
    blocks,
    change.more_files > 0 && h("p.notice", `This leaves out ${count(change.more_files, "more file")}. `, whole),
    change.files.length === 0 && h("p.quiet", "It changes no file but its report."),
  ]);
}

const sizes = (file) => h("span.sizes", h("span.f", `+${number(file.added)}`), " ", h("span.x", `−${number(file.removed)}`));

/** A file in the list above the diff, with whatever about it calls for a closer look. */
function indexLine(file, block) {
  const onclick = () => {
    block.open = true;
    block.scrollIntoView();
  };
  return h(
    "p.summary", h("button.link", { type: "button", onclick }, h("code", file.path)),
    file.role === "expectation" && pill("expectations", "n"),
    file.functions.filter((each) => each.state !== "checked").map(evidence),
    sizes(file),
  );
}

function fileBlock(file, whole) {
  const remarks = file.header.filter((line) => line && !/^(diff|index|---|\+\+\+) /.test(line));
  const besideLines = new Set(file.hunks.flatMap((hunk) => hunk.functions.map((each) => `${each.line} ${each.name}`)));
  const elsewhere = file.functions.filter((each) => !besideLines.has(`${each.line} ${each.name}`));
  return h(
    `details.file.${file.role}`, { open: "" },
    h(
      "summary",
      h("code.path", file.path), ROLES[file.role] && pill(...ROLES[file.role]), elsewhere.map(evidence), sizes(file),
    ),
    remarks.map((line) => h("p.remark.quiet", line)),
    file.hunks.map(hunkBlock),
    file.more_lines > 0 && h("p.notice", `This leaves out ${count(file.more_lines, "changed line")}. `, whole),
  );
}

/** Lines have their numbers in the result. A function's evidence stands above its first line, or above the hunk. */
function hunkBlock(hunk) {
  let waiting = hunk.functions;
  const evidenceUpTo = (line) => {
    const reached = waiting.filter((each) => each.line <= line);
    waiting = waiting.slice(reached.length);
    return reached.length > 0 && h("div.beside", reached.map(evidence));
  };
  let next = hunk.start;
  const lines = hunk.lines.map((line) => {
    const kind = LINE_KINDS[line[0]] ?? "note";
    const isInResult = kind === "added" || kind === "same";
    const above = evidenceUpTo(next);
    const lineNumber = isInResult ? next++ : null;
    return [above, h(`div.code.${kind}`, { "data-line": lineNumber }, h("span", line.replace(/\r$/, "␍")))];
  });
  return h("div.hunk", h("div.heading.quiet", hunk.heading), lines, evidenceUpTo(Infinity));
}
