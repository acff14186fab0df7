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

  if (event.target.closest("[data-add-picked]")) {
    const ids = document.getElementById("id_root_ids");
    const picked = [...document.querySelectorAll("[data-pick]:checked")];
    const lines = [...ids.value.split("\n"), ...picked.map((box) => box.dataset.pick)];
    ids.value = [...new Set(lines.filter(Boolean))].join("\n");
    for (const box of picked) box.checked = false;
  }
});
