// A recipe's pages: line numbers beside its text, and the cursor on a fault.
(() => {
  const text = document.getElementById("id_text");
  const numbers = document.getElementById("line-numbers");

  function number() {
    numbers.textContent = text.value.split("\n").map((_, index) => index + 1).join("\n");
    numbers.scrollTop = text.scrollTop;
  }

  function select(line) {
    const lines = text.value.split("\n");
    const end = lines.slice(0, line).join("\n").length;
    text.focus();
    text.setSelectionRange(end - (lines[line - 1] ?? "").length, end);
    text.scrollTop = (text.scrollHeight * line) / lines.length - text.clientHeight / 2;
  }

  document.getElementById("faults").addEventListener("htmx:afterSettle", (event) => {
    const line = Number(event.currentTarget.querySelector("[data-line]")?.dataset.line);
    if (text && line) select(line);
    else document.getElementsByName(faulty())[0]?.focus();
  });

  const faulty = () => document.querySelector("[data-faults]:has(p)")?.dataset.faults;

  if (text) {
    text.addEventListener("input", number);
    text.addEventListener("scroll", number);
    number();
  }
})();
