// Starts the page, and swaps views as the address changes.
//
// A view is an async function of {id, params, signal} that gives {title, node}, and optionally
// update(params), which returns true if it handled a change of address itself; take(media), for uploads; and
// whenStale, which is "reload" or "ignore" if a change to the index needs no notice. One that gives `edits`,
// the server's count of them, also goes stale when an object is changed elsewhere.

import { server } from "./api.js";
import { button, fill } from "./dom.js";
import { emptyIndex, reportUnreadable } from "./parts/indexing.js";
import { listenForKeys, showKeys } from "./parts/keyboard.js";
import { lessonPill } from "./parts/lesson.js";
import { showNotices } from "./parts/notices.js";
import { signIn } from "./parts/sign-in.js";
import { empty, failure, ignoreStrayClicks, skeleton, toast } from "./parts/states.js";
import { chooseFile, listenForFiles } from "./parts/uploads.js";
import { go, href, packed, route, start } from "./router.js";
import { onStatus, refreshStatus } from "./status.js";
import collection from "./views/collection.js";
import detector from "./views/detector.js";
import detectors from "./views/detectors.js";
import live from "./views/live.js";
import object from "./views/object.js";
import objects from "./views/objects.js";
import search from "./views/search.js";
import timelines from "./views/timelines.js";

const LISTS = { objects, collection, search, timelines, detectors, live };
const VIEWS = new Map(Object.entries({ ...LISTS, "objects/": object, "detectors/": detector }));
const NEED_PICTURES = ["objects", "collection", "search", "timelines"];
const SKELETON_AFTER_MS = 200;
const main = document.querySelector("main");
let current = {};

function missing() {
  const node = empty("warning", "There is no such page", null, button("Go to the objects", { href: "#/objects" }));
  return { title: "Not found", node };
}

function viewAt({ name, id }) {
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    link.hidden = link.hash === "#/live" && !server.stream;
  }
  if (!server.items && NEED_PICTURES.includes(name)) return emptyIndex;
  return VIEWS.get(id ? `${name}/` : name) ?? missing;
}

async function show() {
  const { path, id, params } = route();
  if (current.path === path && current.view?.update?.(params)) return;
  current.ending?.abort();
  const mine = (current = { path, ending: new AbortController() });
  const { signal } = mine.ending;
  const waiting = setTimeout(() => signal.aborted || fill(main, skeleton()), SKELETON_AFTER_MS);
  try {
    if (!server.run || server.error) await refreshStatus();
    if (server.error) throw server.error;
    mine.revision = server.revision;
    mine.view = await viewAt(route())({ id, params, signal });
  } catch (error) {
    const node = error.status === 401 ? signIn(show) : failure(error, show);
    mine.view = { title: error.status === 401 ? "Sign in" : "Problem", node, error };
  }
  clearTimeout(waiting);
  if (signal.aborted) return;
  document.title = `${mine.view.title} · findspot`;
  fill(main, mine.view.node);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, history.state?.scroll ?? 0);
  mine.view.update?.(params);
  showNotices(null);
}

/** Builds the view on show again, at the same place. */
function reload() {
  go(location.hash, { replace: true, quiet: true });
  for (const box of document.querySelectorAll("dialog[open]:not(.viewer)")) box.close();
  current.path = null;
  show();
}

function followServer(before) {
  const { view, revision } = current;
  if (!view) return;
  const hasChanged = revision !== server.revision || (view.edits ?? server.edits) !== server.edits;
  const isStale = hasChanged && !view.error && view.whenStale !== "ignore";
  const isInUse = document.querySelector("dialog[open], main input:focus, [aria-invalid]");
  const isLockedOut = server.error?.status === 401 && view.error?.status !== 401;
  const hasRecovered = view.error && before.error && !server.error;
  if (isLockedOut || hasRecovered || (isStale && view.whenStale === "reload" && !isInUse)) reload();
  else showNotices(isStale ? reload : null);
}

function take(media) {
  if (current.view?.take) current.view.take(media);
  else go(href("/search", { at: packed(media) }));
}

fill(
  document.querySelector("#tools"),
  lessonPill(),
  button("Open a file", { icon: "upload", key: "o", onclick: () => chooseFile().then(take) }),
  button("Keyboard shortcuts", { icon: "keys", key: "?", bare: true, kind: "quiet", onclick: showKeys }),
);
// An action that fails need only throw.
addEventListener("unhandledrejection", (event) => {
  if (event.reason.name === "AbortError") event.preventDefault();
  else toast(event.reason.message, "bad");
});
onStatus(followServer);
onStatus(reportUnreadable);
ignoreStrayClicks();
listenForKeys();
listenForFiles(take);
start(show);
