// The totals, the routes and the workers, from /stats.

// A route's rate and latency are of about this many seconds.
const ROUTE_SECONDS = 10;

// Each stub is a route, and a table of thousands would take all of the browser's time.
const ROUTE_ROWS = 100;

function showTotals(stats) {
  const parts = (counts, total) =>
    Object.entries(counts).filter(([, count]) => count > 0).map(([label, count]) =>
      element("dd", { class: "part", "data-key": label },
        `${label} ${formatExact(count)} (${formatShare(count / total)})`));
  const whole = (label, counts) => {
    const total = sum(Object.values(counts));
    return withContent(reading(label, formatExact(total)), { class: "whole" },
      parts(counts, total));
  };
  update(byId("totals"),
    whole("served", stats.responses),
    whole("refused", stats.rejected),
    reading("cancelled", formatExact(stats.cancelled)),
    reading("workers started", formatExact(stats.worker_starts)),
    reading("received", formatBytes(stats.bytes_in)),
    reading("sent", formatBytes(stats.bytes_out)),
    ...(stats.log_dropped ? [reading("log lines dropped", formatExact(stats.log_dropped))] : []));
}

const meter = (value, limit, tone) =>
  element("span", {},
    `${formatExact(value)} / ${formatExact(limit)}`,
    element("span", { class: `meter ${tone}`, style: `--share: ${limit ? value / limit : 0}` }));

function workerState(worker) {
  if (worker.state !== "serving") return worker.state;
  if (isAtCapacity(worker)) return "full";
  return worker.threads.busy === threadsOf(worker) ? "busy" : "serving";
}

const WORKER_TONES = { suspended: "bad", full: "bad", busy: "warning" };

// What matters most comes first, where a narrow window shows it.
const WORKER_COLUMNS = {
  process: (worker) => worker.pid,
  state: workerState,
  busy: (worker) => meter(worker.threads.busy, threadsOf(worker), ""),
  queue: (worker) => meter(worker.queue_depth, worker.queue_limit, "waiting"),
  served: (worker) => formatExact(worker.requests),
  refused: (worker) => formatExact(refusedOf(worker)),
  connections: (worker) => formatExact(worker.connections),
  buffered: (worker) => formatBytes(worker.buffered_bytes),
  up: (worker) => formatAge(worker.uptime_seconds),
};

function showWorkers(stats) {
  updateTable(byId("workers"), WORKER_COLUMNS, stats.workers,
    (worker) => ({ "data-key": worker.pid, class: WORKER_TONES[workerState(worker)] ?? "" }));
}

// Of the buckets' growth. As in /history, a bucket stands for the harmonic mean of its bounds.
function percentile(before, after, share) {
  const buckets = [...after, ...before.map((bucket) => ({ ...bucket, count: -bucket.count }))]
    .sort((one, other) => one.above - other.above || one.count - other.count);
  let rank = Math.ceil(share * sum(buckets.map((bucket) => bucket.count)));
  if (rank <= 0) return undefined;
  const { above, up_to } = buckets.find((bucket) => (rank -= bucket.count) <= 0);
  if (up_to === null) return above;
  return above === 0 ? up_to / 2 : (2 * above * up_to) / (above + up_to);
}

const requestsOf = (parts) => sum(parts.map((part) => part.requests));
const bucketsOf = (parts) => parts.flatMap((part) => part.duration_seconds.buckets);
const statusTone = (status) =>
  status >= 500 || status === 0 ? "bad" : status >= 400 ? "warning" : "";

const latency = (share) => ({ before, parts }) =>
  formatKnown(formatDuration, percentile(bucketsOf(before), bucketsOf(parts), share));

const statuses = (parts) =>
  element("span", { class: "statuses" }, ...parts.map(({ status, requests }) =>
    element("span", { "data-key": status },
      element("b", { class: statusTone(status) }, status), ` × ${formatCount(requests)}`)));

const withOutcome = (parts, wanted) => parts.filter(({ outcome }) => outcome === wanted);

// A row's `parts`, and those of `before`, are of served requests alone: a refusal takes
// microseconds, and its 503 is not the handler's.
const ROUTE_COLUMNS = {
  route: ({ route, isRecorded }) => (isRecorded ? routeButton(route) : route),
  served: ({ parts }) => statuses(parts),
  refused: ({ all }) => statuses(withOutcome(all, "refused")),
  cancelled: ({ all }) => formatCount(requestsOf(withOutcome(all, "cancelled"))),
  "a second": ({ before, parts, seconds }) =>
    seconds > 0 ? formatRate((requestsOf(parts) - requestsOf(before)) / seconds) : "–",
  p50: latency(0.5),
  p99: latency(0.99),
  mean: ({ parts }) => parts.length === 0 ? "–" :
    formatDuration(sum(parts.map((part) => part.duration_seconds.sum)) / (requestsOf(parts) || 1)),
};

// By their requests of late, and then of all time. They stay in their order.
function busiest(rows) {
  const ranked = rows.toSorted((one, other) =>
    other.growth - one.growth || requestsOf(other.all) - requestsOf(one.all));
  const chosen = new Set(ranked.slice(0, ROUTE_ROWS));
  return rows.filter((row) => chosen.has(row));
}

let routeCounts = []; // oldest first

function showRoutes(stats, started) {
  const now = {
    started,
    time: stats.uptime_seconds,
    routes: Map.groupBy(stats.routes, ({ route }) => route),
  };
  routeCounts = [...routeCounts, now].filter((counts) =>
    counts.started === started && counts.time > now.time - ROUTE_SECONDS);
  const [then] = routeCounts;
  const rows = [...now.routes].map(([route, all]) => ({
    route,
    all,
    parts: withOutcome(all, "served"),
    before: withOutcome(then.routes.get(route) ?? [], "served"),
    growth: requestsOf(all) - requestsOf(then.routes.get(route) ?? []),
    seconds: now.time - then.time,
    isRecorded: mayReadRecord(stats),
  }));
  showPart("routes", rows.length > 0);
  setText(byId("routes-shown"),
    rows.length > ROUTE_ROWS ? `The ${ROUTE_ROWS} busiest of ${formatExact(rows.length)}` : "");
  updateTable(byId("routes"), ROUTE_COLUMNS, busiest(rows), ({ route }) => ({ "data-key": route }));
}
