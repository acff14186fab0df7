// What the console's pages need beyond htmx and Alpine.

document.addEventListener("htmx:configRequest", (event) => {
  const token = document.querySelector("meta[name=csrf-token]");
  if (token) event.detail.headers["X-CSRFToken"] = token.content;
});

// A session that has ended answers with the sign-in page, which does not belong inside another.
document.addEventListener("htmx:beforeSwap", (event) => {
  if (new URL(event.detail.xhr.responseURL).pathname.endsWith("/login/")) {
    event.detail.shouldSwap = false;
    location.reload();
  }
});

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll("details.m-menu[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }

  const node = event.target.closest(".m-node-name");
  if (node) {
    document.querySelector(".m-node-name[aria-current]")?.removeAttribute("aria-current");
    node.setAttribute("aria-current", "true");
  }

  if (event.target.closest("[data-add-picked]")) addPicked();
});

document.addEventListener("submit", (event) => {
  addPicked();
  // A second click, before the next page is there, would launch a second execution.
  if (event.target.method !== "post" || "download" in event.target.dataset) return;
  if (event.target.dataset.sent) event.preventDefault();
  event.target.dataset.sent = "yes";
});

window.addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form[data-sent]")) delete form.dataset.sent;
});

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-choose-all]")) {
    for (const box of event.target.closest("table").querySelectorAll("tbody [type=checkbox]")) {
      box.checked = event.target.checked;
    }
  }

  const picker = document.getElementById("picker");
  if (picker && ["source", "source_tag"].includes(event.target.name)) {
    picker.replaceChildren();
    event.target.form.navigator.value = "";
  }
});

// Whoever picks a folder in a tree means what the tree shows below it too.
function addPicked() {
  const picked = [...document.querySelectorAll("[data-pick]:checked")];
  if (!picked.length) return;
  const form = picked[0].form;
  const lines = [...form.root_ids.value.split("\n"), ...picked.map((box) => box.dataset.pick)];
  form.root_ids.value = [...new Set(lines.filter(Boolean))].join("\n");
  for (const box of picked) box.checked = false;

  const followed = form.navigator.selectedOptions[0].dataset.references.split("\n");
  for (const box of form.querySelectorAll("[name=references]")) {
    box.checked ||= followed.includes(box.value);
  }
}
