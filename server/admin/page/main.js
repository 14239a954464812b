// Polls the server, and shows what it says.

const POLL_MS = 500;

// The server is unreachable after this many refused tries in a row, or twice as many that time
// out: a browser may hold a few connections to one suspended worker.
const TRIES = 2;

const past = new Past();
const charts = new Charts(past);
let failures = 0;
let answeredAt;

function showHeader(stats) {
  document.title = `tpoold ${stats.name ?? ""}`;
  update(byId("name"), stats.name ?? "");
  update(byId("about"),
    `${stats.version} · up ${formatAge(stats.uptime_seconds)} · ${stats.when_full}s when full`);
}

function showFailure({ isLate }) {
  failures += isLate ? 0.5 : 1;
  if (failures < TRIES) return;
  const since = answeredAt ? ` since ${formatTime(answeredAt)}` : "";
  showStatus(["bad", "Unreachable", `No answer${since}`, "Still trying"]);
}

// The parts that may need the token.
async function pollRestricted(stats) {
  const parts = [
    [stats.control, "controls", "control", showSettings],
    [stats.record > 0, "latest", `requests?limit=${LATEST}`, showRequests],
  ];
  const isLocked = () => stats.needs_token && token === "";
  let refusal = "";
  for (const [isOn, id, path, show] of parts) {
    const { status, body } = isOn && !isLocked() ? await ask(path) : {};
    if (status === 0) continue;
    if (status === 200) show(body);
    if (status === 403) refusal = `The controls and the requests are closed: ${body.error}`;
    if (status === 401) {
      token = "";
      setText(byId("token-error"), "The server does not take that token");
    }
    byId(id).closest("section").hidden = status !== 200;
  }
  setText(byId("closed"), refusal);
  byId("unlock").closest("section").hidden = !(isLocked() && parts.some(([isOn]) => isOn));
}

async function poll() {
  let reply = await past.catchUp();
  if (reply.status === 200) reply = await ask("stats");
  charts.draw();
  showNotices(past);
  if (reply.status !== 200) return showFailure(reply);

  const stats = reply.body;
  failures = 0;
  answeredAt = past.now();
  showStatus(statusOf(stats, past));
  showHeader(stats);
  showTotals(stats);
  showWorkers(stats);
  showRoutes(stats, past.started);
  await pollRestricted(stats);
}

const keepPolling = () => poll().finally(() => setTimeout(keepPolling, POLL_MS));

byId("dismiss").addEventListener("click", () => dismissNotices(past));
byId("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  token = byId("token").value.trim();
  byId("token").value = "";
  setText(byId("token-error"), "");
});
keepPolling();
