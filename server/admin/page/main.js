// Polls the server, and shows what it says.

// The server is unreachable after this many refused tries in a row, or twice as many that time
// out: a browser may hold a few connections to one suspended worker.
const TRIES = 2;

const past = new Past();
const charts = new Charts(past);
const requestList = new RequestList();
const stubList = new StubList();
const controls = new Controls(past);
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
  const cause = past.last("stop")?.time > past.started ? ["The server was told to stop"] : [];
  const age = answeredAt ? ["The figures below are from then"] : [];
  showStatus(["bad", "Unreachable", ...cause, `No answer${since}`, ...age, "Still trying"]);
}

async function poll() {
  let reply = await past.catchUp();
  if (reply.status === 200) reply = await ask("stats");
  document.body.classList.toggle("stale", reply.status !== 200);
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
  await requestList.follow(stats, past.started);
  await stubList.follow(stats, past.lastChange()?.time);
  await controls.follow(stats);
  showPart("unlock", isLocked(stats) && (stats.control || stats.record > 0 || stats.stubs > 0));
}

const keepPolling = () => poll().finally(() => setTimeout(keepPolling, POLL_MS));

byId("dismiss").addEventListener("click", () => dismissNotices(past));
serverNews.addEventListener("stopping", () => past.noteStop());
keepPolling();
