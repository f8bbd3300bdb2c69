// The address holds all state, so every view can be linked to, and Back undoes one step.

const form = byId("filters");
const current = () => Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => value));
let drawn = null; // the filters that are on the screen
let drawing = null; // settles once the address has been drawn
let isTyping = false; // whether the last step was typed into the search, all of which counts as one

/** Changes the address. `focus` names the element to focus, where the one that has it will be gone. */
function go(changes, { focus, replace = false } = {}) {
  const before = current();
  const state = new URLSearchParams(Object.entries({ ...before, ...changes }).filter(([, value]) => value));
  if (String(state) === String(new URLSearchParams(before))) return;
  if (!showing) cursor = document.activeElement;
  history[replace ? "replaceState" : "pushState"](null, "", `#${state}`);
  isTyping = false;
  drawing = draw(focus);
}

async function draw(focus) {
  if (current().q && !runTexts) {
    document.body.ariaBusy = "true";
    await prepareSearch();
    document.body.ariaBusy = null;
  }
  const { show = null, ...filters } = current();
  if (drawn !== JSON.stringify(filters)) {
    drawn = JSON.stringify(filters);
    focus ??= document.activeElement.id;
    const { runs, ids } = select(filters);
    drawFilters(filters);
    drawStatus(ids);
    drawTiles(runs, filters);
    drawChart(runs);
    drawAgents(runs, filters);
    drawRuns(runs, filters);
    drawPlans(ids);
    if (focus) byId(focus)?.focus({ preventScroll: true });
  }
  await drawPanel(show);
}

const clearFilters = () => go(Object.fromEntries(Object.keys(current()).map((name) => [name, null])));

function drawFilters(filters) {
  for (const field of form.querySelectorAll("[name]")) {
    if (field.value !== (filters[field.name] ?? "")) field.value = filters[field.name] ?? "";
  }
  const chip = (text, changes) => h("button.chip", { type: "button", title: "Remove this filter", onclick: () => go(changes) }, text, " ×");
  fill(
    byId("chips"),
    periodStart(filters) > 0 && chip(["Since ", moment(periodStart(filters))], { days: null }),
    filters.from && chip([moment(Number(filters.from)), " – ", filters.to && moment(Number(filters.to))], { from: null, to: null }),
    outcomeOf(filters) && chip(outcomeOf(filters).label, { outcome: null }),
    Object.keys(filters).length > 0 && h("button.link", { type: "button", onclick: clearFilters }, "Clear"),
  );
}

function drawHeader() {
  const waiting = ledger.counts.needs_you;
  const days = Math.floor((Date.now() / 1000 - ledger.written) / DAY);
  document.title = `${waiting ? `(${number(waiting)}) ` : ""}${ledger.name} · git vibe`;
  fill(byId("name"), ledger.name);
  fill(byId("stamp"), dotted(
    ["Written ", moment(ledger.written, MOMENT_AND_YEAR), days > 0 && [" ", pill(`${count(days, "day")} ago`, "n")]],
    ledger.diffs?.shown ? "holds source code" : "holds no diffs",
  ));
  fill(byId("problems"), ledger.problems.length > 0 && h(
    "div.alarm", { role: "alert" },
    h("strong", `The ledger has ${count(ledger.problems.length, "problem")}. `), prose("See `git vibe verify`."),
    ledger.problems.slice(0, 5).map((each) => h("div", h("code", `${each.code} ${each.commit.slice(0, 12)}`), " ", each.message)),
  ));
  for (const name of ["agent", "skill"]) {
    const values = [...new Set(ledger.runs.map((run) => run[name]))].sort();
    fill(form[name], h("option", { value: "" }, `All ${name}s`), values.map((value) => h("option", { value }, value)));
  }
}

/** Says what the page holds, and what it leaves out. */
function drawContents() {
  const { left_out: older, diffs } = ledger;
  fill(
    byId("left-out"),
    older.runs > 0 && `This page leaves out ${count(older.runs, "older run")}, ${number(older.open)} of them open. `,
    diffs?.left_out.length > 0 && `This page had no room for the diffs of ${count(diffs.left_out.length, "run")}. `,
    older.texts > 0 && `It shows and searches only the start of the prompts and reports of ${count(older.texts, "older run")}.`,
  );
  const source = diffs?.shown ? `, and source code in ${count(diffs.shown, "diff")}; \`git vibe board --no-source\` leaves that out` : "";
  fill(byId("contents"), prose(`A snapshot of the ledger at \`${ledger.tip.slice(0, 12)}\`. It holds prompts and reports${source}.`));
}

function onInput({ target }) {
  go({ [target.name]: target.value }, { replace: isTyping && target === form.q && target.value !== "" });
  isTyping = target === form.q && target.value !== "";
}

drawHeader();
drawContents();
drawCounts();
form.oninput = onInput;
form.onsubmit = (event) => event.preventDefault();
byId("theme").onclick = switchTheme;
byId("detail").onmousedown = ({ target }) => {
  if (target === byId("detail")) go({ show: null });
};
byId("detail").onclose = () => {
  if (byId("detail").open) return; // it was opened again before this event came
  if (showing) go({ show: null });
  cursor?.focus();
};
addEventListener("keydown", onKey);
addEventListener("hashchange", () => {
  isTyping = false;
  drawing = draw();
});
drawing = draw();
