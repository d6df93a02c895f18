// Drawing boxes on a picture, by mouse, touch or keyboard.

import { clamp, debounced, fill, h, placed, setStyle } from "../dom.js";

const CORNERS = [
  [0, 1],
  [2, 1],
  [0, 3],
  [2, 3],
]; // Which x and which y of a box each handle holds.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SMALLEST_DRAG_PX = 6;
const KEY_STEP_PX = 6; // On screen, so that zooming in makes it finer.
const KEY_RUN_MS = 1000;
const SMALLEST_PX = 4;
const REST_MS = 60;

/**
 * A layer to lay over a picture of `size_wh`. A new drag replaces the chosen box, unless Shift is held or
 * `isAdding()`; with `isSingle` there is always just one. `onChange(boxes, continues)` gets whole pixels; `continues` is true within a run of key presses,
 * which is one step for Back. `onRest(boxes)` is told when a drag pauses, as it does just before most releases.
 */
export function boxEditor([width, height], { isAdding, isSingle, onStart, onChange, onRest, signal }) {
  const whole = [0, 0, width, height];
  let [boxes, chosen, drag, isNudging, nudgedAt] = [[], -1, null, false, -Infinity];
  const node = h(".editor", { onpointerdown, onpointermove, onpointerup, onpointercancel });
  const nudged = debounced(() => isNudging && report(true), 350, signal);
  const rested = debounced(() => drag?.began && !isTooSmall() && onRest?.(boxes), REST_MS, signal);
  addEventListener("popstate", () => ([isNudging, nudgedAt] = [false, -Infinity]), { signal, capture: true });

  function report(continues) {
    isNudging = false;
    if (!continues) nudgedAt = -Infinity;
    onChange(boxes, continues);
  }

  function render() {
    fill(
      node,
      boxes.map((box, place) =>
        h(
          ".box",
          {
            tabindex: 0,
            role: "application",
            "aria-label": `Box ${place + 1}. Arrows move it, Shift and arrows resize it, Delete removes it.`,
            style: placed(box, whole),
            onfocus: () => choose(place),
            onkeydown,
          },
          CORNERS.map(() => h(".handle")),
        ),
      ),
    );
    choose(chosen);
  }

  function choose(place) {
    chosen = place;
    [...node.children].forEach((child, other) => child.classList.toggle("chosen", other === place));
  }

  function reshape([x1, y1, x2, y2]) {
    boxes[chosen] = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)].map((edge, side) =>
      Math.round(clamp(edge, 0, side % 2 ? height : width)),
    );
    setStyle(node.children[chosen], placed(boxes[chosen], whole));
  }

  function shifted([x1, y1, x2, y2], dx, dy) {
    [dx, dy] = [clamp(dx, -x1, width - x2), clamp(dy, -y1, height - y2)];
    return [x1 + dx, y1 + dy, x2 + dx, y2 + dy];
  }

  function point(event) {
    const bounds = node.getBoundingClientRect();
    return [((event.clientX - bounds.x) * width) / bounds.width, ((event.clientY - bounds.y) * height) / bounds.height];
  }

  function onpointerdown(event) {
    if (!event.isPrimary) return onpointercancel(); // A second finger means a pinch.
    if (event.button) return;
    onStart();
    const held = event.shiftKey ? null : event.target.closest(".box");
    if (held) choose([...node.children].indexOf(held));
    const corner = held && CORNERS[[...held.children].indexOf(event.target)];
    drag = { event, from: point(event), before: [...boxes], box: held && boxes[chosen], corner, began: false };
    node.setPointerCapture(event.pointerId);
  }

  function onpointermove(event) {
    if (!drag || !event.isPrimary) return;
    const [x, y] = point(event);
    if (!drag.began) {
      if (Math.hypot(event.clientX - drag.event.clientX, event.clientY - drag.event.clientY) < SMALLEST_DRAG_PX) return;
      drag.began = true;
      if (!drag.box && !isSingle && (drag.event.shiftKey || isAdding() || chosen < 0)) {
        chosen = boxes.push([x, y, x, y]) - 1;
        render();
      }
    }
    if (drag.corner) reshape(drag.box.with(drag.corner[0], x).with(drag.corner[1], y));
    else if (drag.box) reshape(shifted(drag.box, x - drag.from[0], y - drag.from[1]));
    else reshape([...drag.from, x, y]);
    rested();
  }

  function isTooSmall() {
    const [x1, y1, x2, y2] = boxes[chosen];
    return Math.min(x2 - x1, y2 - y1) < SMALLEST_PX;
  }

  function onpointerup() {
    if (!drag?.began) return void (drag = null);
    if (isTooSmall()) return onpointercancel();
    drag = null;
    node.children[chosen].focus({ preventScroll: true });
    report(false);
  }

  function onpointercancel() {
    const before = drag?.before;
    drag = null;
    if (before) show(before);
  }

  function onkeydown(event) {
    if (!isSingle && (event.key === "Delete" || event.key === "Backspace")) {
      show(boxes.toSpliced(chosen, 1));
      report(false);
    } else if (ARROWS[event.key] && !event.altKey && !event.metaKey) {
      const step = Math.max(1, Math.round((KEY_STEP_PX * width) / node.clientWidth));
      const [dx, dy] = ARROWS[event.key].map((sign) => sign * step);
      const [x1, y1, x2, y2] = boxes[chosen];
      const resized = [x1, y1, Math.max(x2 + dx, x1 + SMALLEST_PX), Math.max(y2 + dy, y1 + SMALLEST_PX)];
      reshape(event.shiftKey ? resized : shifted(boxes[chosen], dx, dy));
      event.target.scrollIntoView({ block: "nearest", inline: "nearest" });
      isNudging = event.timeStamp - nudgedAt < KEY_RUN_MS;
      if (isNudging) nudged();
      else report(false);
      nudgedAt = event.timeStamp;
    } else return;
    event.preventDefault();
  }

  /** A box in the middle, the size of the chosen one, ready for the arrow keys. */
  function add() {
    onStart();
    const [x1, y1, x2, y2] = boxes[chosen] ?? [0, 0, width / 3, height / 3];
    const box = shifted([x1, y1, x2, y2], (width - x1 - x2) / 2, (height - y1 - y2) / 2);
    show([...boxes, box.map(Math.round)]);
    node.children[chosen].focus();
    report(false);
  }

  function show(given) {
    if (drag || String(given) === String(boxes)) return;
    [boxes, chosen] = [[...given], given.length - 1];
    render();
  }

  // A change that is not yet reported outranks what the caller knows.
  return { node, add, show: (given) => isNudging || show(given) };
}
