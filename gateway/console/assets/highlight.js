import { el } from "./dom.js";

const KEYWORDS = `all alter analyze and as asc between by call case cast create cross date desc describe distinct drop
  else end except exists explain false filter from full group having ilike in inner insert intersect interval into is
  join last left like limit not null nulls offset on or order outer over overwrite partition qualify replace reset right select
  set show stream streams summarize table temporary then timestamp true union use using values view when where with`;
const keywords = new Set(KEYWORDS.split(/\s+/));
const TOKENS = /(--.*|\/\*[^]*?(?:\*\/|$)|'[^']*'?|"[^"]*"?|\d[\d.]*|[\p{L}_][\p{L}\d_]*)/u;
const LONGEST_COLOURED = 20_000;
const DEEPEST_INDENT = 8;

function kindOf(token) {
  if (/^(--|\/\*)/.test(token)) return "comment";
  if (/^['\d]/.test(token)) return "constant";
  return keywords.has(token.toLowerCase()) && "keyword";
}

// Starts a line before each of the words, except in quotes, and indents it by its brackets.
export function breakBefore(words, sql) {
  let depth = 0;
  const pieces = sql.split(TOKENS).map((part, i, parts) => {
    if (i % 2 === 0) depth += part.split("(").length - part.split(")").length;
    const startsLine = words.includes(part) && parts[i - 1].endsWith(" ");
    return startsLine ? `\n${" ".repeat(Math.min(Math.max(depth, 0), DEEPEST_INDENT))}${part}` : part;
  });
  return pieces.join("");
}

// The same text, with its keywords, constants and comments in spans.
export function highlight(sql) {
  if (sql.length > LONGEST_COLOURED) return [sql];
  return sql.split(TOKENS).map((part, i) => {
    const kind = i % 2 && kindOf(part);
    return kind ? el(`span.${kind}`, part) : part;
  });
}
