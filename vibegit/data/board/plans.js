// Lifecycles and commitments: their lists, and their panels.

const STATE_TONES = { completed: "f", failed: "x", running: "live", fulfilled: "f", active: "live" };
const RESULTS = { passed: ["✓", "f"], failed: ["✗", "x"], unknown: ["?", "n"], pending: ["○", "none"] };
const LEG_OUTCOMES = {
  passed: ["✓", "f"], sent_back: ["↩", "n"], objected: ["!", "n"], failed: ["✗", "n"],
  outdated: ["○", "none"], running: ["●", "live"],
};

const stateOf = (plan) => plan.state ?? plan.verdict ?? plan.phase;
const planTone = (plan) => (sectionOf.get(plan.id) === "needs_you" ? "n" : STATE_TONES[stateOf(plan)] ?? "none");
const statePill = (plan) => pill(stateOf(plan), planTone(plan));
const planBadge = (plan) => h(`span.badge.${planTone(plan)}`, { title: plan.type }, plan.type === "lifecycle" ? "»" : "◇");
const mark = ([sign, tone], ...text) => h(`span.mark.${tone}`, h("b", sign), " ", text);
const legStanding = (leg) => sentence(leg.fact) + (leg.outcome === "outdated" ? "; the work has changed since" : "");

/** Each stage of the manifest, marked by its last leg as `ship status` marks it. */
const stageMarks = (life) => h("span.marks", life.manifest.stages.map((name) => {
  const own = life.stages.filter((leg) => leg.stage === name);
  return mark(LEG_OUTCOMES[own.at(-1)?.outcome ?? "outdated"], name, own.length > 1 && ` (${own.length})`);
}));

function drawPlans(selected) {
  for (const [kind, line] of [["lifecycles", lifecycleLine], ["commitments", commitmentLine]]) {
    const shown = ledger[kind].filter((plan) => selected.has(plan.id));
    const none = ledger[kind].length ? `The filters hide ${number(ledger[kind].length)}.` : `No ${kind}.`;
    fill(byId(kind), shown.length ? paged(shown, line, 6, 25) : empty(none));
  }
}

const lifecycleLine = (life) => opener(
  "item.card", life.id,
  h("span.line", h("span.grow", titleOf(life)), h("span.quiet.minor", moment(life.at)), statePill(life)),
  stageMarks(life),
);

const commitmentLine = (each) => opener(
  "item.card", each.id,
  h("span.line", h("span.grow", each.title), statePill(each)),
  h("span.marks", each.criteria.map((criterion) => mark(RESULTS[criterion.result], criterion.id))),
  each.phase !== "closed" && each.withheld && h("span.quiet", each.withheld),
);

/** A lifecycle's panel. `work` is the run of its last write, and `latest` that of its last stage. The page may lack either. */
function lifecyclePanel(life, work, latest) {
  const { next_stage: stage, next_agent: agent } = life.baton;
  const accepted = life.accepted_since_write.length;
  const overrides = [work && caveats(items.get(life.work)), accepted > 0 && pill(`override: ${count(accepted, "finding")} accepted`, "n")];
  const obstacles = life.doubt ? [causeTitle(life.doubt)] : [];
  if (life.state === "completed") obstacles.push(...(life.seal_needs ?? []));
  return [
    heading(statePill(life), [titleOf(life), " ", overrides], life.id, life.agent, moment(life.at)),
    stageMarks(life),
    obstacles.length > 0 && h("div.verdict.n", obstacles.map((text) => h("p", sentence(text)))),
    nextStep(life),
    part("Findings", life.findings.map((finding) => h(
      "div.card", h("span.note", `${finding.number}. ${finding.text}`),
      h("span.quiet", dotted(finding.stage, finding.accepted ? "accepted" : "open")),
    ))),
    part("Stages", life.stages.map((leg) => opener(
      "item.card.leg", leg.run_id,
      h("span.line", mark(LEG_OUTCOMES[leg.outcome], leg.stage), h("span.quiet", dotted(leg.agent, short(leg.run_id)))),
      h("span.quiet", legStanding(leg)),
    ))),
    latest && part(`Findings of the proof, at ${latest.stage}`, latest.findings.map(findingBlock)),
    latest?.report && part(`The last report, from ${latest.stage}`, h("pre.report", latest.report)),
    work && changePart(work),
    part("Steering", timeline(life.operator_actions.map((action) => ({
      ...action,
      event: action.action + (action.refused ? ` (refused: ${words(action.refused)})` : ""),
      note: [action.details.stage, action.details.finding, action.details.force && "forced", action.reason].filter(Boolean).join("; "),
    })))),
    part("Facts", facts({
      "Manifest": life.manifest.name,
      "Next stage": stage && `${stage}, by ${agent}`,
      "Open findings": life.open_findings,
      "Accepted": life.accepted_since_write.join("\n"),
      "Work": related(life.work),
      "Commitment": related(life.commitment),
    })),
  ];
}

function commitmentPanel(each, work) {
  const parts = Object.entries(each.components).filter(([, value]) => value).map(([name, value]) => `${words(name)} ${value}`);
  const isOpen = each.phase !== "closed";
  return [
    heading(statePill(each), [each.title, " ", work && caveats(items.get(each.work))], each.id),
    isOpen && each.withheld && h(`p.verdict.${planTone(each)}`, sentence(each.withheld)),
    nextStep(each),
    part("Objective", each.objective.trim() !== each.title && h("pre", each.objective)),
    part("Criteria", each.criteria.map((criterion) => h(
      "div.card",
      h(
        "span.line", mark(RESULTS[criterion.result], criterion.id),
        h("span.quiet", dotted(criterion.result, criterion.strength, !criterion.required && "optional")),
      ),
      h("span.quiet", criterion.wording),
      criterion.result !== "passed" && criterion.detail && h("pre", criterion.detail),
    ))),
    part("Episodes", each.episodes.map((episode) => opener(
      "item.card", episode.run_id,
      h("span.line", episode.advancement ?? "running", h("code.quiet", short(episode.run_id))),
      h("span.quiet", episode.reason),
    ))),
    work && changePart(work),
    part("Facts", facts({
      "Owner": each.owner,
      "Stakes": each.stakes,
      "Evidence": `${each.strength ?? "incomplete"}; fulfilment takes ${each.evidence}`,
      "Outstanding": each.outstanding.join("\n"),
      "Score": isOpen && `${each.score} = ${parts.join(" + ")}`,
      "Episodes": `${each.episodes.length} of ${each.budget.episodes}`,
      "Spent": each.spent_usd != null && money(each.spent_usd),
      "Budget": each.budget.usd != null && money(each.budget.usd),
      "Expires": each.expires_at && moment(each.expires_at),
      "Note": each.note,
      "Work": related(each.work),
      "Successor": related(each.superseded_by),
    })),
  ];
}
