// The stubs in force, with their hits and their scenarios' states.

const STUB_ROWS = 20;
const MAPPING_CHARACTERS = 2 ** 16;

function scenarioWords({ scenario, required_state, new_state }) {
  return `${scenario}: ${required_state ?? "any state"}${new_state ? ` → ${new_state}` : ""}`;
}

function stubItem(stub, mapping) {
  const { id, route, method, url, file, hits, scenario, state, required_state } = stub;
  const isInState = (required_state ?? state) === state;
  const tags = scenario === undefined ? []
    : [element("span", { class: isInState ? "good" : "" }, scenarioWords(stub))];
  const details = mapping === undefined ? [] : [
    element("dl", {},
      reading("route", routeButton(route)),
      reading("from", file ?? "a call to /__admin"),
      reading("id", id)),
    element("pre", { tabindex: 0 }, mapping),
  ];
  return element("details", { "data-key": id, ...(mapping !== undefined && { open: "" }) },
    element("summary", {},
      element("span", { class: "target" },
        element("b", {}, route === `${method} ${url}` ? "" : `${route} `), `${method} ${url}`),
      element("span", { class: "tags" }, ...tags),
      element("span", { class: `figure ${hits ? "" : "quiet"}` }, formatMany(hits, "hit"))),
    ...details);
}

class StubList {
  offset = 0;
  stubs = [];
  total = 0;
  mappings = new Map(); // of the open rows, by id
  asked = 0;

  constructor() {
    byId("stub-search").addEventListener("input", () => this.turnTo(0));
    byId("stubs-back").addEventListener("click", () => this.turnTo(this.offset - STUB_ROWS));
    byId("stubs-next").addEventListener("click", () => this.turnTo(this.offset + STUB_ROWS));
    byId("stubs").addEventListener("toggle", ({ target: { open, dataset } }) => {
      if (!open) this.mappings.delete(dataset.key);
      else if (!this.mappings.has(dataset.key)) this.readMapping(dataset.key);
    }, { capture: true });
  }

  // After each poll. A mapping may be large, so it is read again only after an event.
  async follow(stats, lastEvent) {
    if (stats.stubs === 0 || isLocked(stats)) return showPart("stubs", false);
    if (lastEvent !== this.lastEvent) for (const id of this.mappings.keys()) this.readMapping(id);
    this.lastEvent = lastEvent;
    await this.read();
  }

  turnTo(offset) {
    if (offset < 0 || (offset > 0 && offset >= this.total)) return;
    this.offset = offset;
    this.read();
  }

  async read() {
    const asked = ++this.asked;
    const query = { text: byId("stub-search").value.trim(), offset: this.offset, limit: STUB_ROWS };
    const reply = await ask(`stubs?${new URLSearchParams(query)}`);
    admit("stubs", reply);
    if (reply.status !== 200 || asked !== this.asked) return;
    Object.assign(this, reply.body);
    if (this.stubs.length === 0 && this.offset > 0) this.turnTo(0);
    else this.show();
  }

  async readMapping(id) {
    this.mappings.set(id, this.mappings.get(id) ?? "");
    const { status, body } = await ask(`__admin/mappings/${encodeURIComponent(id)}`);
    const text = status === 200 ? JSON.stringify(body, null, 2) : "The mapping could not be read";
    const mark = text.length > MAPPING_CHARACTERS ? "\n… (cut)" : "";
    if (this.mappings.has(id)) this.mappings.set(id, text.slice(0, MAPPING_CHARACTERS) + mark);
    this.show();
  }

  show() {
    const { stubs, offset, total, mappings } = this;
    const states = new Map(stubs.filter((stub) => "scenario" in stub)
      .map(({ scenario, state }) => [scenario, state ?? "a state that no stub names"]));
    // A row opens before its event is told.
    const open = openKeys(byId("stubs"));
    for (const id of mappings.keys())
      if (!stubs.some((stub) => stub.id === id)) mappings.delete(id);
    update(byId("scenarios"),
      ...[...states].map(([name, state]) => reading(`scenario ${name}`, state)));
    update(byId("stubs"), ...stubs.map((stub) =>
      stubItem(stub, open.includes(stub.id) ? mappings.get(stub.id) ?? "" : undefined)));
    const [first, last, all] = [offset + 1, offset + stubs.length, total].map(formatExact);
    setText(byId("stubs-found"),
      total > STUB_ROWS ? `${first} to ${last} of ${all}` : formatMany(total, "stub"));
    byId("stubs-back").hidden = byId("stubs-next").hidden = total <= STUB_ROWS;
    byId("stubs-back").ariaDisabled = offset === 0;
    byId("stubs-next").ariaDisabled = offset + STUB_ROWS >= total;
  }
}
