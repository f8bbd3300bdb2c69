// The first screen: the sections of `git vibe status`, in its order.

const SECTIONS = {
  needs_you: { title: "Needs you", tone: "n", none: "Nothing needs you.", first: 8 },
  running: { title: "Running", tone: "live", none: "Nothing is running.", first: 3 },
  ready: { title: "Ready to land", tone: "f", none: "Nothing is ready to land.", first: 3 },
  to_seal: { title: "To seal", tone: "f", none: "Nothing waits for a seal.", first: 3 },
};

function drawCounts() {
  fill(byId("counts"), Object.entries(SECTIONS).map(([name, { title, tone }]) => h(
    `button.count.${ledger.counts[name] ? tone : "none"}`,
    { type: "button", id: `count-${name}`, onclick: () => byId(name).scrollIntoView() },
    h("strong", number(ledger.counts[name])), " ", title,
  )));
}

/** Draws the sections. Each says how many of its items are not shown, and why. */
function drawStatus(selected) {
  for (const [name, { title, none, first }] of Object.entries(SECTIONS)) {
    const total = ledger.counts[name];
    const inPage = ledger.sections[name];
    const shown = inPage.filter((id) => selected.has(id)).map((id) => items.get(id));
    const hidden = inPage.length - shown.length;
    const older = total - inPage.length;
    fill(
      byId(name),
      h("h2", title, " ", h("span.quiet.total", shown.length < total && `${number(shown.length)} of `, number(total))),
      hidden > 0 && h(
        "p.notice", `The filters hide ${number(hidden)}. `,
        h("button.link", { type: "button", onclick: clearFilters }, "Show all"),
      ),
      older > 0 && h("p.notice", prose(`This page leaves out ${number(older)} older. \`git vibe status --limit ${total}\` lists all.`)),
      total ? paged(shown, statusRow, first, 25) : h("p.nothing.quiet", none),
    );
  }
}

function statusRow(item) {
  const isPlan = item.type === "lifecycle" || item.type === "commitment";
  const work = isPlan ? items.get(item.work) : item;
  return h(
    "div.row",
    opener(
      "item", item.id,
      isPlan ? planBadge(item) : badge(item),
      h("span.title", titleOf(item), " ", work && caveats(work)),
      h("code.quiet", short(item.id)),
      h("span.cause", isPlan ? planCause(item) : runCause(item)),
      item.type === "lifecycle" && stageMarks(item),
      h("span.facts.quiet", dotted(isPlan && item.type, ...workFacts(item), item.at && moment(item.at))),
    ),
    item.next ? commandLine(item.next, item.clone) : item.why && h("p.why", prose(sentence(item.why))),
  );
}

/** Why a run is in its section. It is nothing where the section says it all. */
function runCause(run) {
  if (!run.cause || run.cause === "proven") return sectionOf.get(run.id) === "needs_you" && sentence(run.why);
  return [causeTitle(run.cause), run.fact && h("span.quiet", ": ", run.fact)];
}

const planCause = (plan) => plan.cause && plan.cause !== "proven" && sentence(CAUSES[plan.cause] ?? plan.cause);
