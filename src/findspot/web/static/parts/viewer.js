// One hit or member up close. It opens when the address holds `open`, so Back closes it.

import { get, mediaPath } from "../api.js";
import { button, fill, h, placed } from "../dom.js";
import { changed, go, href, packed } from "../router.js";
import { baseName, count, when } from "../format.js";
import { boxEditor } from "./boxes.js";
import { stage } from "./stage.js";

export const nameOf = (region, regions) =>
  `${region.media}.${regions.filter((one) => one.media === region.media).indexOf(region)}`;

function facts(region) {
  const { root, path, captured, lon_lat, copies } = region;
  const place = lon_lat?.map((degrees) => degrees.toFixed(5)).join(", ");
  const twins = copies?.length > 0 && count(copies.length, "identical copy", "identical copies");
  return [when(region), captured?.slice(0, 19).replace("T", " "), place, twins, `${root}/${path}`]
    .filter(Boolean)
    .join(" · ");
}

/** The link that opens one of `regions`. Those that share an id are told apart by order. */
export function opening(region, regions) {
  const address = () => changed({ open: nameOf(region, regions) });
  return { href: address(), onclick: ({ currentTarget }) => currentTarget.setAttribute("href", address()) };
}

/**
 * `sync(regions, params)` opens, moves or closes the viewer. `actions(region)` adds buttons, and `details(region)`
 * a panel, which `refresh()` fills again. With `onCorrect(region, box)`, a region's box can be redrawn.
 */
export function viewer(signal, { actions, details, onCorrect } = {}) {
  let [node, ending, shown] = [];
  const panel = h("aside.details");
  const refresh = () => (fill(panel, shown && details?.(shown)).hidden = !panel.firstChild);

  function leave() {
    if (history.state?.from === changed({ open: null })) history.back();
    else go(changed({ open: null }), { replace: true });
  }

  function close() {
    ending?.abort();
    node?.close();
    node?.remove();
    node = shown = null;
  }

  async function picture(region, correct, signal) {
    const media = await get(mediaPath(region.media), {}, signal);
    const layer = h(".overlay", h(".box", { style: placed(region.box, [0, 0, ...media.size_wh]) }));
    const prepare = (time) => () => (layer.hidden = time !== region.time_s);
    const view = stage(media, { time_s: region.time_s, native: true, signal, prepare });
    view.sheet.append(layer);
    correct?.addEventListener("click", () => {
      const onChange = ([box]) => box && onCorrect(region, box);
      const editor = boxEditor(media.size_wh, { isSingle: true, onStart: view.pause, onChange, signal });
      if (region.time_s != null) view.seek(region.time_s);
      editor.show([region.box]);
      fill(layer, editor.node).querySelector(".box").focus();
      correct.disabled = true;
    });
    return view.node;
  }

  // The buttons change at once, without waiting for the picture, so that a key always acts on the region named.
  async function open(region, regions) {
    ending?.abort();
    const mine = (ending = new AbortController()).signal;
    shown = region;
    const waiting = h(".stage", { "aria-busy": "true" });
    const correct = onCorrect && button("Correct the box", { icon: "spot" });
    const place = regions.indexOf(region);
    const move = (label, symbol, key, to) =>
      button(label, {
        icon: symbol,
        bare: true,
        title: label,
        "data-key": key,
        disabled: !to,
        onclick: () => go(opening(to, regions).href, { replace: true }),
      });
    if (!node) {
      const oncancel = (event) => (event.preventDefault(), leave());
      node = h("dialog.viewer", {
        "aria-label": "Picture",
        tabindex: -1,
        oncancel,
        onmousedown: ({ target }) => target === node && leave(),
      });
      document.body.append(node);
    }
    fill(
      node,
      h(
        "header",
        h(".titles", h("h2.name", baseName(region.path)), h("p.soft.name", facts(region))),
        button("Close", { icon: "close", bare: true, kind: "quiet", onclick: leave }),
      ),
      h(".body", waiting, panel),
      h(
        "footer",
        h(
          ".row",
          move("Previous", "back", "arrowleft", regions[place - 1]),
          h("span.soft", `${place + 1} of ${regions.length}`),
          move("Next", "next", "arrowright", regions[place + 1]),
        ),
        h(
          ".row",
          actions?.(region),
          correct,
          button("Search from this", {
            icon: "search",
            href: href("/search", { e: packed(region) }),
          }),
        ),
      ),
    );
    refresh();
    if (!node.open) node.showModal();
    node.focus();
    const explain = (error) => h(".stage", h(".problem", h("p", error.message)));
    waiting.replaceWith(await picture(region, correct, mine).catch(explain));
  }

  function sync(regions, params) {
    const wanted = params.get("open");
    const region =
      wanted && regions.find((one) => wanted.startsWith(`${one.media}.`) && nameOf(one, regions) === wanted);
    if (!region) close();
    else if (region !== shown) open(region, regions);
  }

  signal.addEventListener("abort", close);
  return { sync, refresh };
}
