// Picking a range of days, by dragging or with the keyboard, opens the preview of their backfill.

import { openDialog } from "./actions.js";

const calendar = document.getElementById("calendar");
const days = () => [...calendar.querySelectorAll(".day")];
const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -7, ArrowDown: 7 };
// Days are ISO dates, which sort as text. The range runs from `anchor`, if there is one, to `current`.
let anchor = null;
let current = (calendar.querySelector(".day[aria-current]") ?? days()[0]).dataset.day;
let isDragging = false;

const range = () => [anchor ?? current, current].sort();

function paint() {
  const [first, last] = range();
  for (const cell of days()) {
    const { day } = cell.dataset;
    cell.classList.toggle("picked", anchor !== null && first <= day && day <= last);
    cell.tabIndex = day === current ? 0 : -1;
  }
}

function preview() {
  const [first, last] = range();
  openDialog(`${calendar.dataset.backfill}?${new URLSearchParams({ first, last })}`);
}

function unpick() {
  anchor = null;
  paint();
}

calendar.addEventListener("dragstart", (event) => event.preventDefault());
calendar.addEventListener("pointerdown", ({ target, button }) => {
  if (!target.dataset.day || button !== 0 || !calendar.dataset.backfill) return;
  anchor = current = target.dataset.day;
  isDragging = true;
  paint();
});
calendar.addEventListener("pointerover", ({ target }) => {
  if (!isDragging || !target.dataset.day) return;
  current = target.dataset.day;
  paint();
});
addEventListener("pointerup", () => {
  if (isDragging && anchor !== current) preview();
  else if (isDragging) unpick();
  isDragging = false;
});
addEventListener("pointercancel", () => {
  isDragging = false;
  unpick();
});

// A day is a link to its runs. One that lacks runs offers to make them instead.
calendar.addEventListener("click", (event) => {
  const { day, state } = event.target.dataset;
  if (!day || !calendar.dataset.backfill || (state !== "gap" && anchor === null)) return;
  event.preventDefault();
  current = day;
  preview();
});

calendar.addEventListener("keydown", (event) => {
  const { day } = event.target.dataset;
  if (!day || event.altKey || event.metaKey) return;
  current = day;
  if (event.key in STEPS) {
    const next = days()[days().indexOf(event.target) + STEPS[event.key]] ?? event.target;
    anchor = event.shiftKey && calendar.dataset.backfill ? (anchor ?? day) : null;
    current = next.dataset.day;
    paint();
    next.focus();
  } else if (event.key === " " && calendar.dataset.backfill) preview();
  else if (event.key === "Escape") unpick();
  else return;
  event.preventDefault();
});

document.getElementById("dialog").addEventListener("close", unpick);
document.addEventListener("refreshed", paint);
paint();
