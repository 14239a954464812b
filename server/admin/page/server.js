// Asking the server.

const POLL_MS = 500;

// A connection may belong to a worker that is suspended. Giving up closes it, so the next try
// reaches another.
const HEAD_PATIENCE_MS = 2000;
const PATIENCE_MS = 15000;

let token = ""; // what the reader gave for --admin-token

// Says "stopping" for each answer that tells of a stop.
const serverNews = new EventTarget();

// A header's value is bytes, one to a character.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

const nap = (ms) => new Promise((wake) => setTimeout(wake, ms));

// Gives { status, body, tag }, and the `token` that was sent. If no JSON came, the status is 0, and
// `isLate` says if time ran out.
async function ask(path, { method = "GET", body, headers = {}, cancel = [] } = {}) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), method === "GET" ? HEAD_PATIENCE_MS : PATIENCE_MS);
  const signal = AbortSignal.any([late.signal, AbortSignal.timeout(PATIENCE_MS), ...cancel]);
  const sent = token;
  if (sent) headers = { ...headers, Authorization: `Bearer ${asBytes(sent)}` };
  try {
    const reply = await fetch(path, { method, headers, signal, body: JSON.stringify(body) });
    clearTimeout(timer);
    if (reply.headers.has("X-Tpoold-Stopping")) serverNews.dispatchEvent(new Event("stopping"));
    const { status } = reply;
    return { status, body: await reply.json(), tag: reply.headers.get("ETag"), token: sent };
  } catch {
    return { status: 0, isLate: signal.aborted, body: { error: "the server does not answer" } };
  }
}
