// The panel that shows one item in full, and the parts that all kinds of item share.

function heading(sign, title, id, ...facts) {
  const close = h("button", { type: "button", "aria-keyshortcuts": "Escape", onclick: () => go({ show: null }) }, "Close");
  return h(
    "header",
    h("div.line", sign, h("h2.grow", { id: "detail-title", tabindex: -1 }, title), close),
    h("p.quiet", dotted(h("code", id), ...facts)),
  );
}

const part = (title, content) => content && content.length !== 0 && h("section", h("h3", title), content);

const facts = (named) => h("dl", Object.entries(named).map(([name, value]) =>
  (value || value === 0) && [h("dt", name), h("dd", value)]));

const related = (id) => id && opener("link", id);

const nextStep = ({ next, why, clone }) => (next || why) && h(
  "div.next", why && h("p.why", h("strong", "Next: "), prose(why)), next && commandLine(next, clone),
);

const timeline = (steps) => steps.length > 0 && h("ol.timeline", steps.map((step) => h(
  "li",
  h(
    "span.line", h("strong", words(step.event)), h("span.grow.clip.quiet", step.actor),
    step.commit && h("code.quiet.minor", step.commit.slice(0, 8)), h("span.quiet", moment(step.at)),
  ),
  step.note && h("span.note", step.note),
)));

async function panelOf(fragment) {
  const found = lookUp(fragment);
  if (!found.length) {
    const older = ledger.left_out.runs > 0 && h("p", `It leaves out ${count(ledger.left_out.runs, "older run")}.`);
    return [heading(null, "This board does not have it", fragment), older];
  }
  if (found.length > 1) {
    const choice = (item) => opener("item.card", item.id, titleOf(item), h("code.quiet", item.id));
    return [heading(null, `${number(found.length)} ids fit`, fragment), h("div", paged(found, choice, 20))];
  }
  const [item] = found;
  if (positions.has(item.id)) return runPanel(item, await runDetail(item.id));
  if (item.type === "queued") return [heading(badge(item), item.title, item.id, item.agent, "queued"), nextStep(item)];
  const detail = (id) => (positions.has(id) ? runDetail(id) : null);
  const work = await detail(item.work);
  return item.type === "lifecycle" ? lifecyclePanel(item, work, await detail(item.run_id)) : commitmentPanel(item, work);
}

let showing = null;

async function drawPanel(fragment) {
  const panel = byId("detail");
  if (fragment === showing) return;
  showing = fragment;
  if (!fragment) return panel.close();
  const content = await panelOf(fragment);
  if (fragment !== showing) return; // another was opened meanwhile
  fill(panel, h("div.panel", content));
  if (!panel.open) panel.showModal();
  byId("detail-title").focus();
  panel.scrollTop = 0;
}
