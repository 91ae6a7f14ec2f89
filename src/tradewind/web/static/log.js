// Shows a window onto a log of any size, and follows its end while the reader is there. Its text only ever becomes text nodes.

const POLL_MS = 400;
const RETRY_MS = 3000;
const MOST_PARTS = 200;
const MOST_SHOWN_BYTES = 1 << 20;
const NEAR_END_PIXELS = 40;
const NOTABLE_LINE = /^((?:\[[^\]\n]{0,40}\] (?:ERROR|CRITICAL|WARNING)\b|Traceback \(most).*)$/m;

function element(name, className, ...children) {
  const made = Object.assign(document.createElement(name), { className });
  made.append(...children);
  return made;
}

function withMarks(text, wanted) {
  if (!wanted) return [text];
  const pattern = new RegExp(`(${wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
  return text.split(pattern).map((piece, place) => (place % 2 ? element("mark", "", piece) : piece));
}

function sizeInWords(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["bytes", "KiB", "MiB", "GiB"][power]}`;
}

export class LogView {
  // The windows on show, in order, each with its element and its place in the file.
  parts = [];
  wanted = "";
  // Whether the last part reached the end of the file when it was read.
  hasEnd = true;
  queue = Promise.resolve();

  constructor(root, wanted) {
    this.root = root;
    this.view = root.querySelector(".scroll");
    this.text = root.querySelector("pre");
    this.matches = root.querySelector(".matches");
    root.addEventListener("click", ({ target }) => target.dataset.do && this.inTurn(() => this[target.dataset.do]()));
    this.view.addEventListener("scrollend", () => this.isAtBottom && this.follow());
    this.inTurn(() => this.end());
    if (wanted) this.search(wanted);
  }

  get isAtBottom() {
    return this.view.scrollHeight - this.view.scrollTop - this.view.clientHeight < NEAR_END_PIXELS;
  }

  // One step at a time, so that no part is fetched twice or lands out of order.
  inTurn(step) {
    this.queue = this.queue.then(step).catch(({ cause }) => {
      this.say(cause === 503 ? "The storage that holds the log cannot be reached. Trying again…" : "The log cannot be read just now.");
      clearTimeout(this.timer);
      if (cause === 503) this.timer = setTimeout(() => this.follow(), RETRY_MS);
    });
  }

  say(status) {
    this.root.querySelector("[data-status]").textContent = status;
  }

  async get(query) {
    const url = new URL(this.root.dataset.url, location.href);
    for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
    const response = await fetch(url);
    if (!response.ok) throw new Error(response.statusText, { cause: response.status });
    return response.json();
  }

  async read(query) {
    const { text, start, end, size, is_growing } = await this.get(query);
    const pieces = text.split(NOTABLE_LINE).flatMap((piece, place) => {
      const marked = withMarks(piece, this.wanted);
      return place % 2 ? [element("span", /^[^\]]*\] WARNING/.test(piece) ? "warning" : "error", ...marked)] : marked;
    });
    this.size = size;
    clearTimeout(this.timer);
    if (is_growing) this.timer = setTimeout(() => this.follow(), POLL_MS);
    this.say(is_growing ? `Live, ${sizeInWords(size)}` : size ? sizeInWords(size) : "Nothing was written, or the file was removed.");
    // Up to three bytes may be held back, of a character that is not whole yet.
    return { node: element("span", "", ...pieces), start, end, isLast: size - end < 4 };
  }

  show(parts) {
    const kept = new Set(parts);
    for (const part of this.parts) if (!kept.has(part)) part.node.remove();
    if (!parts[0].node.isConnected) this.text.prepend(parts[0].node);
    if (!parts.at(-1).node.isConnected) this.text.append(parts.at(-1).node);
    this.parts = parts;
    this.hasEnd = parts.at(-1).isLast;
    this.root.querySelector("[data-do=earlier]").hidden = parts[0].start === 0;
    this.root.querySelector("[data-do=later]").hidden = this.hasEnd;
  }

  async start(offset = 0) {
    this.show([await this.read({ start: offset })]);
    this.view.scrollTop = 0;
  }

  async end() {
    this.show([await this.read({})]);
    this.view.scrollTop = this.view.scrollHeight;
  }

  async earlier() {
    const [part, first] = [await this.read({ end: this.parts[0].start }), this.parts[0].node];
    const before = first.getBoundingClientRect().top;
    this.show([part, ...this.parts.filter((each) => each.end - part.start <= MOST_SHOWN_BYTES)]);
    this.view.scrollTop += first.getBoundingClientRect().top - before;
  }

  async later() {
    this.append(await this.read({ start: this.parts.at(-1).end }));
  }

  append(part) {
    const last = this.parts.at(-1).node;
    const before = last.getBoundingClientRect().top;
    const all = [...this.parts, part];
    const kept = all.filter((each) => part.end - each.start <= MOST_SHOWN_BYTES);
    this.show(kept.slice(-MOST_PARTS));
    this.view.scrollTop += last.getBoundingClientRect().top - before;
  }

  follow() {
    if (this.isDue || !this.root.isConnected || document.hidden) return;
    this.isDue = true;
    this.inTurn(async () => {
      this.isDue = false;
      if (!this.parts.length) return this.end();
      // Nothing moves under a reader who has scrolled away. Coming back to the bottom catches up.
      if (!this.hasEnd || !this.isAtBottom) return;
      const part = await this.read({ start: this.parts.at(-1).end });
      if (part.end === part.start || !this.isAtBottom) return;
      if (!part.isLast) return this.end();
      this.append(part);
      this.view.scrollTop = this.view.scrollHeight;
    });
  }

  search(wanted) {
    this.inTurn(async () => {
      [this.wanted, this.searchFrom] = [wanted, 0];
      this.matches.hidden = !wanted;
      this.matches.querySelector("div").replaceChildren();
      await (wanted ? this.searchOn() : this.end());
    });
  }

  async searchOn() {
    const [count, list] = [this.matches.querySelector("p"), this.matches.querySelector("div")];
    count.textContent = "Searching…";
    const { matches, go_on_at } = await this.get({ search: this.wanted, start: this.searchFrom });
    for (const { offset, text } of matches) {
      const button = element("button", "", ...withMarks(text, this.wanted));
      button.addEventListener("click", () => this.inTurn(() => this.start(offset)));
      list.append(button);
    }
    this.searchFrom = go_on_at;
    this.matches.querySelector("[data-do]").hidden = go_on_at === null;
    const found = list.childElementCount;
    count.textContent = `${found} matching line${found === 1 ? "" : "s"}${go_on_at === null ? "" : " so far"}`;
  }
}
