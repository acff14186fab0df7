// The object type editor.

editor("typeEditor", (state) => {
  const rowOf = (attribute) => {
    const whole = { ...state.blank, ...attribute };
    const lengths = { min_length: whole.min_length || "", max_length: whole.max_length || "" };
    return keyed({ ...whole, ...lengths, allowed: whole.allowed.join("\n"), given: whole.allowed });
  };
  // A value with spaces around it, or with a line break, stays whole while its lines do.
  const allowedIn = (text, given) => {
    const lines = text.split("\n");
    const values = [];
    const split = given.map((value) => [value, value.split(/\r\n?|\n/)]);
    split.sort(([, a], [, b]) => b.length - a.length);
    while (lines.length) {
      const kept = split.find(([, own]) => own.every((line, n) => line === lines[n]));
      const taken = lines.splice(0, kept ? kept[1].length : 1);
      values.push(...(kept ? [kept[0]] : linesOf(taken[0])));
    }
    return values;
  };
  const askTypes = latestOnly();
  const { attributes, ...type } = state.type;
  return {
    type,
    rows: attributes.map(rowOf),
    connector: "",
    described: [],
    chosen: "",
    note: null,

    draft() {
      const attributes = this.rows.map(({ key, given, ...row }) => ({
        ...row,
        min_length: row.min_length || 0,
        max_length: row.max_length || 0,
        allowed: row.allowed === given.join("\n") ? given : allowedIn(row.allowed, given),
      }));
      const blank = JSON.stringify(state.blank);
      return { ...this.type, attributes: attributes.filter((row) => JSON.stringify(row) !== blank) };
    },

    add() {
      const row = rowOf({});
      this.rows.push(row);
      this.focusOn(`#name-${row.key}`);
    },

    remove(index) {
      this.focusOn("#add-attribute");
      this.rows.splice(index, 1);
    },

    async describe() {
      Object.assign(this, { described: [], chosen: "", note: null });
      if (!this.connector) return;
      const reply = await askTypes(this.urls.describe, { connector: this.connector });
      if (reply?.error) this.note = { tone: "bad", text: reply.error };
      this.described = reply?.types ?? this.described;
      this.chosen = this.described[0]?.name ?? "";
    },

    // An attribute of the same name is replaced, and the others stay.
    take(reply) {
      if (!reply) return;
      if (reply.error) return (this.note = { tone: "bad", text: reply.error });
      const read = new Map(reply.attributes.map((each) => [each.name.toLowerCase(), rowOf(each)]));
      const named = this.rows.filter((row) => row.name);
      const rows = new Map([...named.map((row) => [row.name.toLowerCase(), row]), ...read]);
      this.rows = [...rows.values()];
      this.type.name ||= reply.name;
      const said = reply.note ?? `Read ${counted(read.size, "attribute")}.`;
      this.note = { tone: "good", text: `${said} Save to keep them.` };
    },
  };
});
