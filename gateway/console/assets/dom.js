export const byId = (id) => document.getElementById(id);

// el("td.number", {title}, ...children). Strings become text nodes, never markup.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  for (const child of children.flat()) {
    if (child || child === "") node.append(child);
  }
  return node;
}

export const empty = (title, ...hint) => el("div.empty", el("strong", title), el("p", ...hint));

export const failure = (error) =>
  el("div.failure", { role: "alert" }, el("strong", error.code ?? "Error"), el("pre", error.message));

export const notice = (text) => el("p.notice", text);

export const badge = (text, tone = "plain") => el(`span.badge.${tone}`, text);

export const count = (digits) => BigInt(digits).toLocaleString("en-US");

export const plural = (n, noun) => `${count(n)} ${noun}${Number(n) === 1 ? "" : "s"}`;

export function bytes(amount) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(amount, 1)) / 3), units.length - 1);
  return `${(amount / 1000 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}
