// The objects, a page at a time: as a view's body, and as a dialog to pick from.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, objectName } from "../format.js";
import { grid, mosaic, pagedList } from "./cards.js";
import { dialog, empty } from "./states.js";

const PAGE = 60;

function objectCard(object, link, extra) {
  const name = h(object.name ? "strong.name" : "span.name", objectName(object));
  const caption = h(".caption", name, h("span.soft", `${object.count.toLocaleString("en")}×`));
  const label = `${objectName(object)}, ${count(object.count, "appearance")}`;
  const face = h(
    `${link.href ? "a" : "button"}.face`,
    { ...link, "aria-label": label, title: label },
    mosaic(object),
    caption,
  );
  return h(".card.object", face, extra);
}

function nothing({ page, containing, kept }) {
  if (page > 1) return empty("spot", "This page is past the end");
  if (containing) return empty("search", "No name matches", "Try fewer letters.");
  if (kept)
    return empty(
      "save",
      "Nothing is saved yet",
      "Save a search, name an object or judge a hit, and it is listed here.",
    );
  return empty(
    "spot",
    "Nothing repeats yet",
    "An object appears here once it recurs in several pictures. You can still search for anything.",
  );
}

/**
 * `linkTo(object)` gives a card's attributes, or null to leave it out, and `extra(object)` a control to lay on it.
 * `onMove(changes)` should lead to `load`.
 */
export function objectGrid(linkTo, onMove, { signal, extra } = {}) {
  async function pageAt({ page, containing, kept }) {
    const values = { offset: (page - 1) * PAGE, limit: PAGE, containing, kept };
    const { objects, more } = await get("/objects", values, signal);
    const cards = objects.filter(linkTo).map((object) => objectCard(object, linkTo(object), extra?.(object)));
    return { node: cards.length ? grid(cards, "roomy") : nothing({ page, containing, kept }), more };
  }
  return pagedList("Filter by name", pageAt, onMove, signal);
}

/** Gives the object that the person picks, which is not `other`. */
export function pickObject(title, other) {
  return new Promise((resolve) => {
    const linkTo = (object) => (object.id === other.id ? null : { onclick: () => (box.close(), resolve(object)) });
    const objects = objectGrid(linkTo, (place) => objects.load(place));
    const box = dialog("picker", title, h(".row", objects.filter), objects.node);
    objects.load({ page: 1, containing: "" });
  });
}
