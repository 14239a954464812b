// Requests that the page keeps, so that they can be read when the record has dropped them.

const KEPT_REQUESTS = 1000;
const KEPT_CHARACTERS = 16e6;

// How much of a body is asked for. Of many requests few will be opened; but a rare one may be gone
// from the record by then.
const BODY_BYTES = { common: 2 ** 11, rare: 2 ** 16, opened: 2 ** 20 };

// A route's status is rare if it came this often at most since the last poll, and this many of
// those are fetched.
const RARE_COUNT = 3;
const RARE_FETCHES = 3;

const BINARY_BODY = /^data:application\/octet-stream;base64,([A-Za-z0-9+/]*={0,2})$/;

// A body that is not UTF-8 becomes a character for each byte. A client may send a data: URL too,
// and that stays as it is.
function bodyOf({ body, body_bytes }) {
  const base64 = body.length !== body_bytes && BINARY_BODY.exec(body)?.[1];
  if (!base64 || base64.length % 4 !== 0)
    return { body, shownBytes: new Blob([body]).size, isBinary: false };
  const bytes = atob(base64);
  return { body: bytes, shownBytes: bytes.length, isBinary: true };
}

async function askRecord(query, cancel) {
  const reply = await ask(`requests?${new URLSearchParams({ wait: 0, ...query })}`, { cancel });
  const requests = (reply.body.requests ?? []).map((request) => ({
    ...request,
    ...bodyOf(request),
    askedBytes: query.body_limit,
    characters: JSON.stringify(request).length,
  }));
  return { ...reply, requests };
}

// By id.
class Kept extends Map {
  // Gives the one copy of it, which has the most of its body.
  keep(request) {
    const known = this.get(request.id) ?? request;
    if (known.askedBytes < request.askedBytes) Object.assign(known, request);
    this.set(request.id, known);
    return known;
  }

  newestFirst() {
    return [...this.values()].sort((one, other) => other.id - one.id);
  }

  // Drops the oldest, and gives the highest id among them, or 0.
  trim() {
    let characters = 0;
    const dropped = this.newestFirst().filter((request, index) =>
      (characters += request.characters) > KEPT_CHARACTERS || index >= KEPT_REQUESTS);
    for (const { id } of dropped) this.delete(id);
    return dropped[0]?.id ?? 0;
  }
}

// Those that did not come in a flood, for searches that have yet to be typed. Under load, one
// request by hand is out of the record sooner than its sender can look for it.
class RareRequests extends Kept {
  counts; // at the last poll

  keepAll(requests) {
    for (const request of requests) this.keep(request);
    this.trim();
  }

  // `routes` are those of /stats.
  async gather(routes) {
    const keyOf = ({ route, status, outcome }) => `${outcome} ${status} ${route}`;
    const before = this.counts;
    this.counts = new Map(routes.map((part) => [keyOf(part), part.requests]));
    if (!before) return;

    const grown = routes
      .map((part) => ({ ...part, growth: part.requests - (before.get(keyOf(part)) ?? 0) }));
    const rare = grown.filter(({ growth }) => growth > 0 && growth <= RARE_COUNT)
      .sort((one, other) => one.requests - other.requests).slice(0, RARE_FETCHES);
    for (const { route, status, outcome, growth } of rare) {
      // What /stats calls served, the record may call cut.
      const twins = routes.filter((part) => part.route === route && part.status === status);
      const query = { route, status, outcome: twins.length > 1 ? outcome : "", limit: growth };
      this.keepAll((await askRecord({ ...query, body_limit: BODY_BYTES.rare })).requests);
    }
  }
}
