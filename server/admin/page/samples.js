// What the page knows of the past: the samples and events of /history, across restarts.

const KEPT_SECONDS = 600;
const KEPT_EVENTS = 100; // of each kind

// A second that counts fewer than this says little about a rate.
const FEW = 10;
const WEIGHTS = [1, 2, 3, 4, 5, 4, 3, 2, 1];

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const refusedOf = (stats, reasons = Object.keys(stats.rejected)) =>
  sum(reasons.map((reason) => stats.rejected[reason] ?? 0));
const threadsOf = (stats) => sum(Object.values(stats.threads));

const NO_ROOM = ["queue_full", "queue_timeout", "queue_target", "buffers_full", "route_full"];
const TOO_SLOW = ["handler_timeout", "drain_timeout"];
const BY_CLIENT = ["bad_request", "too_large", "client_timeout"];
const REFUSALS = [...NO_ROOM, ...TOO_SLOW, ...BY_CLIENT];

const follows = (sample, earlier) => sample.time - sample.seconds - earlier.time < 0.01;

class Past {
  samples = [];
  events = new Map();
  lastId = 0;

  // By the server's clock, which runs on while the server does not answer.
  now() {
    return this.started ? this.answer.now + (performance.now() - this.answer.at) / 1000 : 0;
  }

  // Gives the last reply of /history.
  async catchUp() {
    let reply = await ask(`history?after=${this.lastId}`);
    if (reply.status === 200 && this.lastId > 0 && reply.body.started !== this.started)
      reply = await ask("history?after=0");
    if (reply.status === 200) this.take(reply.body);
    return reply;
  }

  take({ started, now, samples, events }) {
    if (started !== this.started) {
      // A restart has an event even if the page slept through its ten minutes.
      const kind = this.started ? "restart" : "start";
      this.events.set(`${started} start`, { time: started, kind });
      this.samples = this.samples.filter(({ time }) => time < started);
      Object.assign(this, { started, lastId: 0 });
    }
    this.answer = { now, at: performance.now() };
    this.lastId = samples.at(-1)?.id ?? this.lastId;
    this.samples = [...this.samples, ...samples].filter(({ time }) => time >= now - KEPT_SECONDS);
    for (const event of events) {
      const key = event.kind === "stop" ? "stop" : event.id;
      if (event.kind !== "start") this.events.set(`${started} ${key}`, event);
    }

    // A test may change stubs a hundred times a second, which must not push out a crash.
    const kinds = Map.groupBy(this.events, ([, { kind }]) => kind).values();
    for (const all of kinds)
      for (const [key] of all.slice(0, -KEPT_EVENTS)) this.events.delete(key);
  }

  // The server may be gone before /history can be asked again.
  noteStop() {
    const key = `${this.started} stop`;
    if (this.started && !this.events.has(key))
      this.events.set(key, { time: this.now(), kind: "stop" });
  }

  // The newest event of these kinds.
  last(...kinds) {
    return [...this.events.values()].findLast(({ kind }) => kinds.includes(kind));
  }

  // The newest that may have changed the settings or the stubs.
  lastChange() {
    return this.last("control", "reload", "restart");
  }
}

// Splits `items` wherever `belongs(item, the one before)` is false.
function runsOf(items, belongs) {
  const runs = [];
  items.forEach((item, index) => {
    if (index === 0 || !belongs(item, items[index - 1])) runs.push([]);
    runs.at(-1).push(item);
  });
  return runs;
}

// A rate for each sample. Small counts are averaged with the small counts around them, or one
// request a second would read as 0, 2, 1. A burst keeps its edges.
function ratesOf(samples, count) {
  const areSparse = (one, before) =>
    follows(one, before) && count(one) < FEW && count(before) < FEW;
  return runsOf(samples, areSparse).flatMap((run) =>
    run.map((_, index) => {
      const centred = index - (WEIGHTS.length - 1) / 2;
      const first = Math.max(Math.min(centred, run.length - WEIGHTS.length), 0);
      const near = run.slice(first, first + WEIGHTS.length);
      const weigh = (read) => sum(near.map((sample, place) => WEIGHTS[place] * read(sample)));
      return weigh(count) / weigh((sample) => sample.seconds);
    }));
}
