import { records } from "./api.js";
import { statement } from "./activity.js";
import { badge, byId, count, el, empty } from "./dom.js";
import { clipped, table } from "./grid.js";
import { watch } from "./watch.js";

const TONES = { running: "good", followed: "good", "waiting for its source": "warn", failing: "bad", damaged: "bad" };

const HEADINGS = [
  { name: "Stream" }, { name: "State" }, { name: "Source" }, { name: "Sink" }, { name: "Owner" }, { name: "Query" },
  { name: "Last batch", numeric: true }, { name: "Rows", numeric: true }, { name: "Backlog", numeric: true },
];

const optional = (value, show) => (value === null ? el("span.null", "–") : show(value));

const row = (stream) => [
  el("b", clipped(stream.name)),
  badge(stream.state, TONES[stream.state]),
  ...[stream.source, stream.sink, stream.owner].map((name) => optional(name, clipped)),
  statement(stream.query, [stream.last_error, stream.warnings].filter(Boolean).join("; ")),
  ...[stream.last_batch, stream.rows_output, stream.backlog].map((number) => optional(number, count)),
];

function draw(result) {
  if (result.rows.length === 0) {
    return empty("No streams", "Make one with ", el("code", "CREATE STREAM name AS SELECT … FROM table"));
  }
  return el("div.card", table(HEADINGS, records(result).map(row)));
}

export const showStreams = (signal) => watch(byId("streams"), "SHOW STREAMS", draw, signal);
