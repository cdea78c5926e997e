import { quoteText, records, runSQL } from "./api.js";
import { badge, byId, bytes, count, duration, el, empty, failure } from "./dom.js";
import { clipped, table } from "./grid.js";
import { watch } from "./watch.js";

const UNDER_WAY = ["running", "queued", "waiting"];
const TONES = { running: "good", queued: "warn", waiting: "warn", failed: "bad" };

const MOST_SHOWN = 200;
const SHOWN_CHARACTERS = 130;
const LISTING = `SELECT id, "user", state, sql, epoch_ms(started) AS started_ms, duration_ms, "rows", bytes, error
FROM system.queries ORDER BY state IN (${UNDER_WAY.map(quoteText)}) DESC, started DESC`;

const HEADINGS = [
  { name: "State" }, { name: "Started" }, { name: "User" }, { name: "Statement" },
  { name: "Time", numeric: true }, { name: "Rows", numeric: true }, { name: "Bytes", numeric: true }, { name: "" },
];

async function cancel(id, button) {
  byId("cancel-failure").replaceChildren();
  try {
    await runSQL(`CALL cancel_query(${quoteText(id)})`);
    button.disabled = true;
  } catch (error) {
    byId("cancel-failure").replaceChildren(failure(error));
  }
}

const flowed = (text) => clipped(text, text.replace(/\s+/g, " "), SHOWN_CHARACTERS);

export const statement = (sql, error) => [el("code", flowed(sql ?? "")), error && el("p.cause", flowed(error))];

function row(query) {
  const started = new Date(Number(query.started_ms));
  return [
    badge(query.state, TONES[query.state]),
    el("time", { title: started.toISOString() }, started.toLocaleTimeString("en-GB")),
    clipped(query.user),
    statement(query.sql, query.error),
    duration(Number(query.duration_ms)),
    count(query.rows ?? 0),
    bytes(query.bytes ?? 0),
    UNDER_WAY.includes(query.state) &&
      el("button.danger.small", { name: query.id, onclick: ({ target }) => cancel(query.id, target) }, "Cancel"),
  ];
}

function draw(result) {
  // The listing is told by its whole text, since any query could carry a mark.
  const queries = records(result).filter(({ sql }) => sql !== LISTING);
  if (queries.length === 0) return empty("No queries yet", "They appear here as clients run them.");
  return el("div", el("div.card", table(HEADINGS, queries.slice(0, MOST_SHOWN).map(row))),
    queries.length > MOST_SHOWN && el("p.none", `Only the first ${MOST_SHOWN} are listed; system.queries has more.`));
}

export function showActivity(signal) {
  byId("cancel-failure").replaceChildren();
  watch(byId("queries"), LISTING, draw, signal);
}
