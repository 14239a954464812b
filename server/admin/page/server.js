// Asking the server.

// A connection may belong to a worker that is suspended. Giving up closes it, so the next try
// reaches another.
const HEAD_PATIENCE_MS = 2000;
const PATIENCE_MS = 15000;

let token = ""; // what the reader gave for --admin-token

// A header's value is bytes, one to a character.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

// Gives { status, body }. If no JSON came, the status is 0, and `isLate` says if time ran out.
async function ask(path, { method = "GET", body } = {}) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), method === "GET" ? HEAD_PATIENCE_MS : PATIENCE_MS);
  const signal = AbortSignal.any([late.signal, AbortSignal.timeout(PATIENCE_MS)]);
  const headers = token ? { Authorization: `Bearer ${asBytes(token)}` } : {};
  try {
    const reply = await fetch(path, { method, headers, signal, body: JSON.stringify(body) });
    clearTimeout(timer);
    return { status: reply.status, body: await reply.json() };
  } catch {
    return { status: 0, isLate: signal.aborted, body: { error: "the server does not answer" } };
  }
}
