// Search by example. In the address, `at` is the picture on show and each `e` a box.

import { get, mediaPath } from "../api.js";
import { button, fill, h } from "../dom.js";
import { baseName, count } from "../format.js";
import { boxEditor } from "../parts/boxes.js";
import { crop } from "../parts/cards.js";
import { hitList } from "../parts/hits.js";
import { pick } from "../parts/items.js";
import { saveRow } from "../parts/save.js";
import { stage } from "../parts/stage.js";
import { changed, go, href, packed, unpacked } from "../router.js";

export const startFrom = (media) => go(href("/search", { at: packed(media) }));

export function placeIn(params) {
  const examples = params
    .getAll("e")
    .map(unpacked)
    .filter((example) => example.box);
  const at = params.has("at") ? unpacked(params.get("at")) : examples.at(-1);
  return { examples, at: at && { ...at, box: null } };
}

export async function byExample(params, signal) {
  let { examples, at } = placeIn(params);
  const ids = [...new Set([at, ...examples].map((one) => one.media))];
  const known = new Map(await Promise.all(ids.map(async (id) => [id, await get(mediaPath(id), {}, signal)])));
  const media = known.get(at.media);
  const here = () => ({ media: media.media, time_s: view.time() });
  const isHere = (example) => packed({ ...example, box: null }) === packed(here());
  const withBoxes = (boxes) => [...examples.filter((one) => !isHere(one)), ...boxes.map((box) => ({ ...here(), box }))];
  const subject = () => ({ examples: examples.length ? examples : [at] });
  const move = (place, list, options) =>
    go(
      changed({ at: packed({ ...place, box: null }), e: list.map(packed), name: save.name(), top: null, open: null }),
      options,
    );
  const toggle = (node) => (node.ariaPressed = String(node.ariaPressed !== "true"));

  const enlarge = button("Enlarge", {
    icon: "enlarge",
    key: "e",
    bare: true,
    kind: "quiet",
    "aria-pressed": "false",
    onclick: () => node.classList.toggle("enlarged", toggle(enlarge) === "true"),
  });
  const view = stage(media, {
    time_s: at.time_s,
    tools: enlarge,
    signal,
    prepare: () => () => editor.show(examples.filter(isHere).map((example) => example.box)),
    onRest: () => isHere(at) || move(here(), examples, { replace: true }),
  });
  const several = button("Several boxes", {
    icon: "plus",
    "aria-pressed": "false",
    title: "Each drag adds a box, as it does with Shift",
    onclick: () => toggle(several),
  });
  const editor = boxEditor(media.size_wh, {
    signal,
    isAdding: () => several.ariaPressed === "true",
    onStart: view.pause,
    onRest: (boxes) => hits.expect({ examples: withBoxes(boxes) }),
    onChange: (boxes, continues) => move(here(), withBoxes(boxes), { replace: continues }),
  });
  view.sheet.append(editor.node);

  function chip(example, place) {
    const remove = () => move(here(), examples.toSpliced(place, 1));
    return h(
      "li",
      h(
        "button.face",
        { "aria-label": `Show box ${place + 1}`, onclick: () => move(example, examples) },
        crop({ ...example, size_wh: known.get(example.media).size_wh }),
      ),
      button(`Remove box ${place + 1}`, { icon: "close", bare: true, onclick: remove }),
    );
  }

  const save = saveRow(subject, params);
  const [hits, hint, chips] = [hitList(signal, save.showObject), h("p.soft"), h("ul.chips")];
  const another = button("Another picture", {
    icon: "picture",
    title: "Add a box from another picture",
    onclick: () => pick().then((other) => move(other, examples)),
  });
  const newBox = button("New box", { icon: "spot", key: "n", onclick: editor.add });
  const panel = h(
    "aside.panel",
    h(
      ".heading",
      h(".titles", h("h1.name", { title: media.path }, baseName(media.path))),
      button("Change", { kind: "quiet", key: "c", onclick: () => pick().then(startFrom) }),
    ),
    view.node,
    h(".story", hint, chips, h(".row.small", newBox, several, another)),
    save.node,
  );
  const node = h(".split", panel, hits.node);

  function update(now) {
    const wanted = placeIn(now);
    if (
      now.has("text") ||
      now.has("object") ||
      wanted.at?.media !== media.media ||
      wanted.examples.some((one) => !known.has(one.media))
    )
      return false;
    ({ examples, at } = wanted);
    if (at.time_s != null && at.time_s !== view.time()) view.seek(at.time_s);
    editor.show(examples.filter(isHere).map((example) => example.box));
    hint.textContent = examples.length
      ? `Searching with ${count(examples.length, "box", "boxes")}. About ten teach a detector well.`
      : "Searching with the whole picture. Drag a box around the object to narrow it down.";
    fill(chips, examples.map(chip));
    save.teach.disabled = another.disabled = !examples.length;
    hits.show(subject(), now);
    return true;
  }

  return { title: "Search", node, update };
}
