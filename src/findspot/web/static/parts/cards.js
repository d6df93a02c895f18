// Thumbnails, and the grids and pages that hold them.

import { pictureUrl } from "../api.js";
import { button, clamp, fill, h, icon, placed } from "../dom.js";
import { baseName, count, when } from "../format.js";
import { choice, failure, skeleton, textFilter } from "./states.js";

const SIDES_PX = [112, 224, 320, 448, 640];
const SMALL_SHARE = 0.2;
const LONGEST_WAIT_MS = 300;

/** A part of the picture with this shape (width over height), `room` times the size of the region's box. */
function around({ box: [x1, y1, x2, y2], size_wh: [width, height] }, room, shape) {
  const wanted = Math.max(x2 - x1, (y2 - y1) * shape, 16) * room;
  const [across, down] = [Math.min(wanted, width), Math.min(wanted / shape, height)];
  const left = clamp((x1 + x2 - across) / 2, 0, width - across);
  const top = clamp((y1 + y2 - down) / 2, 0, height - down);
  return [left, top, left + across, top + down].map(Math.round);
}

// The browser's own lazy loading reaches screens ahead, and knows no size. This asks for just what is needed.
const loaders = new WeakMap();
const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, boundingClientRect } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      loaders.get(target)(boundingClientRect);
    }
  },
  { rootMargin: "200px", scrollMargin: "200px" },
);

function lazyImage(region, options) {
  const onerror = () =>
    image.closest(".frame").replaceChildren(h(".absent", icon("picture"), h("span", "Out of reach")));
  const image = h("img", { alt: "", draggable: "false", onerror });
  const [x1, y1, x2, y2] = options.box ?? [0, 0, ...region.size_wh];
  loaders.set(image, ({ width, height }) => {
    const needed = Math.max(width / (x2 - x1), height / (y2 - y1)) * Math.max(x2 - x1, y2 - y1) * devicePixelRatio;
    const side = SIDES_PX.find((px) => px >= needed) ?? SIDES_PX.at(-1);
    // An indexed frame is known by its item; only a moment that someone chose needs its time.
    image.src = pictureUrl(region.media, side, { time_s: region.item_id ? null : region.time_s, ...options });
  });
  observer.observe(image);
  return image;
}

/** Settles when the thumbnails in `node` that are in the window have arrived, or have had their time. */
export function thumbnailsShown(node) {
  const awaited = [...node.querySelectorAll("img:not([src])")]
    .filter((image) => image.getBoundingClientRect().top < innerHeight)
    .map((image) => new Promise((arrive) => (image.onload = arrive)));
  return Promise.race([Promise.all(awaited), new Promise((wake) => setTimeout(wake, LONGEST_WAIT_MS))]);
}

/** The object alone, filling a square. */
export function crop(region) {
  return h(".frame.filled", lazyImage(region, { box: region.box && around(region, 1.1, 1) }));
}

/** The picture with its box. A small object is shown closer. */
export function thumbnail(region, saliency) {
  const {
    box,
    size_wh: [width, height],
  } = region;
  if (!box) return h(".frame.filled", lazyImage(region, { saliency }));
  const isSmall = box[2] - box[0] < SMALL_SHARE * width && box[3] - box[1] < SMALL_SHARE * height;
  const part = isSmall ? around(region, 3.5, 4 / 3) : [0, 0, width, height];
  return h(
    ".frame",
    h(
      ".fitted",
      { style: { "--shape": (part[2] - part[0]) / (part[3] - part[1]) } },
      lazyImage(region, { box: isSmall ? part : null, saliency }),
      h(".box", { style: placed(box, part) }),
    ),
  );
}

/** An object's three most typical members, or else the example that it was saved with. */
export function mosaic(object) {
  if (object.members.length) return h(".mosaic", object.members.slice(0, 3).map(crop));
  const absent = h(".absent", icon(object.text ? "search" : "picture"));
  const onerror = ({ target }) => target.replaceWith(absent);
  const cover = object.saved ? h("img", { src: `/api/objects/${object.id}/cover`, alt: "", onerror }) : absent;
  return h(".mosaic", h(".frame.filled", cover));
}

export function card(region, link, { saliency, badge, extras } = {}) {
  const time = when(region);
  const label = [region.path, time].filter(Boolean).join(", ");
  return h(
    ".card",
    h(
      `${link.href ? "a" : "button"}.face`,
      { ...link, title: label, "aria-label": label },
      thumbnail(region, saliency),
      badge,
      time && h("span.badge.time", icon("play"), time),
    ),
    h(".caption", h("span.name", baseName(region.path)), extras),
  );
}

/** The box to tick on a card. `onChange(isTicked)`. */
export function tickBox(checked, onChange) {
  const attributes = { type: "checkbox", "aria-label": "Select", "data-key": "x", tabindex: -1, checked };
  return h("input.select", { ...attributes, onchange: ({ target }) => onChange(target.checked) });
}

/** Cards that are one stop for Tab, with the arrow keys moving among them. */
export function grid(cards, kind = "plain") {
  const faces = cards.map((one) => one.querySelector(".face"));
  const stopAt = (face) => faces.forEach((other) => (other.tabIndex = other === face ? 0 : -1));
  stopAt(faces[0]);
  function onkeydown(event) {
    const columns = getComputedStyle(node).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    faces[cards.indexOf(event.target.closest(".card")) + step]?.focus();
  }
  const onfocusin = (event) => stopAt(event.target.closest(".card").querySelector(".face"));
  const node = h(`.grid.${kind}`, { onkeydown, onfocusin }, cards);
  return node;
}

/** `pages` is null where only `more` is known. */
export function pager({ page, pages = null, more = page < pages }, onPage) {
  if (page === 1 && !more) return null;
  const onchange = ({ target }) => onPage(clamp(Math.floor(target.value) || 1, 1, pages ?? 1e6));
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    button("Previous page", {
      icon: "back",
      key: "[",
      bare: true,
      disabled: page === 1,
      onclick: () => onPage(page - 1),
    }),
    h("input", { type: "number", min: 1, max: pages, value: page, "aria-label": "Page", onchange }),
    pages && h("span.soft", `of ${count(pages, "page")}`),
    button("Next page", { icon: "next", key: "]", bare: true, disabled: !more, onclick: () => onPage(page + 1) }),
  );
}

/** A list with a filter and a pager. `load(place)` shows the {node, more, pages} that `pageAt(place)` promises. */
export function pagedList(label, pageAt, onMove, signal) {
  const filter = textFilter(label, (containing) => onMove({ page: 1, containing }), signal);
  const node = h("div", skeleton());
  let latest;

  async function load(place) {
    const { page, containing } = (latest = place);
    filter.show(containing);
    const shown = await pageAt(place).catch((error) => ({ node: failure(error, () => load(place)), more: false }));
    const onPage = (number) => onMove({ page: number, containing });
    if (latest === place) fill(node, shown.node, pager({ ...shown, page }, onPage));
  }
  return { node, filter: filter.node, load };
}

export function saliencyChoice(value, onChoose) {
  const { node } = choice(
    "Saliency",
    [
      [null, "Off"],
      ["object", "Object"],
      ["feature", "Feature"],
    ],
    value,
    onChoose,
    "s",
  );
  node.title = "Object: what recurs in the collection. Feature: what stands out in the picture. (S)";
  return node;
}
