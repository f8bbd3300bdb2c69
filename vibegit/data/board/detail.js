// The panel that shows one run in full, and the parts that it shares with lifecycles and commitments.

const PROOF_TONES = { passed: "f", failed: "x", running: "live" };

function heading(sign, title, id, at) {
  const close = h("button", { type: "button", "aria-keyshortcuts": "Escape", onclick: () => go({ show: null }) }, "Close");
  return h(
    "header",
    h("div.line", sign, h("h2.grow", { id: "detail-title", tabindex: -1 }, title), close),
    h("p.quiet", h("code", id), at && [" · ", moment(at)]),
  );
}

const part = (title, content) => content && content.length !== 0 && h("section", h("h3", title), content);

const facts = (named) => h("dl", Object.entries(named).map(([name, value]) =>
  (value || value === 0) && [h("dt", name), h("dd", value)]));

const timeline = (steps) => steps.length > 0 && h("ol.timeline", steps.map((step) => h(
  "li",
  h(
    "span.line", h("strong", words(step.event)), h("span.grow.clip.quiet", step.actor),
    step.commit && h("code.quiet", step.commit.slice(0, 8)), h("span.quiet", moment(step.at)),
  ),
  step.note && h("span.note", step.note),
)));

function runPanel(run) {
  const axis = (name, value, tone, note) => h(`div.box.${tone ?? "none"}`, h("span.quiet", name), h("strong", words(value)), h("span.quiet", note));
  const exited = run.execution === "exited";
  const related = (id) => id && opener("link", id);
  return [
    heading(badge(run.bucket), taskOf(rowOf(run.run_id)), run.run_id, run.at),
    h(
      `p.verdict.${run.bucket ?? "live"}`,
      run.claim && h("strong", `${run.agent} said “${run.claim}”. `),
      run.fact[0].toUpperCase() + run.fact.slice(1),
    ),
    run.why && h("p.quiet", run.why),
    run.next && commandLine(run.next),
    h(
      "div.axes",
      axis("Execution", run.execution, exited ? (run.exit_code ? "x" : "f") : run.execution === "running" ? "live" : "n", exited && `exit code ${run.exit_code}`),
      axis("Proof", run.proof, run.proof === "undeclared" ? null : PROOF_TONES[run.proof] ?? "n", `expect ${run.expect}`),
      axis("Delivery", run.delivery, DELIVERY_TONES[run.delivery], run.target && `to ${run.target}`),
    ),
    part("Proof matrix", run.cells.length > 0 && matrix(run)),
    part("Findings", run.findings.map((finding) => h(
      "div.finding", h("code", finding.code), h("pre", finding.message),
    ))),
    part("Overrides", run.overrides.map((each) => h("div.finding", `Only if ${each.when}:`, commandLine(each.command)))),
    part("Task", run.prompt?.trim() !== rowOf(run.run_id).task && run.prompt && h("pre", run.prompt)),
    part("Report", run.report && h("pre.report", run.report)),
    part("History", timeline(run.history)),
    part("Facts", facts({
      "Reason": run.reason && h("code", run.reason),
      "Note": run.detail,
      "Agent": run.agent,
      "Skill": run.skill,
      "Shown by": run.shown_by.join("\n"),
      "Functions": run.functions.map((each) => `${each.name || each.path}: ${words(each.state)}`).join("\n"),
      "Verifier": run.verify && h("code", run.verify),
      "Changed terms": run.changed_terms.join("\n"),
      "Work": run.result && h("code", `git diff ${run.base.slice(0, 12)} ${run.result.slice(0, 12)}`),
      "Delivery": run.delivery_detail,
      "Delivered in": run.delivered_commit && h("code", run.delivered_commit.slice(0, 12)),
      "Seal": run.seal && h("code", run.seal),
      "Cost": run.cost_usd != null && money(run.cost_usd),
      "Tokens": run.tokens && number(run.tokens),
      "Follows": related(run.parent_run_id),
      "Part of": related(run.lifecycle ?? run.commitment),
      "Signer": h("code", run.signer),
    })),
  ];
}

const MATRIX = ["baseline", "control", "original", "proof"];

/** A cell is green when it did what it must, which for a control is to fail. */
function matrix(run) {
  const cells = new Map(run.cells.map((cell) => [cell.name, cell]));
  const box = (name) => {
    const cell = cells.get(name);
    const mustPass = ["original", "proof", "holdout", "holdout-original"].includes(name);
    const rule = name === "baseline" ? "which tests exist" : mustPass ? "must pass" : "must fail";
    const tone = !cell || name === "baseline" ? "none" : cell.ok === mustPass ? "f" : "x";
    const counts = cell && ["failed", "passed", "skipped"].filter((kind) => cell[kind]).map((kind) => `${number(cell[kind])} ${kind}`);
    const absent = name === "baseline" ? "—" : "not run";
    const outcome = !cell ? absent : counts.join(", ") || (cell.passed === 0 ? "no tests" : cell.ok ? "passed" : "failed");
    return h(`div.box.${tone}`, { "data-cell": name }, h("span.quiet", `${name}: ${rule}`), h("strong", { f: "✓ ", x: "✗ " }[tone], outcome));
  };
  const side = (text) => h("span.quiet.side", text);
  return [
    h(
      "div.matrix",
      h("span"), side("tests from base"), side("tests from result"),
      side("product from base"), MATRIX.slice(0, 2).map(box),
      side("product from result"), MATRIX.slice(2).map(box),
    ),
    h("div.axes", [...cells.keys()].filter((name) => !MATRIX.includes(name)).map(box)),
  ];
}

let showing = null;

async function drawDetail(id) {
  const panel = byId("detail");
  if (id === showing) return;
  showing = id;
  if (!id) return panel.close();
  const life = ledger.lifecycles.find((each) => each.id === id);
  const commitment = ledger.commitments.find((each) => each.id === id);
  const content = life ? lifecycleDetail(life)
    : commitment ? commitmentDetail(commitment)
    : positions.has(id) ? runPanel(await runDetail(id))
    : heading(null, "This board does not have it", id);
  if (id !== showing) return; // another was opened meanwhile
  fill(panel, h("div.panel", content));
  if (!panel.open) panel.showModal();
  byId("detail-title").focus();
  panel.scrollTop = 0;
}
