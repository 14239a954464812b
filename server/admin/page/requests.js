// The list of requests, under --record: its search, its pause and its pages.

const TYPING_MS = 150;

const searchForm = byId("search");

// What is typed, by the fields' names.
const typedSearch = () =>
  [...new FormData(searchForm)].map(([name, text]) => [name, text.trim()])
    .filter(([, text]) => text);

function filterOf([name, text]) {
  if (name === "path") return ["path_part", text];
  return [name === "status" && /x/i.test(text) ? "class" : name, text];
}

class RequestList {
  search; // while the server has a record that the page may read
  rare = new RareRequests();
  rows = [];
  isPaused = false;
  isPointedAt = false;
  tops = []; // for each newer page, the id above its first row
  ending = ""; // why there is no older page

  constructor() {
    const list = byId("latest");
    update(byId("reasons"), ...REFUSALS.map((reason) => element("option", {}, reason)));
    for (const [name, text] of new URLSearchParams(location.search))
      if (searchForm.elements.namedItem(name)) searchForm.elements[name].value = text;

    list.addEventListener("pointerenter", () => (this.isPointedAt = true));
    list.addEventListener("pointerleave", () => (this.isPointedAt = false));
    list.addEventListener("toggle", ({ target }) => this.toggle(target), { capture: true });
    searchForm.addEventListener("input", () => this.restartSoon());
    searchForm.addEventListener("reset", () => this.restartSoon());
    searchForm.addEventListener("submit", (event) => event.preventDefault());
    byId("pause").addEventListener("click", () => this.pause(!this.isPaused));
    byId("older").addEventListener("click", () => this.turnOlder());
    byId("newer").addEventListener("click", () => this.turnNewer());
    addEventListener("click", ({ target }) => {
      if (target.dataset?.route) this.findRoute(target.dataset.route);
    });
    addEventListener("keydown", (event) => {
      const isTyping = event.target.matches("input, textarea, select");
      if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey || !this.search) return;
      event.preventDefault();
      searchForm.elements.text.focus();
    });
  }

  // After each poll. `started` tells one server from the next.
  async follow(stats, started) {
    if (started !== this.started || stats.record !== this.capacity) this.leaveRecord();
    Object.assign(this, { started, capacity: stats.record });
    if (!mayReadRecord(stats)) {
      this.search?.end();
      this.search = undefined;
      showPart("latest", false);
      return;
    }
    if (!this.search || (this.search.isEnded && !this.isHeld())) this.restart();
    await this.rare.gather(stats.routes);
    await this.search.review(this.rows);
    this.show();
  }

  // A new record has the same ids, so it needs a new search. That waits while the list is held.
  leaveRecord() {
    this.rare = new RareRequests();
    this.search?.end();
  }

  restartSoon() {
    clearTimeout(this.typing);
    this.typing = setTimeout(() => this.search && this.restart(), TYPING_MS);
  }

  restart() {
    const typed = typedSearch();
    const query = String(new URLSearchParams(typed));
    history.replaceState(null, "", `${location.pathname}${query && "?"}${query}${location.hash}`);
    this.search?.end();
    this.search = new Search(Object.fromEntries(typed.map(filterOf)), this.rare,
      (reply) => this.take(reply));
    Object.assign(this, { rows: [], reply: undefined });
    this.pause(false);
  }

  findRoute(route) {
    if (!this.search) return;
    searchForm.reset();
    clearTimeout(this.typing);
    searchForm.elements.route.value = route;
    this.restart();
    searchForm.elements.route.focus();
  }

  take(reply) {
    if (reply.isNewRecord) return this.leaveRecord();
    admit("latest", reply);
    if (reply.status !== 0) this.reply = reply;
    this.show();
  }

  async toggle(details) {
    const request = this.rows.find(({ id }) => String(id) === details.dataset.key);
    this.show();
    if (!details.open || !request || !this.search || this.search.isEnded) return;
    this.rare.keepAll([request]);
    await this.search.reread(request, BODY_BYTES.opened);
    this.show();
  }

  pause(isPaused) {
    this.isPaused = isPaused;
    if (!isPaused) {
      Object.assign(this, { tops: [], before: undefined, ending: "" });
      for (const details of byId("latest").querySelectorAll("[open]")) details.open = false;
    }
    this.show();
  }

  // False if that page is empty, or the reader has moved on meanwhile.
  async turnTo(before) {
    const { search, rows: from } = this;
    this.pause(true);
    const rows = await search.pageBefore(before);
    if (search !== this.search || from !== this.rows) return false;
    this.ending = rows.length > 0 ? "" : "Nothing older is left";
    if (rows.length > 0) Object.assign(this, { rows, before });
    return rows.length > 0;
  }

  async turnOlder() {
    if (this.rows.length === 0) return;
    const top = this.before ?? this.rows[0].id + 1;
    if (await this.turnTo(this.rows.at(-1).id)) this.tops.push(top);
    this.show();
  }

  async turnNewer() {
    if (this.tops.length > 0 && await this.turnTo(this.tops.at(-1))) this.tops.pop();
    else this.pause(false);
    this.show();
  }

  // The list also holds still while it is being read, or under load nobody could open a request.
  isHeld() {
    const list = byId("latest");
    const isInUse = list.querySelector("[open], :focus-visible") !== null;
    const isRead = this.rows.length > 0 && (this.isPointedAt || isSelected(list) || isInUse);
    return this.isPaused || isRead;
  }

  holdWords(matches) {
    const hold = this.isPaused ? "paused" : "paused while you read";
    if (this.search.isEnded) return `${hold}; the server has begun a new record`;
    const top = this.tops[0] ?? (this.rows[0]?.id ?? 0) + 1;
    const newer = matches.filter(({ id }) => id >= top).length;
    return newer ? `${hold}; ${newer > PAGE_ROWS ? `over ${PAGE_ROWS}` : newer} newer` : hold;
  }

  summary(matches) {
    const { spans, isNarrow } = this.search;
    const kept = `The record keeps the last ${formatMany(this.capacity, "request")}`;
    if (!isNarrow) return matches.length > 0 ? kept : "None yet";
    const searched = sum(spans.map(({ after, last }) => last - after));
    const passed = spans.length > 0 ? spans.at(-1).last - spans[0].after - searched : 0;
    return `${formatExact(matches.length)} found in ${formatMany(searched, "request")}` +
      (passed > 0 ? `; ${formatExact(passed)} more went by unsearched` : "");
  }

  show() {
    if (!this.search) return;
    const matches = this.search.matches();
    const isHeld = this.isHeld();
    if (!isHeld) this.rows = matches.slice(0, PAGE_ROWS);

    setText(byId("latest-note"), isHeld ? this.holdWords(matches) : "");
    setText(byId("pause"), this.isPaused ? "Resume" : "Pause");
    setText(byId("found"), this.reply?.status === 200 ? this.ending || this.summary(matches) : "");
    byId("newer").ariaDisabled = !this.isPaused;
    byId("older").ariaDisabled = this.rows.length === 0 || this.ending !== "";
    this.showError(this.reply?.status === 400 ? this.reply.body : {});
    this.showRows();
  }

  showError({ field }) {
    const isStatus = field === "status" || field === "class";
    searchForm.elements.status.ariaInvalid = isStatus;
    setText(byId("search-error"),
      isStatus ? "A status is a number such as 404, or a class such as 5xx"
        : field !== undefined ? this.reply.body.error : "");
  }

  showRows() {
    const list = byId("latest");
    const open = openKeys(list);
    update(list, ...this.rows.flatMap((request, index) => {
      const above = this.rows[index - 1]?.id ?? this.before;
      const item = requestItem(request, open.includes(String(request.id)));
      if (above === undefined || !this.search.hasGap(request.id, above)) return [item];
      const words = `${formatMany(above - request.id - 1, "request")} went by here, not all seen`;
      return [element("p", { class: "gap", "data-key": `above ${request.id}` }, words), item];
    }));
  }
}
