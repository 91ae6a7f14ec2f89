// Brings to life the parts of a task's page that the server leaves empty. A new try replaces them.

import { LogView } from "./log.js";
import { fetchPage } from "./morph.js";

const begun = new WeakSet();
let log = null;

async function load(holder) {
  const { page } = await fetchPage(holder.dataset.load);
  holder.replaceChildren(page.getElementById("loaded") ?? page.getElementById("problem") ?? "This cannot be shown.");
}

function update() {
  const holder = document.querySelector("[data-keep]");
  if (!holder) return;
  if (begun.has(holder)) log?.follow();
  else if (holder.dataset.load) load(holder).catch(() => begun.delete(holder));
  else log = new LogView(holder, new URLSearchParams(location.search).get("search") ?? "");
  begun.add(holder);
}

document.addEventListener("submit", (event) => {
  if (event.target.id !== "log-search") return;
  event.preventDefault();
  const text = event.target.elements.search.value;
  const url = new URL(location.href);
  if (text) url.searchParams.set("search", text);
  else url.searchParams.delete("search");
  history.replaceState(null, "", url);
  log.search(text);
});
document.addEventListener("refreshed", update);
update();
