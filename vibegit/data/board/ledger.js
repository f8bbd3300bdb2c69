// The data in the page. Every verdict in it comes from the views of the command line; the script only looks them up.

const ledger = JSON.parse(byId("ledger").textContent);
const DAY = 86400;

const plans = [...ledger.lifecycles, ...ledger.commitments];
const items = new Map([...ledger.runs, ...plans, ...ledger.queued].map((item) => [item.id, item]));
const positions = new Map(ledger.runs.map((run, position) => [run.id, position]));
const sectionOf = new Map(Object.entries(ledger.sections).flatMap(([name, ids]) => ids.map((id) => [id, name])));
const legs = new Map(ledger.lifecycles.flatMap((life) => life.stages.map((leg) => [leg.run_id, leg])));

/** What an id means. As on the command line, its start or its end will do. */
function lookUp(fragment) {
  const plain = fragment.trim().toLowerCase();
  if (items.has(plain)) return [items.get(plain)];
  return [...items.values()].filter(({ id }) => id.startsWith(plain) || id.endsWith(plain));
}

const batches = [];

/** The details of some runs. A batch that is a string is gzip in base64. */
function batch(position) {
  const unpack = async () => {
    const content = JSON.parse(byId(`batch-${position}`).textContent);
    if (typeof content !== "string") return content;
    const packed = new Blob([Uint8Array.from(atob(content), (char) => char.charCodeAt(0))]);
    return new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();
  };
  return (batches[position] ??= unpack());
}

async function runDetail(id) {
  const position = positions.get(id);
  return (await batch(Math.floor(position / ledger.batch)))[position % ledger.batch];
}

async function allDetails() {
  const length = Math.ceil(ledger.runs.length / ledger.batch);
  return (await Promise.all(Array.from({ length }, (_, position) => batch(position)))).flat();
}

/** A run's diff, or why it is `absent`. */
function changeOf(id) {
  if (!ledger.diffs) return { absent: "this page was written without source" };
  if (ledger.diffs.left_out.includes(id)) return { absent: "this page had reached its limit for diffs" };
  const element = byId(`change-${id}`);
  return element ? JSON.parse(element.textContent) : { absent: "the clone that wrote this page does not have the result" };
}
