// A detector's heatmap and boxes over a picture. The threshold is applied here, so the slider is instant.

import { h, placed, setStyle } from "../dom.js";

const RAMP = [
  [190, 40, 130],
  [250, 110, 30],
  [255, 240, 110],
];
const BELOW = [80, 60, 220];
const BOX_COLOUR = "#00e5ff";
const MOST_LABELS = 60;
const MOST_BOX_PX = 3000;

/** RGBA for each of 256 levels: a faint cool tint below the threshold, and warm from it up. */
function palette(threshold) {
  const colours = new Uint8ClampedArray(256 * 4);
  for (let level = 0; level < 256; level++) {
    const score = level / 255;
    const along = Math.min(Math.max((score - threshold) / (1.001 - threshold), 0), 0.999) * (RAMP.length - 1);
    const [from, to] = RAMP.slice(Math.floor(along));
    const warm = [...from.map((value, channel) => value + (to[channel] - value) * (along % 1)), 170 + 20 * along];
    colours.set(score >= threshold ? warm : [...BELOW, Math.min(300 * score, 110)], level * 4);
  }
  return new Uint32Array(colours.buffer);
}

/** Adds the heatmap's grey levels to an answer of /spot. */
export async function decoded(spots) {
  const image = new Image();
  image.src = spots.heatmap.png;
  await image.decode();
  const pen = new OffscreenCanvas(image.width, image.height).getContext("2d", { willReadFrequently: true });
  pen.drawImage(image, 0, 0);
  return { ...spots, levels: pen.getImageData(0, 0, image.width, image.height) };
}

export function heatLayer() {
  const [heat, boxes] = [h("canvas.heat"), h("canvas.boxes")];
  const node = h(".overlay", heat, boxes);
  let latest;

  function paintHeat({ levels, heatmap: { stride_px, offset_px }, size_wh }, threshold) {
    const [colours, tinted] = [palette(threshold), new ImageData(levels.width, levels.height)];
    const cells = new Uint32Array(tinted.data.buffer);
    for (let cell = 0; cell < cells.length; cell++) cells[cell] = colours[levels.data[cell * 4]];
    Object.assign(heat, { width: levels.width, height: levels.height }).getContext("2d").putImageData(tinted, 0, 0);
    const corner = offset_px - stride_px / 2;
    const extent = [corner, corner, corner + levels.width * stride_px, corner + levels.height * stride_px];
    setStyle(heat, placed(extent, [0, 0, ...size_wh]));
  }

  function paintBoxes(objects, [width, height]) {
    const across = Math.round(Math.min(node.clientWidth * devicePixelRatio, MOST_BOX_PX));
    const [scale, unit] = [across / width, across / node.clientWidth];
    const pen = Object.assign(boxes, { width: across, height: Math.round(height * scale) }).getContext("2d");
    Object.assign(pen, {
      lineWidth: 1.5 * unit,
      strokeStyle: BOX_COLOUR,
      font: `600 ${11 * unit}px system-ui, sans-serif`,
    });
    for (const { box, score } of objects) {
      const [x1, y1, x2, y2] = box.map((edge) => edge * scale);
      pen.strokeRect(x1, y1, x2 - x1, y2 - y1);
      const [text, tall] = [score.toFixed(2), 15 * unit];
      const wide = pen.measureText(text).width + 6 * unit;
      if (objects.length > MOST_LABELS || x2 - x1 < wide) continue;
      const top = Math.max(y1 - tall, 0);
      pen.fillStyle = BOX_COLOUR;
      pen.fillRect(x1, top, wide, tall);
      pen.fillStyle = "#000";
      pen.fillText(text, x1 + 3 * unit, top + 11.5 * unit);
    }
  }

  /** Paints, and gives the objects from `threshold` up. */
  function paint(spots, threshold) {
    const objects = spots.objects.filter((object) => object.score >= threshold);
    latest = [objects, spots.size_wh];
    paintHeat(spots, threshold);
    paintBoxes(...latest);
    return objects;
  }

  new ResizeObserver(() => latest && node.clientWidth && paintBoxes(...latest)).observe(node);
  return { node, heat, boxes, paint };
}
