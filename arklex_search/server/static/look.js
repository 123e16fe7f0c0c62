// The builder's title and colour, and the page's own words in the customer's language.

import { Client } from "./client.js";

export const look = {};

export async function loadLook(languages) {
  Object.assign(look, await new Client().get(`page?languages=${encodeURIComponent(languages.slice(0, 10))}`));
}

export const say = (name, values = {}) =>
  look.words[name].replace(/\{(\w+)\}/g, (whole, key) => values[key] ?? whole);

/** What went wrong with a call, and what to do about it. */
export function explain({ status, type, retryAt }) {
  if (status === 429) return say("limit", { when: when(retryAt || Date.now() + 60_000) });
  if (type === "invalid_identity") return say("signed_out");
  const names = { 0: "offline", 400: "unreadable", 401: "outdated", 403: "outdated", 413: "unreadable" };
  return say(names[status] ?? "unavailable");
}

function when(time) {
  const seconds = Math.max(1, (time - Date.now()) / 1000);
  const [unit, size] = seconds < 90 ? ["second", 1] : seconds < 5400 ? ["minute", 60] : ["hour", 3600];
  const wait = new Intl.RelativeTimeFormat(look.language).format(Math.ceil(seconds / size), unit);
  const clock = new Date(time + 59_999).toLocaleTimeString(look.language, { timeStyle: "short" });
  return size > 1 ? `${wait} (${clock})` : wait;
}

/** Whatever the builder's colour is, text in it and on it stays readable. */
export function dress(element) {
  const brand = look.color.match(/\w\w/g).map((pair) => parseInt(pair, 16));
  function shaded(towards, isReadable) {
    let color = brand;
    while (!isReadable(luminance(color))) color = color.map((part) => part + (towards - part) / 20);
    return `rgb(${color.map(Math.round)})`;
  }
  element.lang = look.language;
  element.style.setProperty("--brand", look.color);
  element.style.setProperty("--on-brand", luminance(brand) > 0.179 ? "#000" : "#fff");
  element.style.setProperty("--accent", `light-dark(${shaded(0, (l) => l < 0.12)}, ${shaded(255, (l) => l > 0.42)})`);
}

function luminance(color) {
  const [red, green, blue] = color.map((part) => (part < 11 ? part / 3294 : ((part / 255 + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}
