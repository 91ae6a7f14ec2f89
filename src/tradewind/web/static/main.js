// Loaded by every page.

import "./actions.js";
import "./graph.js";

const YEAR_SECONDS = 365 * 24 * 3600;

function remember(name, value) {
  const path = document.body.dataset.root || "/";
  document.cookie = `tradewind_${name}=${encodeURIComponent(value)}; path=${path}; max-age=${YEAR_SECONDS}; samesite=lax`;
}

const zones = document.getElementById("zone");
const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (![...zones.options].some((option) => option.value === ownZone)) zones.add(new Option(`Mine: ${ownZone}`, ownZone));
zones.addEventListener("change", () => {
  remember("zone", zones.value);
  const url = new URL(location.href);
  url.searchParams.delete("tz");
  history.replaceState(null, "", url);
  if (document.querySelector("main").dataset.live) import("./live.js").then((live) => live.refresh());
  else location.reload();
});

document.getElementById("theme").addEventListener("change", ({ target }) => {
  remember("theme", target.value);
  document.documentElement.dataset.theme = target.value;
});
