import { MOST_ROWS, quoteName, quoteText, runSQL } from "./api.js";
import { byId, el, empty, failure, notice, plural } from "./dom.js";
import { insert, preview } from "./editor.js";
import { visible } from "./grid.js";

const tree = byId("catalog");
const noMatch = empty("No table matches", "The filter looks at catalog, schema and table names.");
const fullNames = new WeakMap(); // of the tables' nodes, in lower case

const branch = (kind, name, remark) =>
  el(`details.${kind}`, el("summary", { title: name }, el("span.name", visible(name)), remark && el("small", remark)));

const cutNotice = ({ cut, rows }, noun) => cut && notice(`Only the first ${plural(rows.length, noun)} are listed.`);

async function columnList(name) {
  const result = await runSQL(`DESCRIBE ${name}`, { maxRows: MOST_ROWS });
  const column = ([column, type]) =>
    el("button.column", { title: `${column} ${type}`, onclick: () => insert(quoteName(column)) },
      el("span.name", visible(column)), el("small", type));
  return el("div.columns", result.rows.map(column), cutNotice(result, "column"),
    el("button.preview", { onclick: () => preview(`SELECT * FROM ${name} LIMIT 100`) }, "Preview rows"));
}

function tableNode(catalog, [schema, table, type]) {
  const node = branch("table", table, type === "VIEW" && "view");
  fullNames.set(node, [catalog, schema, table].join(".").toLowerCase());
  const body = node.appendChild(el("div"));
  node.ontoggle = async () => {
    if (node.open) body.replaceChildren(await columnList(quoteName(catalog, schema, table)).catch(failure));
  };
  return node;
}

// Each catalog is asked on its own, so a source that is down hides no other.
async function listTables(node, catalog) {
  const waiting = node.appendChild(el("p.none", "Loading…"));
  try {
    const result = await runSQL("SELECT table_schema, table_name, table_type FROM information_schema.tables " +
      `WHERE table_catalog = ${quoteText(catalog)} ORDER BY ALL`, { maxRows: MOST_ROWS });
    for (const [schema, tables] of Map.groupBy(result.rows, ([schema]) => schema)) {
      const group = node.appendChild(branch("schema", schema, plural(tables.length, "table")));
      group.append(el("div", tables.map((table) => tableNode(catalog, table))));
      group.open = true;
    }
    waiting.replaceWith(cutNotice(result, "table") || (result.rows.length ? "" : el("p.none", "No tables")));
  } catch (error) {
    waiting.replaceWith(failure(error));
  }
  applyFilter();
}

function applyFilter() {
  const wanted = byId("filter").value.trim().toLowerCase();
  for (const node of tree.querySelectorAll(".table")) node.hidden = !fullNames.get(node).includes(wanted);
  const hasMatch = (node) => !wanted || node.querySelector(".table:not([hidden])") !== null;
  for (const node of tree.querySelectorAll(".catalog, .schema")) {
    node.hidden = !hasMatch(node);
    node.open ||= Boolean(wanted);
  }
  noMatch.hidden = hasMatch(tree);
}

async function load() {
  try {
    const { rows } = await runSQL("SHOW DATABASES", { maxRows: MOST_ROWS });
    const nodes = rows.map(([catalog]) => {
      const node = Object.assign(branch("catalog", catalog), { open: true });
      listTables(node, catalog);
      return node;
    });
    if (nodes.length === 0) nodes.push(empty("No catalogs", "The server has no sources that you may read."));
    tree.replaceChildren(...nodes, noMatch);
    applyFilter();
  } catch (error) {
    tree.replaceChildren(failure(error));
  }
}

export function startCatalog() {
  byId("filter").oninput = applyFilter;
  byId("reload").onclick = load;
  load();
}
