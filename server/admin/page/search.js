// One search of the record, and the matches that it has seen. They stay when the record drops them.

const PAGE_ROWS = 20;
const KEPT_SPANS = 1000;

// How far back a request is looked for whose ending has changed into a match.
const REVIEWED_IDS = 10000;

const hasPart = (text, part) => text.toLowerCase().includes(part.toLowerCase());
const decoded = (url) => new URLSearchParams(`=${url.replaceAll("&", "%26")}`).get("");
const urlHas = (url, part) => hasPart(url, part) || hasPart(decoded(url), part);
const headerLines = (headers) => Object.entries(headers).map((header) => header.join(": "));

// What /requests makes of each filter, for the requests that it may no longer have.
const FILTERS = {
  text: ({ target, headers, body }, text) =>
    urlHas(target, text) || [...headerLines(headers), body].some((part) => hasPart(part, text)),
  path_part: ({ target }, part) => urlHas(target.split("?")[0], part),
  method: ({ method }, wanted) => method.toUpperCase() === wanted.toUpperCase(),
  status: ({ status }, wanted) => status === Number(wanted),
  class: ({ status }, wanted) => `${Math.floor(status / 100)}xx` === wanted.toLowerCase(),
  outcome: ({ outcome }, wanted) => (wanted === "refused" ? REFUSALS : [wanted]).includes(outcome),
  route: ({ route }, wanted) => route === wanted,
};

class Search {
  kept = new Kept();
  spans = []; // of the ids that have been searched: { after, last }, rising and apart
  ended = new AbortController();

  // `filters` are those of /requests. onReply(reply) follows each answer.
  constructor(filters, rare, onReply) {
    Object.assign(this, { filters, rare, onReply, isNarrow: Object.keys(filters).length > 0 });
    for (const request of rare.values()) {
      if (Object.entries(filters).every(([name, text]) => FILTERS[name](request, text)))
        this.kept.keep(request);
    }
    this.follow();
  }

  get isEnded() {
    return this.ended.signal.aborted;
  }

  // What it has seen can still be read.
  end() {
    this.ended.abort();
  }

  ask(query) {
    return askRecord(query, [this.ended.signal]);
  }

  // The newest matches among the ids that `query` allows.
  async find(query) {
    const reply = await this.ask({ ...this.filters, limit: PAGE_ROWS, ...query });
    const requests = reply.requests.map((request) => this.kept.keep(request));
    if (requests.length < PAGE_ROWS) this.rare.keepAll(requests);
    if (reply.status === 200) this.cover(reply.body.searched);
    return reply;
  }

  // A busy record turns over between two polls, so for a narrow search the server is asked to look
  // on for the whole of that time. It stops at a page of matches, which bounds the cost of a flood.
  async follow() {
    let last;
    let areRare = this.isNarrow;
    while (!this.isEnded) {
      const began = performance.now();
      const isFirst = last === undefined;
      const reply = await this.find({
        after: last ?? 0,
        wait: this.isNarrow && !isFirst ? `${POLL_MS}ms` : 0,
        body_limit: areRare ? BODY_BYTES.rare : BODY_BYTES.common,
      });
      if (this.isEnded) return;
      if (reply.status === 200) {
        reply.isNewRecord = reply.body.searched.last < last; // Nothing else takes ids back.
        last = reply.body.searched.last;
        areRare = this.isNarrow && reply.requests.length < PAGE_ROWS;
      }
      this.trim();
      this.onReply(reply);
      if (reply.status === 400) return;

      // A hidden tab's timers are slow, so none is set when the server has done the waiting.
      const rest = POLL_MS - (performance.now() - began);
      if (rest > 0 && !(isFirst && reply.status === 200)) await nap(rest);
    }
  }

  cover({ after, last }) {
    const touches = (span) => span.after <= last && after <= span.last;
    const touched = [{ after, last }, ...this.spans.filter(touches)];
    const joined = {
      after: Math.min(...touched.map((span) => span.after)),
      last: Math.max(...touched.map((span) => span.last)),
    };
    this.spans = [...this.spans.filter((span) => !touches(span)), joined]
      .filter((span) => span.after < span.last)
      .sort((one, other) => one.after - other.after).slice(-KEPT_SPANS);
  }

  trim() {
    const dropped = this.kept.trim();
    this.spans = this.spans.filter(({ last }) => last > dropped)
      .map(({ after, last }) => ({ after: Math.max(after, dropped), last }));
  }

  matches(before = Infinity) {
    return this.kept.newestFirst().filter(({ id }) => id < before);
  }

  // Whether some id between these two may have held a match that was never seen.
  hasGap(older, newer) {
    return newer - older > 1 &&
      !this.spans.some(({ after, last }) => after <= older && newer - 1 <= last);
  }

  // From the record as far as it reaches, and from what was seen.
  async pageBefore(id) {
    await this.find({ before: id, body_limit: BODY_BYTES.common });
    return this.matches(id).slice(0, PAGE_ROWS);
  }

  // In place. If the record no longer has it, it is marked.
  async reread(request, bodyBytes) {
    const { status, requests: [fresh] } =
      await this.ask({ after: request.id - 1, before: request.id + 1, body_limit: bodyBytes });
    if (status === 200)
      Object.assign(request, fresh?.time === request.time ? fresh : { isDropped: true });
  }

  // A request's ending can change after it was searched, as when a stream's client leaves.
  async review(shown) {
    const streams = shown.filter(({ outcome, isDropped }) => outcome === "streaming" && !isDropped);
    if (streams.length > 0) {
      const query = { after: streams.at(-1).id - 1, before: streams[0].id + 1, body_limit: 0 };
      const { requests } = await this.ask({ ...this.filters, ...query, outcome: "streaming",
        limit: PAGE_ROWS });
      for (const stream of streams)
        if (!requests.some(({ id }) => id === stream.id))
          await this.reread(stream, stream.askedBytes);
    }
    const { last } = this.spans.at(-1) ?? {};
    if (last && ["status", "class", "outcome"].some((name) => name in this.filters)) {
      const after = Math.max(last - REVIEWED_IDS, 0);
      await this.find({ after, before: last + 1, body_limit: BODY_BYTES.common });
    }
  }
}
