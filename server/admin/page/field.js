// One setting of --control. It shows what is in force until something else is typed, and then says
// so. Values are kept as the text that the field would show.

const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
const without = (lines, others) => lines.filter((line) => !others.includes(line));

class Field {
  inForce = "";
  base; // while something else is typed: what was in force when the typing began
  applied; // what this page last put in force
  error = ""; // why the server refused what is typed

  constructor(input, onChange) {
    Object.assign(this, { input, name: input.name, isList: input.matches("textarea") });
    this.box = input.closest(".field");
    this.note = element("div", { class: "note", id: `${this.name}-note` });
    this.alert = element("p", { class: "bad", id: `${this.name}-error`, role: "alert" });
    this.box.append(this.alert, this.note);
    input.setAttribute("aria-describedby", `${this.alert.id} ${this.note.id}`);
    input.addEventListener("input", () => onChange(this.edit()));
    this.note.addEventListener("click", ({ target: { dataset: { action } } }) => {
      if (!action) return;
      input.focus();
      onChange(this[action]());
    });
  }

  get text() {
    const { type, checked, value } = this.input;
    return type === "checkbox" ? (checked ? "on" : "off") : linesOf(value).join("\n");
  }

  set text(text) {
    if (this.input.type === "checkbox") this.input.checked = text === "on";
    else if (text !== this.text) this.input.value = text;
  }

  // As PATCH takes it.
  get value() {
    return this.isList ? linesOf(this.text) : this.input.type === "checkbox" ? this.input.checked
      : this.text;
  }

  get isTyped() {
    return this.base !== undefined;
  }

  // To apply it would undo a change that its typist has not seen.
  get isOvertaken() {
    return this.isTyped && this.base !== this.inForce;
  }

  // What this page applied, and is neither in force nor typed again.
  get lost() {
    return without(linesOf(this.applied ?? ""), linesOf(`${this.inForce}\n${this.text}`));
  }

  follow(value) {
    const text = typeof value === "boolean" ? (value ? "on" : "off")
      : [value ?? ""].flat().join("\n");
    this.inForce = linesOf(text).join("\n");
    if (!this.isTyped || this.text === this.inForce) this.discard();
  }

  edit() {
    this.error = "";
    this.base = this.text === this.inForce ? undefined : this.base ?? this.inForce;
  }

  discard() {
    Object.assign(this, { text: this.inForce, base: undefined, error: "" });
  }

  keepMine() {
    if (this.isTyped) this.base = this.inForce;
  }

  keepBoth() {
    const [mine, base, theirs] = [this.text, this.base, this.inForce].map(linesOf);
    this.text = [...without(mine, without(base, theirs)), ...without(theirs, [...base, ...mine])]
      .join("\n");
    this.keepMine();
    this.edit();
  }

  typeAgain() {
    this.text = this.isList ? [this.text, ...this.lost].join("\n").trim() : this.applied;
    this.edit();
  }

  forget() {
    this.applied = undefined;
  }

  // Each is words, the lines that they are about, and the actions on offer.
  notes() {
    const [base, inForce] = [this.base ?? "", this.inForce].map(linesOf);
    const changes = [...without(inForce, base).map((line) => `+ ${line}`),
      ...without(base, inForce).map((line) => `− ${line}`)];
    const notes = [];
    if (this.isOvertaken && this.isList) {
      notes.push(["Not applied. Changed on the server since you began:",
        changes.length > 0 ? changes : inForce,
        { keepBoth: "Keep both", keepMine: "Keep only mine" }]);
    } else if (this.isOvertaken) {
      notes.push(["Not applied. Changed on the server to:", inForce, { keepMine: "Keep mine" }]);
    } else if (this.isTyped) {
      notes.push(["Not applied. In force:", inForce, {}]);
    }
    if (this.lost.length > 0)
      notes.push(["No longer in force:", this.lost,
        { typeAgain: "Type it again", forget: "Forget it" }]);
    return notes;
  }

  show() {
    this.box.classList.toggle("typed", this.isTyped);
    this.input.ariaInvalid = this.error !== "";
    setText(this.alert, this.error);
    update(this.note, ...this.notes().map(([words, lines, actions]) =>
      element("p", { "data-key": words }, `${words} `,
        element("code", {}, lines.join("\n") || "none"),
        ...Object.entries(actions).map(([action, label]) =>
          element("button", { type: "button", "data-action": action }, label)))));
  }
}
