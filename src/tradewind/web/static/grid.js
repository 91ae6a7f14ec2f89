// The arrow keys move between the grid's cells, so that Tab need not stop at thousands of them.

const MOVES = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

document.addEventListener("keydown", (event) => {
  const cell = event.target.closest(".grid td");
  const move = MOVES[event.key];
  if (!cell || !move || event.altKey || event.metaKey) return;
  event.preventDefault();
  const { rows } = cell.closest("table");
  let [row, column, next] = [cell.parentElement.rowIndex, cell.cellIndex, cell];
  while ((next = rows[(row += move[0])]?.cells[(column += move[1])])) {
    const mark = next.querySelector(".mark");
    if (mark) return mark.focus();
  }
});
