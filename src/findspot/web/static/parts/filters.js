// Narrowing by folder, date, place and kind. The filters live in the address, beside the search.

import { button, fill, h, icon } from "../dom.js";
import { changed, go, route } from "../router.js";
import { dialog } from "./states.js";

const WORDS = {
  folder: (folder) => `In ${folder}`,
  since: (date) => `From ${date}`,
  until: (date) => `Until ${date}`,
  near: (place) => `Within ${place.split(",")[2]} m of ${place.split(",").slice(0, 2).join(", ")}`,
  kind: (kind) => `Only ${kind}s`,
};
const NUMBER = String.raw`\s*-?\d+(\.\d+)?\s*`;

/** The filters that are set, by name. */
export const filtersIn = (params) =>
  Object.fromEntries(Object.keys(WORDS).flatMap((name) => (params.get(name) ? [[name, params.get(name)]] : [])));

/** The filters as the API takes them. */
export function whereIn(params) {
  const { folder, near, ...rest } = filtersIn(params);
  return { ...rest, ...(folder && { folders: [folder] }), ...(near && { near: near.split(",").map(Number) }) };
}

const narrowed = (values) => changed({ ...values, page: null, top: null, open: null });

function editFilters() {
  const now = filtersIn(route().params);
  const field = (label, control) => h("label.labelled", h("span.soft", label), control);
  const input = (name, attributes) => h("input", { name, value: now[name], ...attributes });
  const option = ([value, text]) => h("option", { value, selected: value === (now.kind ?? "") }, text);
  const kinds = { "": "Photos and videos", photo: "Photos", video: "Videos" };

  function onsubmit(event) {
    event.preventDefault();
    box.close();
    go(narrowed(Object.fromEntries(new FormData(form))));
  }

  const form = h(
    "form",
    { onsubmit },
    field("Folder", input("folder", { placeholder: "2024/march", autofocus: true })),
    field("Kind", h("select", { name: "kind" }, Object.entries(kinds).map(option))),
    field("Taken from", input("since", { type: "date" })),
    field("Until", input("until", { type: "date" })),
    field(
      "Near: longitude, latitude, metres",
      input("near", { placeholder: "10.2, 50.1, 500", pattern: [NUMBER, NUMBER, NUMBER].join(",") }),
    ),
    h("p.soft", "A date or a place leaves out the files that do not record one."),
    h(".row", button("Apply", { kind: "primary", type: "submit" })),
  );
  const box = dialog("filters", "Filters", form);
}

/** The button that edits the filters, and `show(params)`, which lists those that are set in `chips`. */
export function filterControls() {
  const chips = h(".row.filter-chips");
  const chip = ([name, value]) =>
    h(
      "button",
      { onclick: () => go(narrowed({ [name]: null })), title: "Remove this filter" },
      WORDS[name](value),
      icon("close"),
    );
  return {
    button: button("Filters", { icon: "filter", kind: "quiet", onclick: editFilters }),
    chips,
    show: (params) => fill(chips, Object.entries(filtersIn(params)).map(chip)),
  };
}
