// The buckets over time, as stacked bars. Periods follow the reader's own calendar.

const MOST_BARS = 45;
const FEWEST_BARS = 12;

// An n run that needs nobody, such as a clean audit or an attempt that was sent back, is grey.
const SERIES = { f: "f", open: "n", x: "x", other: "rest" };
function seriesOf(run) {
  if (run.bucket !== "n") return run.bucket;
  return run.open ? "open" : "other";
}

const height = (bar) => bar.f + bar.x + bar.open + bar.other;

// `start` gives the start of the period that holds a date.
const PERIODS = [
  ...[1, 10].map((size) => ({
    name: count(size, "minute"), seconds: size * 60, format: CLOCK,
    start: (d) => d - ((d.getMinutes() % size) * 60 + d.getSeconds()) * 1000,
  })),
  { name: "hour", seconds: 3600, format: { ...DATE, ...CLOCK }, start: (d) => d - (d.getMinutes() * 60 + d.getSeconds()) * 1000 },
  { name: "day", seconds: DAY, format: DATE, start: (d) => d.setHours(0, 0, 0) },
  { name: "week", seconds: 7 * DAY, format: DATE, start: (d) => new Date(d.getFullYear(), d.getMonth(), d.getDate() - ((d.getDay() + 6) % 7)) },
  { name: "month", seconds: 31 * DAY, format: { month: "short", year: "numeric" }, start: (d) => new Date(d.getFullYear(), d.getMonth()) },
  { name: "year", seconds: 366 * DAY, format: { year: "numeric" }, start: (d) => new Date(d.getFullYear(), 0) },
];

/** Oldest first, with the empty ones. Only a wrong clock can make more years than fit, and then the oldest go. */
function bars(runs) {
  const sorted = runs.toSorted((a, b) => a.at - b.at);
  const [first, last] = [sorted[0].at, sorted.at(-1).at];
  const period = PERIODS.find((each) => (last - first) / each.seconds < MOST_BARS) ?? PERIODS.at(-1);
  const startOf = (at) => period.start(new Date(Math.floor(at) * 1000)) / 1000;
  const made = [];
  let to = startOf(startOf(last) + 1.5 * period.seconds);
  while ((to > first || made.length < FEWEST_BARS) && made.length < 2 * MOST_BARS) {
    const bar = { from: startOf(to - 1), to, f: 0, x: 0, open: 0, other: 0 };
    while (sorted.at(-1)?.at >= bar.from) bar[seriesOf(sorted.pop())]++;
    made.unshift(bar);
    to = bar.from;
  }
  return [period, made];
}

/** A round, even number that is at least this, so that the middle line has a whole label. */
function ceiling(value) {
  const power = 10 ** Math.max(Math.floor(Math.log10(value)) - 1, 0);
  return [2, 4, 6, 8, 10, 12, 16, 20, 30, 40, 50, 60, 80, 100].map((step) => step * power).find((top) => top >= value);
}

function drawChart(runs) {
  const settled = runs.filter((run) => run.bucket && !isNaN(new Date(run.at * 1000)));
  if (!settled.length) return fill(byId("chart"), empty("No settled runs."));
  const [period, columns] = bars(settled);
  const needsYear = !isThisYear(new Date(columns[0].from * 1000));
  const withYear = period.seconds < DAY ? { ...DATE, ...period.format } : period.format;
  const format = new Intl.DateTimeFormat(undefined, needsYear ? { ...withYear, year: "numeric" } : period.format);
  const label = (bar) => format.format(bar.from * 1000);
  const top = ceiling(Math.max(...columns.map(height)));
  const caption = `one bar for each ${period.name.replace(/^1 /, "")}`;
  const readout = h("span.quiet.readout", caption);
  const column = (bar, position) => {
    const unproven = `${number(bar.open + bar.other)} n (${number(bar.open)} open)`;
    const told = `${label(bar)}: ${number(bar.f)} f, ${number(bar.x)} x, ${unproven}`;
    const tell = () => fill(readout, told);
    return h(
      "button.bar",
      {
        type: "button", id: position === columns.length - 1 ? "last-bar" : null, "aria-label": told,
        tabindex: position === columns.length - 1 ? 0 : -1, onfocus: tell, onmouseenter: tell,
        onclick: () => height(bar) && go({ from: bar.from, to: bar.to }, { focus: "last-bar" }),
      },
      Object.entries(SERIES).map(([name, tone]) =>
        bar[name] > 0 && h(`i.${tone}`, { style: { height: `${(100 * bar[name]) / top}%` } })),
    );
  };
  const step = ({ key, target }) => ({ ArrowLeft: target.previousSibling, ArrowRight: target.nextSibling })[key]?.focus();
  const every = Math.ceil(columns.length / (needsYear ? 3 : 4));
  const labelled = (position) => (columns.length - 1 - position) % every === Math.floor(every / 2);
  fill(
    byId("chart"),
    h("p.line", legend({ "f": "f", "n, open": "n", "x": "x", "n, needs nobody": "rest" }), readout),
    h(
      "div.plot",
      h("div.scale.quiet", { "aria-hidden": true }, [top, top / 2, 0].map((value) => h("span", number(value)))),
      h("div.bars", { onkeydown: step, onmouseleave: () => fill(readout, caption) }, columns.map(column)),
      h("div.axis.quiet", { "aria-hidden": true }, columns.map((bar, position) => h("span", labelled(position) && label(bar)))),
    ),
  );
}
