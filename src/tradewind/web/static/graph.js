// Zoom, pan and search for the figures that the `graph` macro draws. Panning is the browser's own scrolling.

const STEP = 1.3;
const [SMALLEST, LARGEST, SMALLEST_READABLE] = [0.005, 2.5, 0.65];
const DRAG_PIXELS = 4;

function enliven(figure) {
  const view = figure.querySelector(".scroll");
  const svg = view.querySelector("svg");
  const search = figure.querySelector("input");
  const size = () => svg.viewBox.baseVal;
  const fitting = () => Math.min(1, (view.clientWidth - 2) / size().width, (innerHeight * 0.7 - 2) / size().height);
  let scale = 1;

  function zoom(wanted, x = view.clientWidth / 2, y = view.clientHeight / 2) {
    const next = Math.min(LARGEST, Math.max(SMALLEST, wanted));
    const [left, top] = [((view.scrollLeft + x) * next) / scale - x, ((view.scrollTop + y) * next) / scale - y];
    scale = next;
    svg.style.width = `${size().width * scale}px`;
    svg.style.height = `${size().height * scale}px`;
    view.scrollTo(left, top);
  }

  function centre(node) {
    const [box, frame] = [node.getBoundingClientRect(), view.getBoundingClientRect()];
    view.scrollBy(box.x + box.width / 2 - frame.x - frame.width / 2, box.y + box.height / 2 - frame.y - frame.height / 2);
  }

  function markFound() {
    const wanted = search.value.trim().toLowerCase();
    const isFound = (node) => wanted !== "" && node.dataset.name.toLowerCase().includes(wanted);
    return [...svg.querySelectorAll("[data-name]")].filter((node) => node.classList.toggle("found", isFound(node)));
  }

  const commands = { "+": () => zoom(scale * STEP), "-": () => zoom(scale / STEP), 0: () => zoom(fitting()) };
  figure.addEventListener("click", ({ target }) => commands[target.dataset.zoom]?.());
  view.addEventListener("keydown", (event) => event.ctrlKey || event.metaKey || commands[event.key]?.());
  view.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const frame = view.getBoundingClientRect();
    zoom(scale * Math.exp(-event.deltaY / 300), event.clientX - frame.x, event.clientY - frame.y);
  }, { passive: false });

  let dragged = 0;
  view.addEventListener("pointerdown", () => (dragged = 0));
  view.addEventListener("dragstart", (event) => event.preventDefault());
  view.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || event.pointerType !== "mouse") return;
    dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
    view.scrollBy(-event.movementX, -event.movementY);
  });
  view.addEventListener("click", (event) => event.detail && dragged > DRAG_PIXELS && event.preventDefault());

  search.addEventListener("input", () => {
    const [first] = markFound();
    if (!first) return;
    zoom(Math.max(scale, SMALLEST_READABLE));
    centre(first);
  });
  document.addEventListener("refreshed", () => {
    zoom(scale);
    markFound();
  });

  zoom(Math.max(fitting(), SMALLEST_READABLE), 0, 0);
  const start = svg.querySelector("[data-name]");
  if (start) centre(start);
}

const enlivened = new WeakSet();
function enlivenAll() {
  for (const figure of document.querySelectorAll(".graph")) {
    if (!enlivened.has(figure)) enliven(figure);
    enlivened.add(figure);
  }
}
document.addEventListener("refreshed", enlivenAll);
enlivenAll();
