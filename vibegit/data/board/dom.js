// Building blocks. Strings only ever become text nodes or attribute values, never markup.

const ACTIVE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const printable = (text) => text.replace(ACTIVE, (char) => "\\u" + char.charCodeAt(0).toString(16).padStart(4, "0"));

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const money = (value) => value.toLocaleString("en", { style: "currency", currency: "USD" });
const words = (code) => code.replaceAll("_", " ");
const short = (id) => id.slice(-6);

const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const DATE = { month: "short", day: "numeric" };
const MOMENT = new Intl.DateTimeFormat(undefined, { ...DATE, ...CLOCK });
const MOMENT_AND_YEAR = new Intl.DateTimeFormat(undefined, { ...DATE, ...CLOCK, year: "numeric" });
const isThisYear = (date) => date.getFullYear() === new Date().getFullYear();

/** h("span.a.b", {attributes}, ...children). Children that are null, false or empty are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.filter(Boolean).join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, printable(String(value)));
  }
  return fill(element, children);
}

function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(...shown.map((child) => (child instanceof Node ? child : printable(String(child)))));
  return element;
}

/** A time, given in seconds or as the views write it. It has its year unless that is the reader's. */
function moment(at, format) {
  const date = new Date(typeof at === "number" ? at * 1000 : at);
  if (isNaN(date)) return String(at);
  format ??= isThisYear(date) ? MOMENT : MOMENT_AND_YEAR;
  return h("time", { datetime: date.toISOString(), title: date }, format.format(date));
}

const pill = (text, tone) => h(`span.pill.${tone}`, text);
const empty = (...text) => h("p.empty", text);
const dotted = (...parts) => parts.filter(Boolean).map((each, position) => [position > 0 && " · ", each]);

/** Advice, in which what stands between backticks is code. */
const prose = (text) => text.split("`").map((each, position) => (position % 2 ? h("code", each) : each));

/** A link that opens a run, a lifecycle or a commitment. */
function opener(selector, id, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (!byId("detail").contains(event.currentTarget)) event.currentTarget.focus();
    go({ show: id });
  };
  return h(`a.${selector}`, { href: `#show=${id}`, "data-id": id, onclick }, children.length ? children : id);
}

/** A list that draws `first` items, and more on request. */
function paged(items, draw, first, step = 100) {
  const list = h("div.list", items.slice(0, first).map(draw));
  const more = h("button.more", { type: "button" });
  const label = () => {
    const left = items.length - list.children.length;
    more.hidden = left <= 0;
    more.textContent = left > step ? `Show ${step} more of ${number(left)}` : `Show ${left} more`;
  };
  more.onclick = () => {
    const added = items.slice(list.children.length, list.children.length + step).map(draw);
    list.append(...added);
    (added[0].querySelector("a") ?? added[0]).focus();
    label();
  };
  label();
  return [list, more];
}

let toastTimer;

function toast(...text) {
  const element = fill(byId("toast"), text);
  element.togglePopover(false); // so that it comes back above a panel that has opened since
  element.togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.togglePopover(false), 4000);
}

const cloneNote = (reason) => reason && h("span.clone", `Needs the clone that launched the run: ${reason}.`);

/** Copies a command as the page spells it. `clone` is why it needs the clone that launched the run, if it does. */
async function copy(command, clone) {
  const code = h("code", command);
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch { // a page that is served without TLS has no clipboard
    document.oncopy = (event) => {
      event.clipboardData.setData("text/plain", code.textContent);
      event.preventDefault();
    };
    const isCopied = document.execCommand("copy");
    document.oncopy = null;
    if (!isCopied) return toast("This browser would not copy ", code);
  }
  toast("Copied ", code, cloneNote(clone));
}

/** Keeps each word of a command on one line where it fits, so that no option is split at its hyphens. */
const unbroken = (command) => command.split(/( +)/).map((word, position) => (position % 2 ? word : h("span", word)));

const commandLine = (command, clone) => h(
  "div.step",
  h("div.command", h("code", unbroken(command)), h("button.copy", { type: "button", onclick: () => copy(command, clone) }, "Copy")),
  cloneNote(clone),
);
