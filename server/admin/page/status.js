// The server's state in a word, and the notices of its events.

// The status is the worst of this many seconds, so that it holds still under uneven load.
const STATUS_SECONDS = 5;

// A shorter wait is only the hand-over to a thread.
const NOTABLE_WAIT_SECONDS = 0.01;

const EVENTS = {
  start: { mark: "start", tone: "quiet" },
  restart: { mark: "restart", tone: "warning", words: () => "The server restarted" },
  stop: { mark: "stop", tone: "warning", words: () => "The server was told to stop" },
  reload: {
    mark: "reload",
    tone: "quiet",
    words: ({ cause }) => (cause ? "Reloaded, which dropped the live changes" : "Reloaded"),
  },
  control: {
    mark: "change",
    tone: "change",
    words: ({ cause }) => (cause ? `A live change: ${cause}` : "A live change"),
  },
  reload_failed: {
    mark: "failed reload",
    tone: "bad",
    words: ({ cause }) =>
      `A reload failed, and the old workers serve on: ${cause ?? "see the log"}`,
  },
  crash: {
    mark: "crash",
    tone: "bad",
    words: ({ worker, cause }) => `A worker died: ${cause ?? `worker ${worker}`}`,
  },
  replace: {
    mark: "replaced",
    tone: "warning",
    words: ({ worker, cause }) => `Replacing worker ${worker}${cause ? `, which ${cause}` : ""}`,
  },
  suspend: {
    mark: "suspended",
    tone: "bad",
    words: ({ worker }) => `Worker ${worker} was suspended`,
  },
  resume: { mark: "resumed", tone: "quiet", words: ({ worker }) => `Worker ${worker} runs again` },
};

const isAtCapacity = (load) =>
  load.threads.busy > 0 &&
  load.threads.busy + load.queue_depth >= threadsOf(load) + load.queue_limit;

// Under any heavy load some items are on their way to a thread. They wait for one only if a whole
// worker's threads are busy; those that are free may be another worker's.
const isQueueing = (sample, workers) =>
  sample.queue_wait_seconds?.p50 > NOTABLE_WAIT_SECONDS ||
  (sample.queue_depth > 0 && sample.threads.busy * workers.length >= threadsOf(sample));

const isActive = (sample) =>
  sample.requests + sample.messages + sample.bytes_in + sample.bytes_out + sample.threads.busy > 0;

function loadStatus(stats, recent) {
  const reasons = NO_ROOM.filter((reason) => recent.some((sample) => sample.rejected[reason]));
  if (recent.length === 0 && stats.uptime_seconds < STATUS_SECONDS) return ["quiet", "Starting"];
  if (recent.length === 0) return ["warning", "Unknown", "The master has stopped taking samples"];
  if (recent.some((sample) => sample.blocked_workers > 0))
    return ["bad", "Full", "Holding clients back"];
  if (reasons.length > 0) return ["bad", "Full", `Refusing work (${reasons.join(", ")})`];
  if (recent.some(isAtCapacity)) return ["bad", "Full", "No room for more"];
  if (recent.some((sample) => isQueueing(sample, stats.workers)))
    return ["warning", "Queueing", "Requests wait for a thread"];
  if (recent.some((sample) => refusedOf(sample, TOO_SLOW) > 0))
    return ["warning", "Serving", "Some requests time out"];
  return recent.some(isActive) ? ["good", "Serving"] : ["quiet", "Idle"];
}

function capacityWords(workers) {
  const threads = sum(workers.map(threadsOf));
  const queue = sum(workers.map((worker) => worker.queue_limit));
  return `Capacity ${formatExact(threads + queue)}: ${formatMany(threads, "thread")} + ` +
    `${formatExact(queue)} queue`;
}

// Adds the replies that failed to a status of the load. Full and Queueing say more than Failing.
function withFailures([tone, word, ...details], recent) {
  const failed = sum(recent.map((sample) => sample.failed));
  if (failed === 0) return [tone, word, ...details];
  const share = Math.min(failed / sum(recent.map((sample) => sample.requests)), 1);
  const words = `${formatShare(share)} of the replies are 5xx or cut`;
  if (share < 0.5) return [tone === "bad" ? tone : "warning", word, ...details, words];
  return ["bad", word === "Serving" ? "Failing" : word, ...details, words];
}

// Gives a tone, a word, and sentences that say more.
function statusOf(stats, past) {
  const inState = (...states) => stats.workers.filter(({ state }) => states.includes(state));
  if (inState("stopping", "draining").length > 0 && inState("serving", "starting").length === 0) {
    const left = stats.threads.busy + stats.queue_depth;
    return ["warning", "Draining", `${formatMany(left, "request")} in the pool`];
  }

  const recent = past.samples.filter(({ time }) =>
    time > Math.max(past.started, past.answer.now - STATUS_SECONDS));
  const [tone, word, ...details] = withFailures(loadStatus(stats, recent), recent);
  const troubles = inState("suspended").map(({ pid }) => `Worker ${pid} is suspended`);
  if (!stats.ready) troubles.push("Not ready");
  details.push(...troubles, capacityWords(inState("serving")));
  if (stats.wasted_seconds > 0)
    details.push(`Wasted on clients that left: ${formatDuration(stats.wasted_seconds)}`);
  if (stats.learned_bound > 0) details.push(`Learned bound: ${formatExact(stats.learned_bound)}`);
  if (stats.learned_wait_seconds > 0)
    details.push(`Learned wait: ${formatDuration(stats.learned_wait_seconds)}`);
  return [troubles.length > 0 && tone !== "bad" ? "warning" : tone, word, ...details];
}

function showStatus([tone, word, ...details]) {
  byId("status").className = tone;
  setText(byId("state"), `${word}.`);
  update(byId("detail"), details.join(". "));
}

const dismissed = new Set();

// A run of equal notices is one, at the time of its last.
function showNotices(past) {
  const all = [...past.events]
    .filter(([key, { kind }]) => EVENTS[kind]?.words && !dismissed.has(key))
    .map(([key, event]) => ({ ...event, key, words: EVENTS[event.kind].words(event) }));
  const notices = runsOf(all, (one, before) => one.words === before.words).map((run) =>
    element("li", { "data-key": run[0].key, class: EVENTS[run[0].kind].tone },
      element("time", {}, formatTime(run.at(-1).time)),
      element("span", {}, run[0].words + (run.length > 1 ? ` (${run.length} times)` : ""))));
  byId("notices").hidden = notices.length === 0;
  update(byId("events"), ...notices.reverse());
}

function dismissNotices(past) {
  for (const key of past.events.keys()) dismissed.add(key);
  showNotices(past);
}
