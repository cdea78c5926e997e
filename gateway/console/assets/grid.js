import { byId, count, el, notice } from "./dom.js";

const SHOWN_CHARACTERS = 80;
// Control characters, and those that hide or reorder the text around them.
const INVISIBLE = /([\p{Cc}\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff])/u;
const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

const escape = (character) => ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

export const visible = (text) =>
  text.split(INVISIBLE).map((part, i) => (i % 2 ? el("span.escape", escape(part)) : part));

function showWhole(text) {
  byId("viewer").querySelector("pre").textContent = text;
  byId("viewer").showModal();
}

// A value on one line. A long one ends in a button that shows all of it.
export function clipped(whole, line = whole, shown = SHOWN_CHARACTERS) {
  const start = Array.from(line.slice(0, 2 * shown)).slice(0, shown).join("");
  if (start.length === line.length) return visible(line);
  const more = el("button.more", { ariaLabel: "Show the whole value", onclick: () => showWhole(whole) }, "…");
  return [...visible(start), more];
}

// headings are {name, type, numeric}; each row holds the content of its cells.
export function table(headings, rows) {
  const aligned = (tag, i) => (headings[i].numeric ? `${tag}.number` : tag);
  const heading = ({ name, type }, i) =>
    el(aligned("th", i), { scope: "col" }, el("span.name", clipped(name)), type && el("small", clipped(type)));
  return el(
    "table",
    el("thead", el("tr", headings.map(heading))),
    el("tbody", rows.map((row) => el("tr", row.map((content, i) => el(aligned("td", i), content))))),
  );
}

export function resultGrid({ columns, rows, cut, warnings = [] }) {
  const cell = (value) => (value === null ? el("span.null", "NULL") : clipped(value));
  const grid = table(columns, rows.map((row) => row.map(cell)));
  grid.classList.add("grid");
  return el(
    "div.result",
    warnings.map((warning) => notice(visible(warning))),
    cut && notice(`This result is cut at the console's limit of ${cut.replace(/^\d+/, count)}. ` +
      "Narrow the query, or read all of it with a client."),
    el("div.scroller", grid, !cut && rows.length === 0 && el("p.none", "No rows")),
  );
}
