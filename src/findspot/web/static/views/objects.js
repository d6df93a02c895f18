// The things that recur in the collection, and those that people saved. In the address, each `pick` is selected.

import { server } from "../api.js";
import { button, fill, h } from "../dom.js";
import { count } from "../format.js";
import { tickBox } from "../parts/cards.js";
import { exportButton } from "../parts/exports.js";
import { teachButton } from "../parts/lesson.js";
import { objectGrid } from "../parts/objects.js";
import { choice, heading } from "../parts/states.js";
import { changed, follow, go, href, pageOf, route } from "../router.js";
import { refreshStatus } from "../status.js";

const KINDS = [
  [null, "All"],
  ["true", "Yours"],
];

const placeIn = (params) => ({
  page: pageOf(params),
  containing: params.get("containing") ?? "",
  kept: params.get("kept"),
});

const picked = () => route().params.getAll("pick").map(Number);

const screenTime = (values) => button("Screen time", { icon: "play", kind: "quiet", href: href("/timelines", values) });

/** What can be done with the selected objects together. */
function actionsOn(objects) {
  const clear = () => document.querySelectorAll(".select:checked").forEach((box) => (box.checked = false));
  return [
    h("strong", `${objects.length} selected`),
    button("Clear", { kind: "quiet", onclick: () => (clear(), go(changed({ pick: null }), { replace: true })) }),
    screenTime({ pick: objects }),
    exportButton(() => ({ objects })),
    teachButton(() => ({ objects })),
  ];
}

export default async function objects({ params, signal }) {
  function extra({ id }) {
    const others = () => picked().filter((other) => other !== id);
    const onTick = (isTicked) => go(changed({ pick: isTicked ? [...others(), id] : others() }), { replace: true });
    return tickBox(picked().includes(id), onTick);
  }
  const list = objectGrid(
    (object) => ({ href: `#/objects/${object.id}` }),
    (place) => pages.move(place),
    { signal, extra },
  );
  const pages = follow(placeIn, list.load);
  const kinds = choice("Show", KINDS, params.get("kept"), (kept) => go(changed({ kept, page: null })), "v");
  await refreshStatus();
  const { edits } = server;
  await pages.update(params);
  const note = `What recurs in ${count(server.items, "picture")}, strongest first, then what you saved.`;
  const [ofAll, selection] = [h("span"), h(".row.selection")];
  const node = h("div", heading("Objects", note, list.filter, ofAll, kinds.node), selection, list.node);

  function update(now) {
    const pick = picked();
    fill(ofAll, !pick.length && screenTime({ kept: now.get("kept") }));
    fill(selection, pick.length > 0 && actionsOn(pick));
    kinds.show(now.get("kept"));
    pages.update(now);
    return true;
  }

  return { title: "Objects", node, update, edits, whenStale: "reload" };
}
