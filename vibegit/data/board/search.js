// The search and the other filters.

const searchable = (...parts) => parts.flat(Infinity).join(" ").toLowerCase();
let runTexts = null; // what the search reads, by run; made when it is first used

async function prepareSearch() {
  const details = await allDetails();
  runTexts ??= new Map(details.map((run) => {
    const row = items.get(run.run_id);
    return [row.id, searchable(
      row.id, row.title, row.credit, standingOf(row), run.agent, run.skill, run.stage, run.cause, run.fact, run.waived,
      run.prompt, run.more_words, run.shown_by,
      run.findings.map((finding) => [finding.code, finding.message]),
      run.functions.map((each) => [each.path, each.name]),
      run.history.map((step) => step.note),
    )];
  }));
}

const planText = (plan) => searchable(
  plan.id, plan.title, plan.type, plan.objective, plan.cause, plan.agent, stateOf(plan), plan.manifest?.name,
  plan.findings?.map((finding) => finding.text),
  plan.criteria?.map((criterion) => [criterion.id, criterion.wording, criterion.detail]),
);

/** The start of a period. Like `--since` when the page was written, it counts back from then. */
const periodStart = (filters) => (filters.days > 0 ? ledger.written - filters.days * DAY : 0);

/** What the filter bar selects. The outcome narrows only the list of runs, so it is not applied here. */
function select(filters) {
  const terms = (filters.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const from = Math.max(periodStart(filters), Number(filters.from) || 0);
  const to = Number(filters.to) || Infinity;
  const fits = ({ at, agent, skill }) =>
    at >= from && at < to && (!filters.agent || agent === filters.agent) && (!filters.skill || skill === filters.skill);
  const isFound = (text) => terms.every((term) => text.includes(term));

  const runs = ledger.runs.filter((run) => fits(run) && (!terms.length || isFound(runTexts.get(run.id))));
  const ids = new Set(runs.map((run) => run.id));
  for (const plan of [...plans, ...ledger.queued]) {
    const hasSelectedRun = (plan.stages ?? plan.episodes ?? []).some((each) => ids.has(each.run_id));
    const at = plan.at ? Date.parse(plan.at) / 1000 : ledger.written;
    const fitsItself = fits({ at, agent: plan.agent ?? plan.owner }) && isFound(planText(plan));
    if (hasSelectedRun || fitsItself) ids.add(plan.id);
  }
  return { runs, ids };
}
