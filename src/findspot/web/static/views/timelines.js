// The screen time of many objects. In the address, each `pick` is an object; with none, all or the `kept` ones.

import { get, send, server } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { count, objectName } from "../format.js";
import { mosaic, pager } from "../parts/cards.js";
import { exportButton } from "../parts/exports.js";
import { filterControls, filtersIn, whereIn } from "../parts/filters.js";
import { empty, heading } from "../parts/states.js";
import { noVideos, spansOf, timeline } from "../parts/timeline.js";
import { nameOf } from "../parts/viewer.js";
import { changed, go, href, pageOf } from "../router.js";
import { refreshStatus } from "../status.js";

const PAGE = 24;

export default async function timelines({ params, signal }) {
  const [picked, kept, page, where] = [params.getAll("pick"), params.get("kept"), pageOf(params), whereIn(params)];
  const one = (id) => get(`/objects/${encodeURIComponent(id)}`, { limit: 1 }, signal);
  await refreshStatus();
  const { objects, more } = picked.length
    ? { objects: await Promise.all(picked.map(one)), more: false }
    : await get("/objects", { offset: (page - 1) * PAGE, limit: PAGE, kept }, signal);
  const address = ({ id }, open) => href("/search", { object: id, view: "timeline", ...filtersIn(params), open });
  const places = objects.map(() => h("div", h("p.soft", "Waiting…")));

  function section(object, place) {
    const cover = h(".cover", mosaic({ ...object, members: object.members.slice(0, 1) }));
    const title = h("h2.name", h("a.link", { href: address(object) }, objectName(object)));
    return h("section", cover, h(".story", title, places[place]));
  }

  function measured(object, videos) {
    const [seen, spans] = [videos.filter((video) => video.hits.length), spansOf(videos)];
    const unseen = videos.length - seen.length;
    return [
      timeline(seen, (hit) => ({ href: address(object, nameOf(hit, spans)) })),
      unseen > 0 && h("p.soft", `Not found in ${unseen} of ${count(videos.length, "video")}`),
    ];
  }

  // One at a time, so that each is shown as soon as it is known, and leaving the view ends the work.
  async function measure() {
    for (const [place, object] of objects.entries()) {
      fill(places[place], h("p.soft", "Checking every sampled frame…"));
      const reply = await send("POST", "/timeline", { object_id: object.id, where }, signal).catch((error) => error);
      if (signal.aborted) return;
      if (reply.videos?.length === 0) return void fill(list, noVideos());
      fill(places[place], reply.videos ? measured(object, reply.videos) : h("p.bad", reply.message));
    }
  }

  const filters = filterControls();
  filters.show(params);
  const list = h(".timelines", objects.length ? objects.map(section) : empty("spot", "No objects", "Save a search."));
  const subject = { objects: picked.length ? picked.map(Number) : kept ? "kept" : "all", where };
  const note = "Only sure spans count. Open an object to review its hatched, unsure ones.";
  const node = h(
    "div",
    h("a.crumb", { href: href("/objects", { kept, pick: picked }) }, icon("back"), "Objects"),
    heading(
      "Screen time",
      note,
      filters.button,
      exportButton(() => subject),
    ),
    filters.chips,
    list,
    pager({ page, more }, (number) => go(changed({ page: number }))),
  );
  measure();
  return { title: "Screen time", node, edits: server.edits };
}
