// The colour scales, which are those of the figures.

export const INK = "#1c2330";
export const QUIET = "#5b6472";
export const BLANK = "#eceef1";

const RAMPS = {
  viridis: "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725",
  yellowToBlue: "ffffd9 edf8b1 c6e9b4 7ecdbb 40b5c4 1d90c0 225da8 243392 081d58",
  blueToRed: "053061 2a71b2 6bacd1 c2ddec f7f6f6 fbccb4 e48066 ba2832 67001f",
  grey: "ffffff 000000",
};

const channels = (hex) => hex.match(/\w\w/g).map((pair) => parseInt(pair, 16));

export const LEVELS = 255;

/** Each ramp lists its colours as [red, green, blue], from low to high. */
export const ramps = Object.fromEntries(
  Object.entries(RAMPS).map(([name, hexes]) => {
    const stops = hexes.split(" ").map(channels);
    const colors = Array.from({ length: LEVELS }, (_, level) => {
      const place = (level / (LEVELS - 1)) * (stops.length - 1);
      const [from, to] = [stops[Math.floor(place)], stops[Math.ceil(place)]];
      return from.map((channel, i) => Math.round(channel + (to[i] - channel) * (place % 1)));
    });
    return [name, colors];
  }),
);

const css = (rgb) => `#${rgb.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
const cssRamps = Object.fromEntries(
  Object.entries(ramps).map(([name, all]) => [name, all.map(css)]),
);

/** Return a value's colour on a scale { ramp, low, high }. Values past an end take its colour. */
export function colorOn({ ramp, low, high }, value) {
  if (Number.isNaN(value)) return BLANK;
  const share = high > low ? Math.max(0, Math.min(1, (value - low) / (high - low))) : 0.5;
  return cssRamps[ramp][Math.round(share * (LEVELS - 1))];
}

export const stopsOf = (ramp) =>
  Array.from({ length: 17 }, (_, stop) => colorOn({ ramp, low: 0, high: 16 }, stop));

export const paled = (color) => css(channels(color).map((channel) => 255 - ((255 - channel) >> 1)));

/** Return ink or white, whichever reads better on this colour. */
export function inkOn(color) {
  const [red, green, blue] = channels(color);
  return 0.3 * red + 0.59 * green + 0.11 * blue > 135 ? INK : "#ffffff";
}
