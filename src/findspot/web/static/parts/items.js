// The collection, a page at a time: as a view's body, and as a dialog to pick from.

import { get, server } from "../api.js";
import { button, h } from "../dom.js";
import { card, grid, pagedList } from "./cards.js";
import { dialog, empty } from "./states.js";
import { chooseFile } from "./uploads.js";

const PAGE = 120;

/** `linkTo(item)` gives a card's attributes. `onMove({page, containing})` should lead to a call of `load`. */
export function itemGrid(linkTo, onMove, signal) {
  async function pageAt({ page, containing, saliency, where = {} }) {
    const values = { offset: (page - 1) * PAGE, limit: PAGE, containing, ...where };
    const { items, more } = await get("/items", values, signal);
    const isNarrowed = containing || Object.keys(where).length > 0;
    const cards = items.map((item) => card(item, linkTo(item), { saliency }));
    const node = cards.length ? grid(cards, "dense") : nothing(containing, isNarrowed, page);
    return { node, more, pages: isNarrowed ? null : Math.ceil(server.items / PAGE) };
  }
  return pagedList("Filter by file name", pageAt, onMove, signal);
}

function nothing(containing, isNarrowed, page) {
  if (page > 1) return empty("picture", "This page is past the end");
  if (containing) return empty("search", "No file name matches", "Try fewer letters.");
  if (isNarrowed) return empty("filter", "Nothing passes the filters");
  return empty("picture", "The index is empty", "Add photos and footage with `findspot index FOLDER`.");
}

/** Gives the item that the person picks, or the file that they open. */
export function pick() {
  return new Promise((resolve) => {
    function done(media) {
      box.close();
      resolve(media);
    }
    const move = (place) => items.load(place).then(() => items.node.scrollTo(0, 0));
    const items = itemGrid((item) => ({ onclick: () => done(item) }), move);
    const open = button("Open a file", { icon: "upload", key: "o", onclick: () => chooseFile().then(done) });
    const box = dialog("picker", "Choose a picture", h(".row.apart", items.filter, open), items.node);
    items.load({ page: 1, containing: "" }).then(() => box.matches(":focus") && box.querySelector(".face")?.focus());
  });
}
