// The keyboard.

let cursor = null; // the item of the page that the panel was opened from

/** The item that the keys act on. After a link to a panel, it is the first that shows the same thing. */
function currentItem() {
  if (!showing) return document.activeElement.closest(".row")?.querySelector(".item") ?? document.activeElement;
  if (cursor?.isConnected && cursor.matches("main .item")) return cursor;
  const id = lookUp(showing)[0]?.id;
  return [...document.querySelectorAll("main .item")].find((item) => item.dataset.id === id);
}

/** Moves to the next or previous item, drawing more of a list at its end. While the panel is open, it follows. */
function move(step) {
  const from = currentItem();
  const list = from?.closest(".list");
  const more = list?.nextElementSibling;
  if (step > 0 && list?.lastElementChild.contains(from) && !more.hidden) more.click();
  const all = [...document.querySelectorAll("main .item")];
  const position = all.indexOf(from);
  const next = all[position < 0 ? 0 : position + step];
  if (!next) return;
  cursor = next;
  if (showing) go({ show: next.dataset.id }, { replace: true });
  else next.focus();
}

/** Copies the next command of the open panel, or of the item in focus. It never copies an override. */
async function copyNext() {
  const id = showing ?? currentItem().dataset.id;
  const found = id ? lookUp(id) : [];
  if (found.length !== 1) return toast("Move to an item with j first.");
  const step = positions.has(found[0].id) ? await runDetail(found[0].id) : found[0];
  if (!step.next) return toast("There is no command to copy", step.why ? [": ", prose(step.why)] : ".");
  await copy(step.next, step.clone);
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

const KEYS = {
  "/": () => form.q.select(),
  j: () => move(1),
  k: () => move(-1),
  c: copyNext,
  t: switchTheme,
  Escape: () => (showing ? go({ show: null }) : clearFilters()),
};

const toFirstResult = () => drawing.then(() => move(1));
const KEYS_IN_THE_SEARCH = { Escape: () => form.q.blur(), Enter: toFirstResult, ArrowDown: toFirstResult };

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("select") && ["c", "t"].includes(event.key)) return; // these choose among its names
  const keys = event.target === form.q ? KEYS_IN_THE_SEARCH : KEYS;
  if (!Object.hasOwn(keys, event.key)) return;
  keys[event.key]();
  event.preventDefault();
}
