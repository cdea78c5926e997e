import { describeServer, runSQL } from "./api.js";
import { byId, duration, el, empty, failure, plural } from "./dom.js";
import { resultGrid } from "./grid.js";
import { highlight } from "./highlight.js";
import { fetchPlan, planPicture } from "./plan.js";

const input = byId("sql");
const colours = byId("colours");
const output = byId("output");
const status = byId("status");

let session; // keeps SET, USE, temporary views and a transaction until the page is left
let running; // the AbortController of the statement under way

function paint() {
  colours.replaceChildren(el("code", highlight(`${input.value}\n`)));
  colours.scrollTop = input.scrollTop;
}

function setRunning(controller) {
  running = controller;
  byId("stop").disabled = !running;
  // Not disabled, which would take the focus from whoever pressed one.
  for (const id of ["run", "explain", "analyze"]) byId(id).ariaDisabled = Boolean(running);
  output.ariaBusy = status.ariaBusy = Boolean(running);
}

// work takes the statement, and gives a summary and what to show.
async function perform(work) {
  const sql = input.value.slice(input.selectionStart, input.selectionEnd).trim() || input.value.trim();
  if (running || !sql) return;
  setRunning(new AbortController());
  const started = performance.now();
  const report = (summary) => (status.textContent = `${summary} · ${duration(performance.now() - started)}`);
  const clock = setInterval(report, 100, "Running");
  report("Running");
  output.replaceChildren();
  try {
    session ??= (await describeServer()).session;
    const [summary, content] = await work(sql, { session, signal: running.signal });
    report(summary);
    output.replaceChildren(content);
  } catch (error) {
    const stopped = error.name === "AbortError";
    report(stopped ? "Stopped" : "Failed");
    output.replaceChildren(stopped
      ? empty("Stopped", "The statement was cancelled. A write may have been committed just before.")
      : failure(error));
  } finally {
    clearInterval(clock);
    setRunning(undefined);
  }
}

const run = () =>
  perform(async (sql, options) => {
    const result = await runSQL(sql, options);
    session = result.session;
    if (/^(create|drop|alter|commit|end)\b/i.test(sql)) byId("reload").click();
    const rows = plural(result.rows.length, "row");
    return [result.cut ? `First ${rows}, cut` : rows, resultGrid(result)];
  });

const explain = (analyze) =>
  perform(async (sql, options) => [analyze ? "Analyzed" : "Planned", planPicture(await fetchPlan(sql, analyze, options))]);

// Replaces the selection, so that the browser's undo takes it back.
export function insert(text) {
  input.focus();
  if (!document.execCommand("insertText", false, text)) {
    input.setRangeText(text, input.selectionStart, input.selectionEnd, "end");
  }
  paint();
}

export function preview(sql) {
  input.select();
  insert(sql);
  run();
}

export function startEditor() {
  input.oninput = paint;
  input.onscroll = () => (colours.scrollTop = input.scrollTop);
  byId("run").onclick = run;
  byId("explain").onclick = () => explain(false);
  byId("analyze").onclick = () => explain(true);
  byId("stop").onclick = () => running?.abort();
  byId("view-query").onkeydown = (event) => {
    if (event.key === "Escape" && event.target !== byId("filter")) running?.abort();
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (event.shiftKey) explain(false);
    else run();
  };
  output.replaceChildren(empty("Nothing has run yet",
    "Run shows a query's rows. Explain draws its plan, and Analyze adds what each scan read."));
  paint();
}
