import { MOST_ROWS, runSQL } from "./api.js";
import { badge, bytes, count, el, notice, plural } from "./dom.js";
import { visible } from "./grid.js";
import { breakBefore, highlight } from "./highlight.js";

const PUSHED = new Map([
  ["pushed work", "work"], ["sample", "sample"], ["pushed filters", "filters"], ["join keys", "join keys"], ["aggregate", "aggregate"],
  ["pushed having", "having"], ["limit", "limit"], ["columns", "columns"], ["remote SQL", "remote SQL"],
]);
const REMAINING = "remaining filters";
const TREE = /^(└─ | {3})/;
const SHARE = /^(\d+) of (\d+)$/;

function nameAndText(line) {
  const at = line.indexOf(": ");
  return [line.slice(0, at), line.slice(at + 2)];
}

// Each row of EXPLAIN is one line, whatever the names in it hold.
function readPlan(rows) {
  const plan = { scans: [], facts: new Map(), tree: [] };
  for (const [line] of rows) {
    if (line.startsWith("scan ")) plan.scans.push({ name: line.slice(5), details: [], metrics: new Map() });
    else if (TREE.test(line)) plan.tree.push(line.slice(3));
    else if (line.startsWith("  ")) plan.scans.at(-1).details.push(nameAndText(line.slice(2)));
    else plan.facts.set(...nameAndText(line));
  }
  return plan;
}

export async function fetchPlan(sql, analyze, options) {
  const query = sql.replace(/^\s*explain\b\s*(analyze\b|\(\s*analyze\s*\))?/i, "");
  const explain = async (head) => {
    const result = await runSQL(`${head} ${query}`, { ...options, maxRows: MOST_ROWS });
    if (result.cut) throw new Error("The plan is too large to draw. Run EXPLAIN from a client.");
    return result.rows;
  };
  const plan = readPlan(await explain("EXPLAIN"));
  for (const [name, metric, value] of analyze ? await explain("EXPLAIN ANALYZE") : []) {
    plan.scans.find((scan) => scan.name === name)?.metrics.set(metric, value);
  }
  return plan;
}

const bar = (label, read, total) =>
  el("div.bar", el("span", label),
    el("progress", { max: Math.max(total, 1), value: Number(read), ariaLabel: label }),
    el("span.share", el("b", count(read)), ` of ${count(total)}`));

function bars({ details, metrics }) {
  const planned = details.filter(([name, text]) => !PUSHED.has(name) && SHARE.test(text));
  const measured = [["files read", "files"], ["row groups read", "row_groups"]]
    .filter(([, metric]) => metrics.has(`${metric}_total`));
  return [
    ...planned.map(([name, text]) => bar(`${name} kept`, ...text.match(SHARE).slice(1))),
    ...measured.map(([label, metric]) => bar(label, metrics.get(`${metric}_read`) ?? 0, metrics.get(`${metric}_total`))),
  ];
}

const pairs = (entries, show) => el("dl", entries.flatMap(([name, text]) => [el("dt", name), el("dd", show(text))]));

const part = (kind, title, content) => el(`section.${kind}`, el("h4", title), content);

function scanBox(scan) {
  const { name, details, metrics } = scan;
  const code = (text) => el("code", highlight(breakBefore(["AND"], text)));
  const pushed = details.filter(([name]) => PUSHED.has(name)).map(([name, text]) => [PUSHED.get(name), text]);
  const remaining = details.filter(([name]) => name === REMAINING).map(([, text]) => ["filters", text]);
  const notes = details.filter(([name, text]) => !PUSHED.has(name) && name !== REMAINING && !SHARE.test(text));
  const pruning = bars(scan);
  const totals = [
    metrics.has("bytes_read") && `${bytes(metrics.get("bytes_read"))} read`,
    metrics.has("rows_from_source") && `${plural(metrics.get("rows_from_source"), "row")} out`,
  ].filter(Boolean);
  return el(
    "article.box.scan",
    el("h3", badge("Scan", "good"), el("span.name", visible(name)), el("small", totals.join(" · "))),
    pushed.length > 0 && part("pushed", "Pushed to the source", pairs(pushed, code)),
    remaining.length > 0 && part("remaining", "Left to the gateway", pairs(remaining, code)),
    pruning.length > 0 && part("pruning", "Pruning", el("div.bars", pruning)),
    notes.length > 0 && el("section.notes", pairs(notes, String)),
  );
}

export function planPicture({ scans, facts, tree }) {
  const remainder = facts.get("remainder");
  const endpoints = facts.get("endpoints");
  return el(
    "div.plan",
    facts.has("binder") && notice(`Nothing is pushed: ${facts.get("binder")}.`),
    el(
      "div.flow",
      scans.length > 0 && el("div.scans", scans.map((scan) => el("div.branch", scanBox(scan)))),
      scans.length > 0 && el("div.arrow"),
      el("article.box.remainder", el("h3", badge("Remainder", "warn")),
        el("section", remainder === "none"
          ? el("p", "None. Rows go from the source straight to the client.")
          : el("code", highlight(tree.join("\n") || remainder)))),
      el("div.arrow"),
      el("article.box.endpoints", el("b", count(endpoints)), el("span", endpoints === "1" ? "endpoint" : "endpoints"),
        el("small", facts.get("repeatable") === "yes" ? "repeatable" : "not repeatable")),
    ),
  );
}
