// The form of --control. Only the fields that were typed are sent, and the server judges them.

// A change is sent again if another got in first and touched none of its fields.
const CHANGE_TRIES = 3;

class Controls {
  form = byId("controls");
  fields = [...this.form.querySelectorAll("[name]")]
    .map((input) => new Field(input, () => this.edit()));
  done; // the last change that succeeded: its words, and the settings that it left
  failure; // the last one's reply, if no field was at fault, and the settings at that time
  changes = 0; // begun and ended, so odd while one is under way

  constructor(past) {
    this.past = past;
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.change(() => this.apply());
    });
    byId("undo").addEventListener("click", () => this.change(() => this.undo()));
    byId("discard").addEventListener("click", () => {
      for (const field of this.fields) field.discard();
      this.edit();
    });
  }

  get typed() {
    return this.fields.filter((field) => field.isTyped);
  }

  get isSending() {
    return this.changes % 2 === 1;
  }

  // After each poll. An answer that crossed a change may be older than it.
  async follow(stats) {
    if (!stats.control || isLocked(stats)) return showPart("controls", false);
    const { changes } = this;
    const reply = await ask("control");
    admit("controls", reply);
    if (reply.status !== 200 || changes !== this.changes || this.isSending) return;
    this.take(reply);
    if (this.failure?.status === 0 || this.failure?.settings !== this.settings)
      this.failure = undefined;
    this.show();
  }

  take({ body, tag }) {
    Object.assign(this, { settings: JSON.stringify(body), tag });
    for (const field of this.fields) field.follow(body[field.name]);
  }

  edit() {
    this.failure = this.done = undefined;
    this.show();
  }

  async change(send) {
    if (this.isSending) return;
    const fieldset = this.form.querySelector("fieldset");
    const focused = document.activeElement;
    this.changes++;
    for (const field of this.fields) field.error = "";
    this.edit();
    fieldset.disabled = true;
    await send();
    fieldset.disabled = false;
    this.changes++;
    this.show();
    (this.fields.find((field) => field.error || field.isOvertaken)?.input ?? focused).focus();
  }

  succeed(words) {
    this.done = { words, settings: this.settings };
  }

  fail(reply) {
    this.failure = { ...reply, settings: this.settings };
  }

  async apply(tries = CHANGE_TRIES) {
    const { typed } = this;
    if (typed.length === 0 || typed.some((field) => field.isOvertaken)) return;
    const reply = await ask("control", {
      method: "PATCH",
      headers: { "If-Match": this.tag },
      body: Object.fromEntries(typed.map(({ name, value }) => [name, value])),
    });
    const culprit = typed.find(({ name }) => name === reply.body.field);
    if (reply.status === 200) {
      for (const field of typed) field.discard();
      this.take(reply);
      for (const field of typed) field.applied = field.inForce;
      this.succeed("Applied");
    } else if (reply.status === 412 && tries > 1) {
      const fresh = await ask("control");
      if (fresh.status === 200) this.take(fresh);
      await this.apply(tries - 1);
    } else if (culprit) {
      culprit.error = reply.body.error;
    } else {
      this.fail(reply);
    }
  }

  // What is typed stays.
  async undo() {
    const reply = await ask("control", { method: "DELETE" });
    if (reply.status !== 200) return this.fail(reply);
    this.take(reply);
    for (const field of this.fields) {
      field.forget();
      field.keepMine();
    }
    this.succeed("Back to the configured settings");
  }

  // A tone, and a sentence that is true now.
  outlook() {
    const { typed, done } = this;
    const pending = `${formatMany(typed.length, "field")} typed and not applied`;
    if (this.isSending) return ["quiet", "Sending"];
    if (typed.some((field) => field.error)) return ["bad", "Refused: nothing was applied"];
    if (typed.some((field) => field.isOvertaken))
      return ["warning", "Not applied: first choose what to keep"];
    if (!done && typed.length > 0) return ["warning", pending];
    if (!done) return ["quiet", "All that is shown is in force"];
    if (done.settings === this.settings)
      return typed.length > 0 ? ["warning", `${done.words}; ${pending}`] : ["good", done.words];
    const kind = this.past.lastChange()?.kind ?? "control";
    return ["warning", kind === "control" ? "The settings have changed since"
      : `A ${kind} has put the configured settings back`];
  }

  show() {
    const [tone, words] = this.outlook();
    for (const field of this.fields) field.show();
    byId("controls-done").className = tone;
    setText(byId("controls-done"), words);
    setText(byId("controls-error"), this.failure?.body.error ?? "");
    byId("apply").ariaDisabled =
      this.typed.length === 0 || this.typed.some((field) => field.isOvertaken);
    byId("discard").ariaDisabled = this.typed.length === 0;
  }
}
