// The hits of a search, as pictures, on a map or along a timeline.
//
// Ranked hits are shown first, and the verifier's verdicts join them when they are ready. A person's verdict is
// saved at once, but the order changes only on Refine, so cards never move under the pointer.

import { send } from "../api.js";
import { button, fill, h, icon } from "../dom.js";
import { count } from "../format.js";
import { changed, go, route } from "../router.js";
import { card, grid, thumbnailsShown } from "./cards.js";
import { evidencePanel, verdictBadge } from "./evidence.js";
import { exportButton } from "./exports.js";
import { filterControls, whereIn } from "./filters.js";
import { judging } from "./judging.js";
import { map } from "./map.js";
import { choice, empty, failure, heading, skeleton } from "./states.js";
import { noVideos, spansOf, timeline } from "./timeline.js";
import { opening, viewer } from "./viewer.js";

const PAGE = 24; // About a screenful. Each hit costs the verifier a look at its original.
const MOST = 32 * PAGE;
const LAYOUTS = [
  [null, "Pictures"],
  ["map", "Map"],
  ["timeline", "Timeline"],
];

const identity = ({ item_id, path, box, start_s, end_s }) => JSON.stringify([item_id, path, box, start_s, end_s]);

const likeliestFirst = (a, b) => b.evidence?.probability - a.evidence?.probability || b.score - a.score;

function summary(hits, isCut) {
  const [yes, unsure] = ["yes", "unsure"].map((verdict) => hits.filter((hit) => hit.verdict === verdict).length);
  const sure = yes ? count(yes, "sure hit") : "No sure hit";
  return `${isCut && yes === hits.length ? "At least " : ""}${sure}${unsure ? ` · ${unsure} unsure` : ""}`;
}

