// Shortcuts. An element with data-key is clicked when its key is pressed.

import { h } from "../dom.js";
import { dialog } from "./states.js";

const SHORTCUTS = {
  Anywhere: [
    ["1 2 3 4", "Go to a view"],
    ["O", "Open a photo or clip"],
    ["/", "Filter, or search by words"],
    ["S", "Switch the saliency overlay"],
    ["[ ]", "Previous or next page"],
  ],
  "Among hits": [
    ["← ↑ → ↓", "Move between pictures"],
    ["Enter", "Look closer"],
    ["A", "Accept"],
    ["R", "Reject"],
    ["F", "Refine the search"],
    ["V", "Pictures, map or timeline"],
    ["X", "Select an object or an appearance"],
  ],
  "Drawing a box": [
    ["N", "New box"],
    ["← ↑ → ↓", "Move it"],
    ["Shift ←", "With any arrow: resize it"],
    ["Delete", "Remove it"],
  ],
  "On a picture or clip": [
    ["+ -", "Zoom"],
    ["E", "Enlarge"],
    ["P", "Play or pause"],
    ["C", "Choose another picture"],
  ],
};

export function showKeys() {
  const line = ([keys, action]) => [
    h("dt", action),
    h(
      "dd",
      keys.split(" ").map((key) => h("kbd", key)),
    ),
  ];
  const groups = Object.entries(SHORTCUTS).map(([name, lines]) =>
    h("section", h("h3", name), h("dl", lines.map(line))),
  );
  dialog("keys", "Keyboard shortcuts", groups);
}

export function listenForKeys() {
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches?.("select, input:not([type=range], [type=radio], [type=checkbox])");
    const isSliding = event.key.startsWith("Arrow") && event.target.matches?.("input");
    if (isTyping || isSliding || event.defaultPrevented || event.metaKey || event.ctrlKey !== event.altKey) return;
    const selector = `[data-key="${CSS.escape(event.key === "=" ? "+" : event.key.toLowerCase())}"]:not(:disabled, [hidden])`;
    const scope = document.querySelector("dialog[open]") ?? document;
    const target =
      event.target.closest?.(".card")?.querySelector(selector) ?? scope.querySelector(`${selector}:not(.card *)`);
    if (!target) return;
    event.preventDefault();
    if (target.matches("input:not([type=checkbox])")) target.focus();
    else target.click();
  });
}
