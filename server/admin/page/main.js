// Polls /stats and shows it.

const POLL_MS = 500;
const PATIENCE_MS = 3000;

const byId = (id) => document.getElementById(id);
const series = (label, colour, style, read) => ({ label, colour, style, read });

const percentileChart = (key) => ({
  format: formatDuration,
  leastStep: 1e-5,
  series: [
    series("p50", "pale", "line", (sample) => sample[key]?.p50),
    series("p90", "blue", "line", (sample) => sample[key]?.p90),
    series("p99", "navy", "line", (sample) => sample[key]?.p99),
  ],
});

const CHARTS = {
  requests: {
    format: formatRate,
    series: [
      series("served", "blue", "area", (sample) => sample.served),
      series("refused", "orange", "area", (sample) => sample.refused),
      series("echoed", "grey", "line", (sample) => sample.echoed),
    ],
  },
  queue: {
    format: formatCount,
    series: [
      series("waiting", "blue", "area", (sample) => sample.depth),
      series("bound", "orange", "bound", (sample) => sample.limit),
    ],
  },
  threads: {
    format: formatCount,
    series: [
      series("busy", "blue", "stack", (sample) => sample.threads?.busy),
      series("idle", "pale", "stack", (sample) => sample.threads?.idle),
      series("retired", "rule", "stack", (sample) => sample.threads?.retired),
    ],
  },
  wait: percentileChart("wait"),
  handler: percentileChart("handler"),
  connections: {
    format: formatRate,
    series: [
      series("open", "blue", "area", (sample) => sample.connections),
      series("new a second", "grey", "line", (sample) => sample.accepted),
    ],
  },
};

const WORKER_COLUMNS = {
  process: (worker) => worker.pid,
  state: (worker) => worker.state,
  up: (worker) => formatAge(worker.uptime_seconds),
  served: (worker) => formatExact(worker.requests),
  refused: (worker) => formatExact(refusedOf(worker)),
  queue: (worker) => `${formatExact(worker.queue_depth)} / ${formatExact(worker.queue_limit)}`,
  busy: (worker) => formatExact(worker.threads.busy),
  idle: (worker) => formatExact(worker.threads.idle),
  retired: (worker) => formatExact(worker.threads.retired),
  connections: (worker) => formatExact(worker.connections),
  buffered: (worker) => formatBytes(worker.buffered_bytes),
};

const charts = Object.entries(CHARTS).map(([id, chart]) => new Chart(byId(id), chart));
const longestSpan = Math.max(...[...byId("window").options].map((option) => option.value));
let samples = [];
let pointerShare; // undefined while the pointer is over no chart

function nearest(candidates, time) {
  const distance = (sample) => Math.abs(sample.time - time);
  return candidates.reduce((best, sample) => (distance(sample) < distance(best) ? sample : best));
}

function drawCharts() {
  const now = samples.at(-1)?.time ?? 0;
  const span = Number(byId("window").value);
  const view = { now, span, samples: samples.filter((sample) => sample.time >= now - span) };
  if (pointerShare !== undefined && samples.length > 0)
    view.pointed = nearest(view.samples, now - (1 - pointerShare) * span);
  for (const chart of charts) chart.draw(view);
}

function showState(tone, words) {
  document.body.dataset.tone = tone;
  setText(byId("state"), words);
  byId("gone").hidden = tone !== "gone";
}

function showHeader(stats, sample) {
  document.title = `tpoold ${stats.name ?? ""}`;
  setText(byId("name"), stats.name ?? "");
  setText(byId("about"),
    `${stats.version} · up ${formatAge(stats.uptime_seconds)} · ${stats.when_full}s when full`);
  if (!stats.ready) showState("warning", "Not ready");
  else if (sample.refused > 0) showState("warning", "Refusing work");
  else showState("good", "Serving");
}

function showTotals(stats) {
  const whenSeen = [
    ...Object.entries(stats.rejected),
    ["5xx from handlers", stats.responses["5xx"]],
    ["cancelled", stats.cancelled],
    ["log lines dropped", stats.log_dropped],
  ];
  const counts = [
    ["served", stats.requests],
    ["refused", refusedOf(stats)],
    ...whenSeen.filter(([, count]) => count > 0),
    ["workers started", stats.worker_starts],
  ];
  byId("totals").replaceChildren(
    ...counts.map(([label, count]) => reading(label, formatExact(count))),
    reading("received", formatBytes(stats.bytes_in)),
    reading("sent", formatBytes(stats.bytes_out)));
}

function showWorkers(workers) {
  const row = (tag, texts) => element("tr", ...texts.map((text) => element(tag, text)));
  const cellsOf = (worker) => Object.values(WORKER_COLUMNS).map((read) => read(worker));
  const { tHead, tBodies } = byId("workers");
  tHead.replaceChildren(row("th", Object.keys(WORKER_COLUMNS)));
  tBodies[0].replaceChildren(...workers.map((worker) => row("td", cellsOf(worker))));
}

function showGone() {
  if (byId("gone").hidden) {
    const since = new Date().toLocaleTimeString();
    setText(byId("gone"), `The server is gone: no answer since ${since}. Still trying.`);
  }
  showState("gone", "Unreachable");
}

// Undefined if the server does not answer.
async function fetchStats() {
  try {
    const reply = await fetch("stats", { signal: AbortSignal.timeout(PATIENCE_MS) });
    return reply.ok ? await reply.json() : undefined;
  } catch {
    return undefined;
  }
}

async function poll(before) {
  const stats = await fetchStats();
  setTimeout(poll, POLL_MS, stats);

  const sample = makeSample(performance.now() / 1000, before, stats);
  samples = [...samples.filter(({ time }) => time >= sample.time - longestSpan), sample];
  drawCharts();
  if (!stats) return showGone();
  showHeader(stats, sample);
  showTotals(stats);
  showWorkers(stats.workers);
}

function pointAt(share) {
  pointerShare = share;
  drawCharts();
}

for (const chart of charts) {
  chart.svg.addEventListener("pointermove", (event) => pointAt(chart.shareAt(event)));
  chart.svg.addEventListener("pointerleave", () => pointAt(undefined));
}
byId("window").addEventListener("change", drawCharts);
addEventListener("resize", drawCharts);
poll();