/** `onObject(object)` is told which object the search is saved as, or null. */
export function hitList(signal, onObject = () => {}) {
  let [search, top, layout, asking, answer, screenTime, savedAs, isJudged, ahead] = [];
  const [note, body, filters] = [h("p.soft", { role: "status" }), h("div", skeleton()), filterControls()];
  const doubt = h("p.no-sure-hit", { hidden: true }, icon("warning"), "No sure hit. These are only the closest.");
  const refine = button("Refine", { icon: "refine", key: "f", disabled: true, onclick: () => run() });
  const layouts = choice("Show", LAYOUTS, null, (view) => go(changed({ view, open: null }), { replace: true }), "v");
  const tools = h(
    ".row",
    layouts.node,
    filters.button,
    exportButton(() => search),
    refine,
  );
  const node = h("section.hits", h(".heading", h(".titles", h("h2", "Hits"), note), tools), filters.chips, doubt, body);
  const verdicts = judging(queryToJudge, () => setRefinable(true));
  const closeUp = viewer(signal, {
    actions: (region) => verdicts.buttons(region, false),
    details: (region) => evidencePanel(region, (layout === "timeline" ? screenTime : answer).crops, answer.problem),
  });
  const regions = () => (layout === "timeline" ? screenTime?.spans : answer?.hits) ?? [];
  const linkTo = (region) => opening(region, regions());

  /** The first verdict saves the search, with its examples, even if the server has restarted since it ran. */
  async function queryToJudge() {
    isJudged = true;
    setRefinable(true); // A key pressed before the verdict is stored must not be lost.
    const { where, ...subject } = search;
    savedAs ??= send("POST", "/objects", subject).then(
      (object) => (onObject(object), object.query),
      (error) => ((savedAs = null), Promise.reject(error)),
    );
    return savedAs;
  }

  function setRefinable(isRefinable) {
    refine.disabled = !isRefinable;
    refine.classList.toggle("primary", isRefinable);
    if (isRefinable && layout !== "timeline") screenTime = null;
  }

  function hitCard(hit) {
    const badge = h("span.badge.rank", { title: `Score ${hit.score.toFixed(3)}` }, String(hit.rank));
    return card(hit, linkTo(hit), { badge, extras: verdicts.buttons(hit, true) });
  }

  function showMore() {
    const onclick = () => go(changed({ top: 2 * top }), { replace: true });
    return answer.hits.length === top && top < MOST && h(".pager", button("Show more", { key: "]", onclick }));
  }

  function pictures() {
    const nothing = empty(
      "search",
      "No hits",
      "Nothing is left to compare with: the filters or your verdicts rule it all out.",
    );
    return [
      answer.hits.length ? grid(answer.hits.map(hitCard)) : nothing,
      showMore(),
      verdicts.rejectedList(answer.rejected, "hit"),
    ];
  }

  async function showTimeline() {
    const mine = answer;
    if (!screenTime) {
      fill(body, h("p.soft", "Checking every sampled frame…"));
      const reply = await verdicts
        .saved()
        .then(() => send("POST", "/timeline", search, asking.signal))
        .catch((error) => error);
      if (mine !== answer || layout !== "timeline") return;
      if (reply instanceof Error) return void fill(body, failure(reply, render));
      screenTime = { ...reply, spans: spansOf(reply.videos) };
      verdicts.add(screenTime.spans);
    }
    const { videos, spans } = screenTime;
    const unsure = spans.filter((hit) => hit.verdict === "unsure").sort(likeliestFirst);
    const cards = unsure.map((hit) => card(hit, linkTo(hit), { extras: verdicts.buttons(hit, true) }));
    const advice = "Likeliest first. They do not count until you accept them and press Refine.";
    const review = () => h(".review", heading(h("h2", count(cards.length, "unsure span")), advice), grid(cards));
    fill(body, videos.length ? timeline(videos, linkTo) : noVideos(), cards.length > 0 && review());
    closeUp.sync(regions(), route().params);
  }

  function render() {
    if (!answer) return;
    const focused = [...body.querySelectorAll(".face")].indexOf(document.activeElement);
    if (layout === "timeline") showTimeline();
    else fill(body, layout === "map" ? [map(answer.hits, linkTo), showMore()] : pictures());
    body.querySelectorAll(".face")[focused]?.focus({ preventScroll: true });
    showVerdicts();
    closeUp.sync(regions(), route().params);
  }

  function showVerdicts() {
    const { hits, crops, problem } = answer;
    note.textContent = crops ? summary(hits, hits.length === top) : (problem ?? "Checking the hits…");
    doubt.hidden = !crops || !hits.length || hits.some((hit) => hit.verdict === "yes");
    body.querySelectorAll(":scope > .grid > .card").forEach((one, place) => {
      const { verdict } = hits[place];
      if (!verdict) return;
      one.dataset.verdict = verdict;
      one.querySelector(".face").append(verdictBadge(verdict));
    });
  }

  /** Adds the verdicts to the hits on show, unless the verifier has changed the list and nobody has used it yet. */
  function takeVerdicts(checked) {
    const isSame = String(checked.hits.map(identity)) === String(answer.hits.map(identity));
    const isInUse = isJudged || document.querySelector(".viewer");
    if (isSame || isInUse) {
      const byIdentity = new Map(checked.hits.map((hit) => [identity(hit), hit]));
      for (const hit of answer.hits) Object.assign(hit, byIdentity.get(identity(hit)), { rank: hit.rank });
      if (!isSame) setRefinable(true);
    } else answer.hits = checked.hits;
    answer.crops = checked.crops;
    if (layout === "map" || (!layout && answer.hits === checked.hits)) render();
    else showVerdicts();
  }

  async function run() {
    asking?.abort();
    asking = new AbortController();
    const mine = AbortSignal.any([signal, asking.signal]);
    const ask = (options) => send("POST", "/search", { ...search, top, ...options }, mine);
    const hadFocus = node.contains(document.activeElement);
    node.ariaBusy = "true";
    await Promise.all([verdicts.saved(), ahead]);
    try {
      answer = await ask({ verify: false });
    } catch (error) {
      if (mine.aborted) return;
      [answer, note.textContent, doubt.hidden, node.ariaBusy] = [null, "", true, null];
      return void fill(body, failure(error, run));
    }
    [screenTime, isJudged, node.ariaBusy] = [null, false, null];
    verdicts.reset(answer.hits, answer.rejected);
    setRefinable(false);
    onObject(answer.object);
    render();
    if (hadFocus) body.querySelector(".face")?.focus({ preventScroll: true });
    await thumbnailsShown(body); // The verifier takes every core.
    try {
      takeVerdicts(await ask({ crops: true }));
    } catch (error) {
      if (mine.aborted) return;
      answer.problem = `The hits could not be checked. ${error.message}`;
      showVerdicts();
      setRefinable(true);
    }
    closeUp.refresh();
  }

  /** Searches for `subject`, which is {examples}, {text} or {object_id}, unless its hits are on show already. */
  function show(subject, params) {
    const wanted = [{ ...subject, where: whereIn(params) }, Math.min(Number(params.get("top")) || PAGE, MOST)];
    const isRelaid = layout !== params.get("view");
    layouts.show((layout = params.get("view")));
    filters.show(params);
    if (JSON.stringify(wanted) !== JSON.stringify([search, top])) {
      [search, top, savedAs] = [...wanted, null];
      run();
    } else if (isRelaid) render();
    else closeUp.sync(regions(), params);
  }

  /** Has the server rank a likely next `subject`, which it remembers. One at a time, so they never pile up. */
  function expect(subject) {
    ahead ??= send("POST", "/search", { ...search, ...subject, top: PAGE, verify: false }, signal)
      .catch(() => {}) // The search itself will report it.
      .finally(() => (ahead = null));
  }

  return { node, show, expect };
}
