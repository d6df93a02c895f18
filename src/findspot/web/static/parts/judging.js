// Accepting and rejecting regions. A verdict shows at once, and is saved in the order given.

import { send } from "../api.js";
import { button, h } from "../dom.js";
import { count } from "../format.js";
import { href, packed } from "../router.js";
import { card, grid } from "./cards.js";

/** `query()` gives, or promises, the name of the search. `onSaved()` follows each verdict that was stored. */
export function judging(query, onSaved) {
  let [verdicts, saving] = [new Map(), Promise.resolve()];

  function mark(item_id, verdict) {
    verdicts.set(item_id, verdict);
    for (const one of document.querySelectorAll(`[data-item="${item_id}"]`)) {
      one.ariaPressed = String(verdict === one.classList.contains("accept"));
    }
  }

  async function judge({ item_id, box, start_s = null, end_s = null }, accepted) {
    const [before, earlier] = [verdicts.get(item_id), saving];
    mark(item_id, accepted);
    const verdict = { item_id, box, accepted, span_s: [start_s, end_s] };
    const saved = Promise.all([query(), earlier]).then(([name]) =>
      send("PUT", "/verdicts", { ...verdict, query: name }),
    );
    saving = saved.catch(() => mark(item_id, before));
    await saved;
    onSaved();
  }

  /** Accept and Reject. Pressing the one that is set withdraws the verdict. */
  function buttons(region, bare) {
    return [
      ["Accept", "check", "a", true],
      ["Reject", "close", "r", false],
    ].map(([label, icon, key, verdict]) =>
      button(label, {
        icon,
        key,
        bare,
        kind: label.toLowerCase(),
        tabindex: bare ? -1 : null,
        "data-item": region.item_id,
        "aria-pressed": String(verdicts.get(region.item_id) === verdict),
        onclick: () => judge(region, verdicts.get(region.item_id) === verdict ? null : verdict),
      }),
    );
  }

  /** Takes note of the regions that were accepted earlier. */
  function add(regions) {
    for (const { item_id } of regions.filter((region) => region.accepted)) verdicts.set(item_id, true);
  }

  function reset(regions, rejected) {
    verdicts = new Map(rejected.map((region) => [region.item_id, false]));
    add(regions);
  }

  /** The rejected regions, folded away unless `open`, where each verdict can be withdrawn. */
  function rejectedList(rejected, noun, open = false) {
    const one = (region) =>
      card(region, { href: href("/search", { e: packed(region) }) }, { extras: buttons(region, true) });
    const summary = h("summary", count(rejected.length, `rejected ${noun}`));
    return rejected.length > 0 && h("details.rejected", { open }, summary, grid(rejected.map(one)));
  }

  return { add, buttons, judge, reset, rejectedList, saved: () => saving };
}
