// The route editor. Rules are only ever parsed and run by the server.

const PAUSE = 300;
const PICKED = /^(Reference|Rendition)\('([^']*)'\)$/;
const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const same = (one, other) => one.trim().toLowerCase() === other.trim().toLowerCase();

// The names of the calls that are open at `position`, innermost first, after the word that is there.
function namesAt(text, position) {
  const before = text.slice(0, position).split("\n").pop();
  const open = [];
  for (const [token, name] of before.matchAll(/'[^']*'?|"[^"]*"?|(\w*)\s*\(|\)/g)) {
    if (token === ")") open.shift();
    else if (name !== undefined) open.unshift(name);
  }
  const word = before.match(/\w*$/)[0] + text.slice(position).match(/^\w*/)[0];
  const called = /^\w*\s*\(/.test(text.slice(position));
  const last = before.match(/^\s*(\w+)\(/)?.[1] ?? "";
  return called ? [word, ...open, last] : [...open, word, last];
}

editor("routeEditor", (state) => {
  const { attributes, functions, references, types } = state;
  const askMatches = latestOnly();
  const askPreview = latestOnly();

  function asText(spec) {
    if (Array.isArray(spec)) return spec.map(asText).join("\n");
    return typeof spec === "string" ? spec.trim().replace(/\s*\n\s*/g, " ") : quoted(String(spec.value ?? ""));
  }

  function shownAs(spec) {
    if (spec.constructor === Object) return { kind: "literal", text: String(spec.value ?? "") };
    const text = asText(spec);
    if (attributes.some((each) => each.rule === text)) return { kind: "attribute", text };
    const [, call, name] = text.match(PICKED) ?? [];
    if (call === "Rendition") return { kind: "rendition", text: name };
    if (call && references.includes(name)) return { kind: "reference", text: name };
    return { kind: "steps", text };
  }

  // A rule that was not touched is saved as it came.
  function rowOf([name, spec]) {
    const shown = shownAs(spec);
    return keyed({ name, ...shown, original: { spec, ...shown } });
  }

  function specOf({ kind, text, original }) {
    if (kind === original.kind && text === original.text) return original.spec;
    if (kind === "literal") return { value: text };
    if (!text) return "";
    if (kind === "reference") return `Reference(${quoted(text)})`;
    if (kind === "rendition") return `Rendition(${quoted(text)})`;
    const steps = linesOf(text);
    return steps.length > 1 ? steps : (steps[0] ?? "");
  }

  let cursor = null;

  return {
    attributes,
    references,
    route: state.route,
    rules: state.route.attributes.map(rowOf),
    typeRule: rowOf(["", state.route.type_rule]),
    typeFrom: state.route.type_rule ? "rule" : state.route.type ? "fixed" : "kept",
    categories: state.route.categories.join("\n"),
    // Null while the clause is typed.
    conditions: state.conditions?.map(keyed) ?? null,
    matches: { ids: [], found: 0, offset: 0 },
    search: "",
    position: 0,
    preview: { rules: {}, notes: [] },
    clauseNote: "",
    rulesNote: "",
    functionSearch: "",
    helpFor: "",

    start() {
      this.typeRule.text = asText(state.route.type_rule);
      this.typeRule.kind = this.typeRule.original.kind = "steps";
      this.typeRule.original.text = this.typeRule.text;
      const findSoon = Alpine.debounce(() => this.find(0), PAUSE);
      const trySoon = Alpine.debounce(() => this.tryOut(), PAUSE);
      this.$watch("JSON.stringify([conditions ?? route.when, search])", findSoon);
      this.$watch("JSON.stringify(draft())", trySoon);
      this.find(0);
    },

    // A row that has neither a name nor a rule is left out.
    get written() {
      return this.rules.filter((row) => row.name.trim() || row.text);
    },

    draft() {
      return {
        ...this.route,
        conditions: this.conditions?.map(({ key, ...row }) => row) ?? null,
        type: this.typeFrom === "fixed" ? this.route.type : "",
        type_rule: this.typeFrom === "rule" ? specOf(this.typeRule) : "",
        categories: linesOf(this.categories),
        attributes: this.written.map((row) => [row.name.trim(), specOf(row)]),
      };
    },

    // The clause, and the samples

    async switchClause() {
      const reply = await ask(this.urls.clause, { draft: this.draft() });
      const typed = this.conditions === null;
      this.clauseNote = reply.error ?? "";
      if (reply.error) return;
      if (typed && !reply.conditions) {
        this.clauseNote = "Rows cannot say what this clause says. Simplify it or empty it first.";
        return;
      }
      this.route.when = reply.when;
      this.conditions = typed ? reply.conditions.map(keyed) : null;
    },

    addCondition() {
      const row = keyed({ join: "and", attribute: "", operator: state.operators[0], value: "" });
      this.conditions.push(row);
      this.focusOn(`#condition-${row.key}`);
    },

    async find(position) {
      const fields = { draft: this.draft(), search: this.search, position };
      const reply = await askMatches(this.urls.matches, fields);
      if (!reply) return;
      // Half a clause leaves the samples as they were.
      this.matches = reply.error ? { ...this.matches, when: "", ...reply } : { ids: [], found: 0, offset: 0, ...reply };
      if (!reply.error) this.position = position;
      this.tryOut();
    },

    turn(by) {
      const position = (this.position + by + this.matches.found) % this.matches.found;
      if (this.matches.ids[position - this.matches.offset] === undefined) return this.find(position);
      this.position = position;
      this.tryOut();
    },

    async tryOut() {
      const keys = this.written.map((row) => row.key);
      const item = this.matches.ids.slice(this.position - this.matches.offset).slice(0, 1);
      const renditions = this.rules.some((row) => row.kind === "rendition");
      const reply = await askPreview(this.urls.preview, { draft: this.draft(), item, renditions });
      if (!reply) return;
      const rules = Object.fromEntries((reply.rules ?? []).map((result, index) => [keys[index], result]));
      rules[this.typeRule.key] = reply.type;
      const notes = reply.error ? [{ tone: "bad", text: reply.error }] : reply.notes;
      this.preview = { ...reply, rules, notes };
    },

    resultOf(row) {
      return this.preview.rules[row.key] ?? { steps: [], notes: [] };
    },

    // The rules

    get wanted() {
      return (this.typeFrom === "fixed" && types.find((type) => type.name === this.route.type)?.attributes) || [];
    },

    get unruled() {
      return this.wanted.filter(({ name }) => !this.rules.some((row) => same(row.name, name)));
    },

    demandOf(row) {
      return this.wanted.find(({ name }) => same(row.name, name));
    },

    addRule(name = "") {
      const row = rowOf([name, ""]);
      this.rules.push(row);
      this.focusOn(name ? `#rule-${row.key}` : `#name-${row.key}`);
    },

    removeRule(index) {
      this.focusOn("#add-rule");
      this.rules.splice(index, 1);
    },

    // What was picked becomes its syntax. Steps are kept for a change of mind.
    changeKind(row, kind) {
      const steps = row.kind === "steps" || row.text ? asText(specOf(row)) : (row.steps ?? "");
      const shown = shownAs(steps);
      const literal = kind === "literal" && steps.match(/^'([^']*)'$/)?.[1];
      row.steps = steps;
      row.text = kind === "steps" ? steps : literal || (shown.kind === kind ? shown.text : "");
      row.kind = kind;
      if (kind === "rendition") this.tryOut();
    },

    async generate(how) {
      const reply = await ask(this.urls.generate, { draft: this.draft(), how });
      if (reply.error) return (this.rulesNote = reply.error);
      const added = reply.attributes.filter(([name]) => !this.rules.some((row) => row.text && same(row.name, name)));
      this.rules = this.rules.filter((row) => row.text || !added.some(([name]) => same(row.name, name)));
      this.rules.push(...added.map(rowOf));
      this.rulesNote = added.length ? `Added ${counted(added.length, "rule")}.` : "Found no rule to add.";
    },

    // Help

    get found() {
      const words = this.functionSearch.toLowerCase().split(" ");
      const has = (text) => words.every((word) => text.toLowerCase().includes(word));
      const all = functions.filter((each) => has(`${each.name} ${each.group} ${each.help}`));
      return [...Map.groupBy(all, (each) => each.group)];
    },

    get help() {
      return functions.find((each) => each.name === this.helpFor);
    },

    follow(box) {
      cursor = box;
      const known = namesAt(box.value, box.selectionStart).map((name) => functions.find((each) => same(each.name, name)));
      this.helpFor = known.find(Boolean)?.name ?? this.helpFor;
    },

    // At the cursor, or else in a new rule. What is selected goes between `before` and `after`.
    async insert(before, after = "") {
      if (!this.editable) return;
      if (!cursor?.isConnected || !cursor.offsetParent) {
        const row = rowOf(["", ""]);
        const root = this.$root;
        this.rules.push(row);
        await this.$nextTick();
        cursor = root.querySelector(`#rule-${row.key}`);
      }
      const { selectionStart: start, selectionEnd: end, value } = cursor;
      const head = before + (after ? value.slice(start, end) : "");
      cursor.setRangeText(head + after, start, end);
      cursor.setSelectionRange(start + head.length, start + head.length);
      cursor.dispatchEvent(new Event("input", { bubbles: true }));
      cursor.focus();
    },
  };
});
