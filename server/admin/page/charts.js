// The page's charts, and the one cursor that reads them all: by mouse, touch or keys.

const rate = (label, colour, style, count) =>
  ({ label, colour, style, values: (samples) => ratesOf(samples, count) });
const level = (label, colour, style, read) =>
  ({ label, colour, style, values: (samples) => samples.map(read) });

const percentileChart = (key) => ({
  format: formatDuration,
  leastStep: 1e-5,
  series: [
    level("p50", "pale", "line", (sample) => sample[key]?.p50),
    level("p90", "blue", "line", (sample) => sample[key]?.p90),
    level("p99", "navy", "line", (sample) => sample[key]?.p99),
  ],
});

// Refusals can be a thousand times as many as answers, so they have a scale of their own.
const CHARTS = {
  requests: {
    format: formatRate,
    series: [
      rate("requests", "blue", "area", (sample) => sample.requests),
      rate("messages", "grey", "line", (sample) => sample.messages),
    ],
  },
  failures: {
    format: formatRate,
    series: [
      rate("5xx or cut", "red", "area", (sample) => sample.failed),
      rate("cancelled", "grey", "line", (sample) => sample.cancelled),
    ],
  },
  refusals: {
    format: formatRate,
    series: [
      rate("no room", "orange", "stack", (sample) => refusedOf(sample, NO_ROOM)),
      rate("too slow", "purple", "stack", (sample) => refusedOf(sample, TOO_SLOW)),
      rate("client", "grey", "stack", (sample) => refusedOf(sample, BY_CLIENT)),
    ],
  },
  queue: {
    format: formatCount,
    series: [
      level("waiting", "blue", "area", (sample) => sample.queue_depth),
      level("bound", "orange", "bound", (sample) => sample.queue_limit),
    ],
  },
  threads: {
    format: formatCount,
    series: [
      level("busy", "blue", "stack", (sample) => sample.threads.busy),
      level("idle", "pale", "stack", (sample) => sample.threads.idle),
      level("retired", "grey", "stack", (sample) => sample.threads.retired),
    ],
  },
  wasted: {
    format: formatDuration,
    leastStep: 1e-3,
    series: [
      level("on clients that left", "orange", "area",
        (sample) => sample.wasted_seconds / sample.seconds),
    ],
  },
  learned: {
    format: (bound) => (bound > 0 ? formatCount(bound) : "none"),
    series: [level("work items in a worker", "purple", "area", (sample) => sample.learned_bound)],
  },
  wait: percentileChart("queue_wait_seconds"),
  handler: percentileChart("handler_seconds"),
  connections: {
    format: formatRate,
    series: [
      level("open", "blue", "area", (sample) => sample.connections),
      rate("new a second", "grey", "line", (sample) => sample.accepted),
    ],
  },
  bytes: {
    format: formatRate,
    series: [
      rate("sent", "blue", "area", (sample) => sample.bytes_out),
      rate("received", "grey", "line", (sample) => sample.bytes_in),
    ],
  },
};

// In samples.
const KEY_STEPS = {
  ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity,
};

class Charts {
  charts = Object.entries(CHARTS).map(([id, chart]) => new Chart(byId(id), chart));

  constructor(past) {
    this.past = past;
    for (const chart of this.charts) this.listenTo(chart);
    byId("window").addEventListener("change", () => this.draw());
    addEventListener("resize", () => this.draw());
    addEventListener("pointerdown", ({ target }) => {
      if (this.cursor && !target.closest(".plot")) this.moveCursor();
    });
    addEventListener("scroll", () => this.isTouched && this.moveCursor());
  }

  // A finger leaves as soon as it lifts, so its cursor stays until a touch elsewhere or a scroll.
  // The browser cancels a touch that turns out to be a scroll.
  listenTo(chart) {
    const point = (event) => this.moveCursor(this.now - (1 - chart.shareAt(event)) * this.span,
      event.pointerType !== "mouse");
    chart.plot.addEventListener("pointerup", point);
    chart.plot.addEventListener("pointermove", point);
    chart.plot.addEventListener("pointercancel", () => this.moveCursor());
    chart.plot.addEventListener("pointerleave", ({ pointerType }) => {
      if (pointerType === "mouse") this.moveCursor();
    });
    chart.plot.addEventListener("blur", ({ relatedTarget }) => {
      if (!relatedTarget?.matches(".plot")) this.moveCursor();
    });
    chart.plot.addEventListener("keydown", (event) => this.takeKey(event));
  }

  takeKey(event) {
    if (event.key === "Escape") this.moveCursor();
    if (!(event.key in KEY_STEPS) || event.altKey) return;
    event.preventDefault();
    const shown = this.past.samples.filter(({ time }) => time >= this.now - this.span);
    const found = shown.findIndex(({ time }) => time >= this.cursor);
    const index = (found < 0 ? shown.length : found) + KEY_STEPS[event.key];
    this.moveCursor(shown[Math.min(Math.max(index, 0), shown.length - 1)]?.time);
  }

  moveCursor(time, isTouched = false) {
    Object.assign(this, { cursor: time, isTouched });
    this.draw();
  }

  draw() {
    const { samples, events } = this.past;
    this.now = this.past.now();
    this.span = Number(byId("window").value);
    if (this.cursor < this.now - this.span) this.cursor = undefined;
    const { now, span, cursor } = this;
    const view = { now, span, cursor, samples, events: [...events.values()] };
    for (const chart of this.charts) chart.draw(view);
  }
}
