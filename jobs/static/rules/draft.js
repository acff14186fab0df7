// What the editors of routes, mapping lists and object types share. Each saves without leaving its
// page, so that no refusal, ended session or broken connection takes the user's work with it.

const PAGE_STATE = () => JSON.parse(document.getElementById("state").textContent);

// The reply to a POST. Every fault comes as `{error}`.
async function ask(url, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    body.append(name, typeof value === "string" || value instanceof Blob ? value : JSON.stringify(value));
  }
  // Signing in again, in another tab, changes the token.
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "";
  let reply;
  try {
    reply = await fetch(url, { method: "POST", body, headers: { "X-CSRFToken": token } });
  } catch {
    return { error: "Motion does not answer. Keep this page open, and try again." };
  }
  if (reply.headers.get("Content-Type") === "application/json") return reply.json();
  if (reply.redirected || reply.status === 403) {
    return { error: "You are signed out, or may not do this. Sign in in another tab, and try again here." };
  }
  if (reply.status === 404) return { error: "What you are editing has been deleted." };
  return { error: `Motion answered with status ${reply.status}. Keep this page open, and try again.` };
}

// Like `ask`, but gives null for a reply that a later question has overtaken.
function latestOnly() {
  let asked = 0;
  return async (url, fields) => {
    const mine = ++asked;
    const reply = await ask(url, fields);
    return mine === asked ? reply : null;
  };
}

function counted(number, one, many = `${one}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

let lastKey = 0;
const keyed = (row) => ({ ...row, key: ++lastKey });

// An Alpine component. `own` has `draft()`, which gives what to save, and may have `start()`.
function editor(name, own) {
  const shared = () => ({
    error: "",
    stale: false,
    saving: false,
    saved: "",
    reading: { sheet: "", encoding: "", separator: "" },
    // Why the draft lacks something that the user has entered.
    unfinished: "",

    init() {
      this.start?.();
      this.saved = JSON.stringify(this.draft());
      addEventListener("beforeunload", (event) => {
        if (this.saved === null) return;
        if (this.unfinished || this.saved !== JSON.stringify(this.draft())) event.preventDefault();
      });
    },

    async save(asNew = false) {
      if (this.saving || !this.editable) return;
      if (this.unfinished) return (this.error = this.unfinished);
      this.saving = true;
      const url = asNew ? this.urls.add : location.href;
      const reply = await ask(url, { draft: this.draft(), version: this.version });
      this.error = reply.error ?? "";
      this.stale ||= Boolean(reply.stale);
      this.saving = Boolean(reply.to);
      if (reply.to) this.leave(reply.to);
    },

    leave(to) {
      this.saved = null;
      location.replace(to);
    },

    focusOn(selector) {
      const root = this.$root;
      this.$nextTick(() => root.querySelector(selector)?.focus());
    },

    move(rows, index, by) {
      if (!rows[index + by]) return;
      const button = document.activeElement;
      rows.splice(index + by, 0, ...rows.splice(index, 1));
      this.$nextTick(() => button.focus());
    },

    // Sends the file of an input, and empties it so that the same file can be chosen again.
    // Its `change` is captured and stopped, since Unfold takes any file input for its own widget.
    async upload(input, fields = {}) {
      const [file] = input.files;
      if (!file) return null;
      const reply = await ask(this.urls.read, { file, ...this.reading, ...fields });
      input.value = "";
      return reply;
    },
  });
  document.addEventListener("alpine:init", () => {
    Alpine.data(name, () => {
      const state = PAGE_STATE();
      const parts = Object.getOwnPropertyDescriptors(own(state));
      const { editable, urls, version } = state;
      return Object.defineProperties({ ...shared(), editable, urls, version }, parts);
    });
  });
}
