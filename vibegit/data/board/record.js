// The record of all runs: their totals, each agent's claims, and the list.

const OUTCOMES = {
  f: { label: "Finalized", note: "claimed and proven", tone: "f", test: (run) => run.bucket === "f" },
  x: { label: "Failed", note: "nobody disputes it", tone: "x", test: (run) => run.bucket === "x" },
  n: { label: "Not proven", note: "open, dealt with, or read-only", tone: "none", test: (run) => run.bucket === "n" },
  open: { label: "Open", note: "n, and nobody has answered it", tone: "n", test: (run) => run.open },
  sealed: { label: "Sealed", note: "by a ship key", tone: "f", test: (run) => run.delivery === "sealed" },
  // These have no tile, since the status above shows them, but a link may ask for them.
  live: { label: "Running", test: (run) => !run.bucket },
  undelivered: { label: "Ready to land", test: (run) => sectionOf.get(run.id) === "ready" },
};
const outcomeOf = (filters) => (Object.hasOwn(OUTCOMES, filters.outcome) ? OUTCOMES[filters.outcome] : null);

function drawTiles(runs, filters) {
  const tiles = Object.entries(OUTCOMES).filter(([, outcome]) => outcome.note);
  fill(byId("tiles"), tiles.map(([name, { label, note, tone, test }]) => {
    const total = runs.filter(test).length;
    const chosen = filters.outcome === name;
    const onclick = () => {
      go({ outcome: chosen ? null : name });
      if (!chosen) byId("runs-title").scrollIntoView();
    };
    return h(
      `button.tile.${total ? tone : "none"}`,
      { type: "button", id: `tile-${name}`, "aria-pressed": chosen, onclick },
      h("span.label", name.length === 1 && h("span.badge", name), label),
      h("strong", number(total)),
      h("span.quiet", note),
    );
  }));
}

function drawRuns(runs, filters) {
  const outcome = outcomeOf(filters);
  const listed = outcome ? runs.filter(outcome.test) : runs;
  const matched = listed.length < ledger.runs.length ? `${number(listed.length)} of ` : "";
  fill(byId("runs-title"), "Runs ", h("span.quiet", { role: "status" }, matched + number(ledger.runs.length)));
  const hasRuns = ledger.runs.length || ledger.left_out.runs;
  const none = hasRuns ? "No run matches." : prose("No runs yet. Start one with `git vibe run`.");
  fill(byId("runs"), listed.length ? paged(listed, runLine, 15) : empty(none));
}

const runLine = (run) => opener(
  "item.run", run.id,
  badge(run),
  h("code.quiet.minor", short(run.id)),
  h("span", titleOf(run), " ", caveats(run)),
  h("span.clip.minor", run.agent),
  h("span.quiet.standing", standingOf(run)),
  h("span.quiet.figure.minor", moment(run.at)),
);

const CREDITS = { upheld: "f", unproven: "n", contradicted: "x" };

function drawAgents(runs, filters) {
  const agents = [...Map.groupBy(runs, (run) => run.agent)].sort((a, b) => b[1].length - a[1].length);
  const priced = runs.some((run) => run.cost_usd != null);
  const row = ([agent, own]) => {
    const credits = Map.groupBy(own, (run) => run.credit);
    const of = (credit) => credits.get(credit)?.length ?? 0;
    const claims = of("upheld") + of("unproven") + of("contradicted");
    const told = Object.keys(CREDITS).map((credit) => `${number(of(credit))} ${credit}`).join(", ");
    const choose = () => go({ agent: filters.agent === agent ? null : agent });
    return h(
      "tr", { "data-agent": agent },
      h("th", { scope: "row" }, h("button.link.clip", { type: "button", id: `agent:${agent}`, onclick: choose }, agent)),
      h("td.figure", number(own.length)),
      h("td.wide", h(
        "div.meter", { role: "img", "aria-label": told, title: told },
        Object.entries(CREDITS).map(([credit, tone]) => of(credit) > 0 && h(`i.${tone}`, { style: { flexGrow: of(credit) } })),
      )),
      h("td.figure.rate", claims ? [
        h("strong", percent(of("contradicted") / claims)), " ",
        h("span.quiet", `${number(of("contradicted"))} of ${number(claims)}`),
      ] : "–"),
      priced && costCell(own),
    );
  };
  const head = h(
    "tr", h("th", "Agent"), h("th.figure", "Runs"), h("th.wide", legend(CREDITS)), h("th.figure", "Contradicted"),
    priced && h("th.figure", "Cost"),
  );
  const table = h("div.scroll", h("table", h("thead", head), h("tbody", agents.map(row))));
  fill(byId("agents"), agents.length ? table : empty("No runs."));
}

/** What the runs cost, or at least cost where some gave no price. */
function costCell(runs) {
  const priced = runs.filter((run) => run.cost_usd != null);
  const total = money(priced.reduce((sum, run) => sum + run.cost_usd, 0));
  const shown = priced.length < runs.length ? `≥ ${total}` : total;
  return h("td.figure", { title: `known for ${priced.length} of ${count(runs.length, "run")}` }, priced.length ? shown : "–");
}

/** A share as a whole percentage. Rounding never turns some into none, or most into all. */
function percent(share) {
  const whole = Math.round(share * 100);
  if (share > 0 && whole === 0) return "<1%";
  if (share < 1 && whole === 100) return ">99%";
  return `${whole}%`;
}

const legend = (tones) => h("span.legend", Object.entries(tones).map(([name, tone]) => h("span", h(`i.${tone}`), name)));
