import { el } from "./dom.js";

const KEYWORDS = `all alter analyze and as asc between by call case cast create cross date desc describe distinct drop
  else end except exists explain false filter from full group having ilike in inner insert intersect interval into is
  join left like limit not null offset on or order outer over overwrite partition qualify replace reset right select
  set show stream streams summarize table temporary then timestamp true union use using values view when where with`;
const keywords = new Set(KEYWORDS.split(/\s+/));
const TOKENS = /(--.*|\/\*[^]*?(?:\*\/|$)|'[^']*'?|"[^"]*"?|\d[\d.]*|[\p{L}_][\p{L}\d_]*)/u;
const LONGEST_COLOURED = 20_000;

function kindOf(token) {
  if (/^(--|\/\*)/.test(token)) return "comment";
  if (/^['\d]/.test(token)) return "constant";
  return keywords.has(token.toLowerCase()) && "keyword";
}

// The same text, with its keywords, constants and comments in spans.
export function highlight(sql) {
  if (sql.length > LONGEST_COLOURED) return [sql];
  return sql.split(TOKENS).map((part, i) => {
    const kind = i % 2 && kindOf(part);
    return kind ? el(`span.${kind}`, part) : part;
  });
}
