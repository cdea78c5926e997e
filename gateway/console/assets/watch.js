import { MOST_ROWS, runSQL } from "./api.js";
import { el, failure, notice, plural } from "./dom.js";

const REFRESH_MS = 2000;

// Keeps target showing a statement's result until signal aborts.
export async function watch(target, sql, draw, signal) {
  let drawn;
  while (!signal.aborted) {
    try {
      const result = !document.hidden && (await runSQL(sql, { signal, maxRows: MOST_ROWS }));
      if (result && JSON.stringify(result.rows) !== drawn) {
        drawn = JSON.stringify(result.rows);
        redraw(target, el("div",
          result.cut && notice(`Only the first ${plural(result.rows.length, "row")} are listed.`), draw(result)));
      }
    } catch (error) {
      drawn = undefined;
      if (!signal.aborted) target.replaceChildren(failure(error));
    }
    await new Promise((resume) => setTimeout(resume, REFRESH_MS));
  }
}

// The focus stays on the button of the same name, and the table where it was scrolled to.
function redraw(target, content) {
  const focused = target.contains(document.activeElement) && document.activeElement.name;
  const scrolled = target.querySelector(".card")?.scrollLeft ?? 0;
  target.replaceChildren(content);
  target.querySelector(".card")?.scrollTo(scrolled, 0);
  if (focused) [...target.querySelectorAll("button")].find(({ name }) => name === focused)?.focus();
}
