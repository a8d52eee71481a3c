// The page works without this script. It adds live updates, forms that stay put, and the keys.

import { hasDraft, refresh, watch } from "./live.js";
import "./keys.js";

// Sends a change. A refusal is shown inside its form, so all that was typed stays.
async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  const headers = { "X-Requested-With": "fetch" };
  const response = await fetch(form.action, { method: "POST", body, headers }).catch(() => null);
  if (!response?.ok) return showRefusal(form, await refusalIn(response));
  // A part that shows a refusal isn't updated, whichever of its forms that is in.
  for (const refusal of (form.closest("[data-live] > *") ?? form).querySelectorAll(".refusal")) refusal.remove();
  form.reset();
  form.closest("details")?.removeAttribute("open");
  const next = new URL(response.headers.get("Location"), location);
  if (next.pathname + next.search === location.pathname + location.search) await refresh();
  else location.assign(next);
}

// A conflict's inputs say which version was shown. They outlast a refusal for another reason.
function showRefusal(form, refusal) {
  const earlier = form.querySelector(".refusal");
  if (earlier && !refusal.querySelector("input")) refusal.append(...earlier.querySelectorAll("input"));
  earlier?.remove();
  form.append(refusal);
  refusal.scrollIntoView({ block: "nearest" });
}

async function refusalIn(response) {
  const page = new DOMParser().parseFromString(response ? await response.text() : "", "text/html");
  const plain = Object.assign(document.createElement("p"), {
    className: "refusal banner warning",
    role: "alert",
    textContent: "That wasn’t done: `memctl ui` has stopped or failed. Copy your text before you leave.",
  });
  return page.querySelector(".refusal") ?? plain;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await send(form, event.submitter).finally(() => (form.ariaBusy = null));
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(".filters select")) target.form.requestSubmit();
});

window.addEventListener("beforeunload", (event) => {
  if (hasDraft(document)) event.preventDefault();
});

watch();
