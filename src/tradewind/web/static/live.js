// Keeps <main data-live="EVENTS_URL"> current. An event only says "look again"; the page itself is fetched anew.

import { fetchPage, morph } from "./morph.js";

const main = document.querySelector("main");
const offline = document.getElementById("offline");
const RETRY_MS = 3000;
const loggingOut = new AbortController();
let events = null;
let isFetching = false;
let isStale = false;

export async function refresh() {
  isStale = true;
  if (isFetching) return;
  isFetching = true;
  try {
    while (isStale) {
      isStale = false;
      const began = performance.now();
      await showLatest();
      // A page that is slow to make is asked for less often.
      await new Promise((resolve) => setTimeout(resolve, performance.now() - began));
    }
  } catch {
    offline.hidden = loggingOut.signal.aborted;
  } finally {
    isFetching = false;
  }
}

async function showLatest() {
  const address = location.href;
  const { response, page } = await fetchPage(address, { signal: loggingOut.signal });
  if (address !== location.href) return;
  // The session has ended, or what the page showed is gone.
  if (response.redirected || [401, 403, 404].includes(response.status)) return location.reload();
  const fresh = page.querySelector("main");
  offline.hidden = Boolean(fresh) && response.status < 500;
  if (!offline.hidden) return;
  const focused = document.activeElement;
  morph(main, fresh);
  if (focused !== document.activeElement && focused.isConnected) focused.focus({ preventScroll: true });
  document.dispatchEvent(new Event("refreshed"));
}

function listen() {
  events?.close();
  // A browser has six connections to a server, so the tabs that are out of sight give theirs up.
  if (document.hidden || !main.dataset.live || loggingOut.signal.aborted) return;
  const source = (events = new EventSource(main.dataset.live));
  source.onmessage = refresh;
  source.onerror = () => {
    refresh();
    if (source.readyState === EventSource.CLOSED) setTimeout(listen, RETRY_MS);
  };
}

// Otherwise the page may find its session ended, and reload itself before the answer arrives.
document.getElementById("logout").addEventListener("submit", () => {
  loggingOut.abort();
  events?.close();
});
document.addEventListener("visibilitychange", listen);
addEventListener("pagehide", () => events?.close());
addEventListener("pageshow", (event) => event.persisted && listen());
listen();
