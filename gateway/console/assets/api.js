class Refusal extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

async function call(path, options) {
  let response, text;
  try {
    // Not relative: fetch refuses that when the page's address holds a password.
    response = await fetch(new URL(path, location.origin + location.pathname), options);
    text = await response.text();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Refusal("Unavailable", "The connection to the server failed. Check that it is running.");
  }
  if (response.headers.get("Content-Type") !== "application/json") {
    throw new Refusal(`HTTP ${response.status}`, text.trim());
  }
  const answer = JSON.parse(text);
  if (!response.ok) throw new Refusal(answer.code, answer.error);
  return answer;
}

export const describeServer = () => call("api/server");

// Resolves to {columns, rows, cut, session}. Every value is a string or null.
export const runSQL = (sql, { signal, session, maxRows } = {}) =>
  call("api/sql", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ sql, session, max_rows: maxRows }),
    signal,
  });

export const MOST_ROWS = 10_000;

export const records = ({ columns, rows }) =>
  rows.map((row) => Object.fromEntries(columns.map(({ name }, i) => [name, row[i]])));

export const quoteName = (...parts) => parts.map((part) => `"${part.replaceAll('"', '""')}"`).join(".");

export const quoteText = (text) => `'${text.replaceAll("'", "''")}'`;
