// Which way a text runs. `dir="auto"` goes by the first letter, which may be a brand name's.

const NOT_PROSE = /(```|~~~)[^]*?(\1|$)|`[^`]*`|https?:\/\/\S+|\[[^[\]]{1,40}\]/g;
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;

/** Latin names are common in Arabic and Hebrew, and the reverse is rare, so a third is enough. */
export function directionOf(text, otherwise = "ltr") {
  const words = text.replace(NOT_PROSE, " ").match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  const count = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  if (!words.length || (count && otherwise === "rtl")) return otherwise;
  return 3 * count > words.length ? "rtl" : "ltr";
}
