// Every action is a page with a form. This shows that page in a dialog, and sends forms without a reload.
//   a[data-dialog], form[data-dialog]   open the #sheet of their target
//   form[data-send]                     is posted in place
//   form[data-preview]                  fetches its sheet again when a choice changes
//   form[data-filter]                   updates the page and its address as it is filled in
//   form[data-confirm]                  asks first

import { refresh } from "./live.js";
import { fetchPage, morph } from "./morph.js";

const dialog = document.getElementById("dialog");
const toast = document.getElementById("toast");
const TOAST_MS = 7000;
const TYPING_MS = 150;
let toastTimer, typingTimer, previewing;

function say(message) {
  toast.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), TOAST_MS);
}

function addressOf(form) {
  const url = new URL(form.getAttribute("action") ?? location.pathname, location.href);
  const fields = [...new FormData(form)].filter(([name, value]) => name !== "csrf_token" && value !== "");
  url.search = new URLSearchParams(fields);
  return url;
}

function showSheet({ response, page }) {
  const fresh = page.getElementById("sheet");
  const shown = document.getElementById("sheet");
  if (!fresh && response.redirected) location.assign(response.url);
  else if (!fresh) say(page.getElementById("problem")?.textContent ?? `The server answered ${response.status}.`);
  else if (shown) morph(shown, fresh);
  else {
    dialog.replaceChildren(fresh);
    dialog.showModal();
  }
}

function unreachable(error) {
  if (error.name !== "AbortError") say("The server did not answer. Check the result before you try again.");
}

export function openDialog(url) {
  return fetchPage(url).then(showSheet, unreachable);
}

async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  const answer = await fetchPage(form.getAttribute("action"), { method: "POST", body });
  const done = answer.page.getElementById("done");
  if (!done) {
    showSheet(answer);
    return document.getElementById("sheet-error")?.scrollIntoView({ block: "nearest" });
  }
  if (done.dataset.go || (form.closest("#sheet") && !dialog.open)) return location.assign(done.dataset.next);
  dialog.close();
  say(done.textContent.trim());
  refresh();
}

document.addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const link = event.target.closest("a[data-dialog]");
  if (link) openDialog(link.href);
  else if (dialog.open && event.target.closest("[data-close]")) dialog.close();
  else return;
  event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return event.preventDefault();
  if (form.matches("[data-dialog]")) openDialog(addressOf(form));
  else if (form.matches("[data-filter]")) filter(form);
  else if (!form.matches("[data-send]")) return;
  else if (!form.ariaBusy) {
    form.ariaBusy = "true";
    send(form, event.submitter).catch(unreachable).finally(() => (form.ariaBusy = null));
  }
  event.preventDefault();
});

function filter(form) {
  history.replaceState(null, "", addressOf(form));
  refresh();
}

document.addEventListener("input", ({ target, isComposing }) => {
  if (!target.form?.matches("[data-filter]") || isComposing) return;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(filter, TYPING_MS, target.form);
});
document.addEventListener("compositionend", ({ target }) => target.dispatchEvent(new Event("input", { bubbles: true })));

document.addEventListener("change", ({ target }) => {
  if (!target.form?.matches("[data-preview]")) return;
  previewing?.abort();
  previewing = new AbortController();
  fetchPage(addressOf(target.form), { signal: previewing.signal }).then(showSheet, unreachable);
});

dialog.addEventListener("close", () => {
  previewing?.abort();
  dialog.replaceChildren();
});
