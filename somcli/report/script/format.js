// Numbers as text.

const formats = new Map();

function formatted(value, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) {
    // Four digits take no comma, as they may be a year; and nothing rounds to "-0".
    const plain = { useGrouping: "min2", signDisplay: "negative" };
    formats.set(key, new Intl.NumberFormat("en", { ...plain, ...options }));
  }
  return Number.isFinite(value) ? formats.get(key).format(value) : "n/a";
}

const magnitude = (value) => Math.floor(Math.log10(Math.abs(value)));

/** Return the decimals for three digits of `value`, or to tell it from others `spread` away. */
export function placesFor(value, spread) {
  const least = 1 - magnitude(spread || value || 1);
  return Math.max(0, least, Math.min(2 - magnitude(value || 1), least + 2));
}

export function number(value, spread) {
  const places = placesFor(value, spread);
  if (places > 8 && Math.abs(value) < 1e-4) return formatted(value, { notation: "scientific" });
  return formatted(value, { maximumFractionDigits: Math.min(places, 20) });
}

/** Write a number as `number` does, or as 29.6M where that loses nothing that matters. */
export function short(value, spread) {
  const large = Math.abs(value) >= 1e5 && spread >= Math.abs(value) / 100;
  if (!large) return number(value, spread);
  return formatted(value, { notation: "compact", maximumSignificantDigits: 3 });
}

export const exact = (value) => formatted(value, { maximumSignificantDigits: 15 });
export const whole = (value) => formatted(Math.round(value), { useGrouping: true });
export const count = (n, noun) => `${whole(n)} ${noun}${Math.round(n) === 1 ? "" : "s"}`;

/** Write a share as somcli/number_text.py does: only none is 0 %, and only all is 100 %. */
export function percent(share) {
  const nearEnd = Math.min(share, 1 - share);
  if (nearEnd > 1e-6 && nearEnd < 0.01) {
    return `${Math.min(Math.max(100 * share, 0.1), 99.9).toFixed(1)} %`;
  }
  return Number.isFinite(share) ? `${whole(100 * share)} %` : "n/a";
}

/** Return a few letters that tell this list from others: its 32-bit FNV-1a hash. */
export function fingerprint(list) {
  let hash = 0x811c9dc5;
  for (const letter of list.join()) hash = Math.imul(hash ^ letter.codePointAt(0), 0x01000193);
  return (hash >>> 0).toString(36);
}
