// A list that keeps only the rows near the viewport in the document.
// Rows have one height, `--row`, except for the few that carry a note.

import { h } from "./dom.js";

const MARGIN = 8;

/** `paint(element, row, index)` fills a row's element. `nearEnd()` asks for more rows. */
export function windowed(scroller, label, paint, nearEnd) {
  const list = h("ul.rows", { "aria-label": label });
  const mounted = new Map();
  const extra = new Map();
  let rows = [];
  let positions = new Map();

  const rowHeight = () => parseFloat(getComputedStyle(list).getPropertyValue("--row")) || 1;

  function top(index, height) {
    let offset = index * height;
    for (const [id, more] of extra) if (positions.get(id) < index) offset += more;
    return offset;
  }

  function firstVisible(height) {
    let index = Math.min(rows.length, Math.floor(scroller.scrollTop / height));
    while (index > 0 && top(index, height) > scroller.scrollTop) index--;
    return index;
  }

  const lastVisible = (height = rowHeight()) => firstVisible(height) + Math.ceil(scroller.clientHeight / height);

  function render() {
    const height = rowHeight();
    const end = Math.min(rows.length, lastVisible(height) + MARGIN);
    const start = Math.max(0, Math.min(firstVisible(height), end - Math.ceil(scroller.clientHeight / height)) - MARGIN);
    const focused = list.contains(document.activeElement) && document.activeElement;
    for (const [id, element] of mounted) {
      if (positions.get(id) >= start && positions.get(id) < end) continue;
      element.remove();
      mounted.delete(id);
    }
    let next = list.firstChild;
    for (let index = start; index < end; index++) {
      const row = rows[index];
      if (!mounted.has(row.id)) mounted.set(row.id, h("li.row", { "data-id": row.id }));
      const element = mounted.get(row.id);
      if (element === next) next = next.nextSibling;
      else list.insertBefore(element, next);
      paint(element, row, index);
    }
    if (focused && focused.isConnected) focused.focus({ preventScroll: true }); // moving an element blurs it
    list.style.paddingTop = `${top(start, height)}px`;
    list.style.paddingBottom = `${top(rows.length, height) - top(end, height)}px`;
    for (const [id, element] of mounted) {
      if (element.offsetHeight > height) extra.set(id, element.offsetHeight - height);
      else extra.delete(id);
    }
    if (end > 0 && end + 4 * MARGIN > rows.length) nearEnd();
  }

  /** What the person has scrolled to stays in place when rows come or go above it. */
  function show(next) {
    const height = rowHeight();
    const first = firstVisible(height);
    const [anchor, offset] = [scroller.scrollTop > 0 && rows[first], scroller.scrollTop - top(first, height)];
    rows = next;
    positions = new Map(rows.map((row, index) => [row.id, index]));
    render();
    if (!anchor || (positions.get(anchor.id) ?? first) === first) return;
    scroller.scrollTop = top(positions.get(anchor.id), height) + offset;
    render();
  }

  function inSight(id) {
    const height = rowHeight();
    const middle = top(positions.get(id), height) + height / 2 - scroller.scrollTop;
    return middle >= 0 && middle <= scroller.clientHeight;
  }

  function reveal(id) {
    const height = rowHeight();
    const index = positions.get(id);
    const lowest = top(index + 1, height) - scroller.clientHeight + 8;
    scroller.scrollTop = Math.min(top(index, height), Math.max(scroller.scrollTop, lowest));
    render();
  }

  scroller.addEventListener("scroll", render, { passive: true });
  new ResizeObserver(render).observe(scroller);
  return { list, show, render, reveal, inSight, lastVisible, element: (id) => mounted.get(id), index: (id) => positions.get(id) };
}
