// The panel of one run. What a reviewer decides from comes first: the verdict, the findings and the change.

const PROOF_TONES = { passed: "f", failed: "x", running: "live", undeclared: "none" };
const DELIVERY_TONES = { delivered: "f", sealed: "f", invalidated: "x" };
const KINDS = { change: "a change", preserve: "a refactor or tests", chore: "a chore", none: "read-only work" };
const TRIALS = {
  "proof": "The result, with its own tests",
  "original": "The result, with the base's tests",
  "control": "The base, with the result's tests",
  "mutant": "The result, broken on purpose",
  "baseline": "The base, with its own tests",
  "holdout": "The result, with held-out tests",
};

function runPanel(row, run) {
  const notTried = run.functions.filter((each) => each.state === "not_tried").length;
  const title = [titleOf(row), " ", caveats(row), notTried > 0 && pill(`${number(notTried)} not tried`, "none")];
  return [
    heading(badge(row), title, row.id, ...workFacts(row), moment(row.at)),
    verdict(row, run),
    nextStep(run),
    run.overrides.map((each) => h("div.override", h("p.quiet", `Only if ${each.when}:`), commandLine(each.command, each.clone))),
    part("Findings", run.findings.map(findingBlock)),
    part("Terms changed after launch", run.changed_terms.length > 0 && h("pre", run.changed_terms.join("\n"))),
    relatives(row),
    changePart(run),
    part("Tests that fail without the change", run.shown_by.length > 0 && h("pre", run.shown_by.join("\n"))),
    part("Task", run.prompt && run.prompt.trim() !== row.title && h("pre", run.prompt)),
    part("Report", run.report && h("pre.report", run.report)),
    part("The record", [axes(run), run.cells.length > 0 && trials(run.cells)]),
    part("History", timeline(run.history)),
    part("Facts", facts({
      "Reason": run.reason && h("code", run.reason),
      "Note": run.detail,
      "Skill": run.skill,
      "Verifier": run.verify && h("code", run.verify),
      "Sandbox": `worker: ${run.worker_sandbox}; verifier: ${run.sandbox}`,
      "Base": h("code", run.base.slice(0, 12)),
      "Result": run.result && h("code", run.result.slice(0, 12)),
      "Delivered in": run.delivered_commit && h("code", run.delivered_commit.slice(0, 12)),
      "Seal": run.seal && h("code", run.seal),
      "Tokens": run.tokens && number(run.tokens),
      "Follows": related(run.parent_run_id),
      "Part of": related(run.lifecycle ?? run.commitment),
      "Signer": h("code", run.signer),
    })),
  ];
}

const findingBlock = (finding) => h("div.finding", h("code", finding.code), h("pre", finding.message));

function verdict(row, run) {
  const claim = run.execution === "external" ? "Nobody here watched it. " : run.claim && `${run.agent} said “${run.claim}”. `;
  return h(
    `div.verdict.${toneOf(row)}`,
    h("strong", standingOf(row), row.waived && ", with an override"),
    h("p", claim, sentence(run.fact)),
    run.delivery_detail && h("p.note", run.delivery_detail),
    run.superseded_by && h("p", "Superseded by ", opener("link", run.superseded_by, short(run.superseded_by))),
  );
}

function axes(run) {
  const axis = (name, value, tone, note) =>
    h(`div.box.${tone}`, h("span.quiet", name), h("strong", words(value)), h("span.quiet", note));
  const hasExited = run.execution === "exited";
  const executionTone = { exited: run.exit_code ? "x" : "f", running: "live", external: "none" }[run.execution];
  return h(
    "div.axes",
    axis("Execution", run.execution, executionTone ?? "n", hasExited && `exit code ${run.exit_code}`),
    axis("Proof", run.proof, PROOF_TONES[run.proof] ?? "n", `as ${KINDS[run.kind]}`),
    axis("Delivery", run.delivery, DELIVERY_TONES[run.delivery] ?? "none", run.target && `to ${run.target}`),
  );
}

/** What each trial saw. Whether that is good or bad is for the findings to say. */
function trials(cells) {
  const seen = (cell) => {
    if (cell.passed == null) return cell.ok ? "passed" : "failed";
    const kinds = ["failed", "passed", "skipped"].filter((kind) => cell[kind]);
    return kinds.map((kind) => `${number(cell[kind])} ${kind}`).join(", ") || "no tests ran";
  };
  return h("dl.trials", cells.map((cell) => [h("dt", TRIALS[cell.name] ?? cell.name), h("dd", { "data-cell": cell.name }, seen(cell))]));
}

/** The id of a task's first attempt. */
function firstAttempt(run) {
  while (run.attempt > 1 && items.get(run.parent_run_id)?.attempt < run.attempt) run = items.get(run.parent_run_id);
  return run.attempt > 1 ? run.parent_run_id ?? run.id : run.id;
}

/** The attempts of the same task, oldest first, and the race, best first. */
function relatives(row) {
  const first = firstAttempt(row);
  const attempts = ledger.runs.filter((run) => firstAttempt(run) === first).reverse();
  const racers = (ledger.races[row.race] ?? []).map((id) => items.get(id));
  const line = (label) => (run) => opener(
    `item.relative.${run === row ? "this" : ""}`, run.id,
    badge(run), h("span", h("strong", label(run)), " ", standingOf(run), " ", caveats(run)),
    h("span.quiet", dotted(sizeOf(run.size), run.cost_usd != null && money(run.cost_usd), h("code", short(run.id)))),
  );
  return [
    attempts.length > 1 && part("Attempts", h("div.attempts", attempts.map(line((run) => `${run.attempt}. ${run.agent}`)))),
    racers.length > 1 && part("The race, best first", h("div.race", racers.map(line((run) => run.agent)))),
  ];
}
