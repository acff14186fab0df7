// The script editor: line numbers, indenting, and the parts that follow the script's kind.
(() => {
  const code = document.getElementById("id_code");
  const numbers = document.getElementById("line-numbers");
  const kind = document.getElementById("id_kind");
  let leaving = false;

  function number() {
    numbers.textContent = code.value.split("\n").map((_, index) => index + 1).join("\n");
    numbers.scrollTop = code.scrollTop;
  }

  function followKind() {
    for (const part of document.querySelectorAll("[data-kinds]")) {
      part.hidden = !part.dataset.kinds.split(" ").includes(kind.value);
    }
  }

  // Unlike setting the value, this can be undone.
  const type = (text) => document.execCommand(text ? "insertText" : "delete", false, text);
  const lineStart = () => code.value.slice(0, code.selectionStart).lastIndexOf("\n") + 1;

  function indent(outwards) {
    const { selectionStart: from, selectionEnd: to } = code;
    if (from === to && !outwards) return type("    ");
    const start = lineStart();
    const end = `${code.value}\n`.indexOf("\n", Math.max(from, to - 1));
    const lines = code.value.slice(start, end);
    const moved = outwards ? lines.replace(/^( {1,4}|\t)/gm, "") : lines.replace(/^(?=.)/gm, "    ");
    if (moved === lines) return;
    code.setSelectionRange(start, end);
    type(moved);
    if (from !== to) code.setSelectionRange(start, start + moved.length);
  }

  function newLine() {
    const line = code.value.slice(lineStart(), code.selectionStart);
    type(`\n${line.match(/^\s*/)[0]}${/^[^#]*:\s*$/.test(line) ? "    " : ""}`);
  }

  code.addEventListener("keydown", (event) => {
    const indents = event.key === "Tab" && !leaving;
    if (event.key !== "Shift") leaving = event.key === "Escape";
    if (event.isComposing || !(indents || event.key === "Enter")) return;
    event.preventDefault();
    if (indents) indent(event.shiftKey);
    else if (event.ctrlKey || event.metaKey) document.getElementById("trial-form").requestSubmit();
    else newLine();
  });
  code.addEventListener("input", number);
  code.addEventListener("scroll", () => (numbers.scrollTop = code.scrollTop));
  kind.addEventListener("change", followKind);
  number();
  followKind();
})();
