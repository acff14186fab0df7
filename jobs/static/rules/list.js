// The mapping list editor. It holds all entries, and draws a page of them.

const ROWS_A_PAGE = 50;

editor("listEditor", (state) => {
  const { entries, ...options } = state.list;
  return {
    list: options,
    entries: entries.map(([from, to]) => keyed({ from, to })),
    tab: "entries",
    search: "",
    // The entries that the search found. One that is being edited stays, even if it no longer matches.
    found: null,
    page: 0,
    pasted: "",
    replacing: false,
    header: false,
    note: null,
    missing: null,
    missingShown: ROWS_A_PAGE,

    start() {
      this.$watch("search", () => this.filter());
    },

    draft() {
      const written = this.entries.filter(({ from, to }) => from || to);
      const filled = (this.missing?.values ?? []).filter(({ to }) => to);
      return { ...this.list, entries: [...written, ...filled].map(({ from, to }) => [from, to]) };
    },

    get unfinished() {
      return this.pasted.trim() && "The pasted cells are not in the list yet. Press Take these, or empty the box.";
    },

    filter() {
      const text = this.search.toLowerCase();
      const has = ({ from, to }) => from.toLowerCase().includes(text) || to.toLowerCase().includes(text);
      this.found = text ? this.entries.filter(has) : null;
      this.page = 0;
    },

    get listed() {
      return this.found ?? this.entries;
    },

    get pages() {
      return Math.max(1, Math.ceil(this.listed.length / ROWS_A_PAGE));
    },

    get shown() {
      return this.listed.slice(this.page * ROWS_A_PAGE, (this.page + 1) * ROWS_A_PAGE);
    },

    get range() {
      const first = this.page * ROWS_A_PAGE;
      const numbers = [first + 1, first + this.shown.length, this.listed.length].map((n) => n.toLocaleString("en"));
      return this.shown.length ? `${numbers[0]} to ${numbers[1]} of ${numbers[2]}` : "";
    },

    async add() {
      const entry = keyed({ from: "", to: "" });
      this.search = "";
      this.entries.push(entry);
      await this.$nextTick();
      this.page = this.pages - 1;
      this.focusOn(`#key-${entry.key}`);
    },

    // Enter goes down the column, as in a spreadsheet.
    down(input) {
      const { cellIndex, parentElement: row } = input.closest("td");
      const below = row.nextElementSibling?.cells?.[cellIndex]?.querySelector("input");
      if (below) below.focus();
      else if (this.tab === "entries" && this.page === this.pages - 1) this.add();
    },

    remove(entry) {
      this.focusOn("#add-entry");
      for (const rows of [this.entries, this.found ?? []]) {
        if (rows.includes(entry)) rows.splice(rows.indexOf(entry), 1);
      }
      this.page = Math.min(this.page, this.pages - 1);
    },

    raise(entry) {
      const index = this.entries.indexOf(entry);
      this.move(this.entries, index, -1);
    },

    // Cells from a spreadsheet go to the list, and not into the one box that has the cursor.
    pasteInCell(event) {
      const text = event.clipboardData.getData("text");
      if (!/[\t\n]/.test(text.trim())) return;
      event.preventDefault();
      this.paste(text, false, false);
    },

    async paste(text, replacing, header) {
      const reply = await ask(this.urls.read, { file: new File([text], "the pasted text"), header });
      if (!reply.error && text === this.pasted) this.pasted = "";
      this.take(reply, replacing);
    },

    take(reply, replacing) {
      if (!reply) return;
      if (reply.error) return (this.note = { tone: "bad", text: reply.error });
      const fold = (text) => (this.list.case_sensitive ? text : text.toLowerCase());
      const kept = replacing ? [] : this.entries.filter(({ from, to }) => from || to).map((entry) => ({ ...entry }));
      const known = new Map(kept.map((entry) => [fold(entry.from), entry]));
      let [added, changed] = [0, 0];
      for (const [from, to] of reply.entries) {
        const entry = known.get(fold(from));
        // A key that comes twice in what was read is added twice, for saving to refuse.
        known.delete(fold(from));
        if (!entry) added += Boolean(kept.push(keyed({ from, to })));
        else if (entry.to !== to) [entry.to, changed] = [to, changed + 1];
      }
      Object.assign(this, { entries: kept, error: "", search: "", found: null, page: 0, tab: "entries" });
      const text = `${reply.note} Added ${counted(added, "entry", "entries")} and changed ${changed.toLocaleString("en")}. Save to keep them.`;
      this.note = { tone: "good", text };
    },

    async show(tab) {
      // What was filled in becomes entries.
      const filled = (this.missing?.values ?? []).filter(({ to }) => to);
      this.entries = this.entries.concat(filled.map(({ from, to }) => keyed({ from, to })));
      Object.assign(this, { tab, note: null, missing: null, missingShown: ROWS_A_PAGE });
      this.filter();
      if (tab !== "missing") return;
      const reply = await ask(this.urls.missing, { draft: this.draft() });
      if (this.tab !== "missing" || this.missing) return;
      const values = (reply.values ?? []).map(([from, count]) => keyed({ from, count, to: "" }));
      this.missing = { ...reply, values };
    },
  };
});
