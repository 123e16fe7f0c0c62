// How a turn went, for the builder alone.

import { el } from "./dom.js";

export function details({ worker, status, error, warnings, queries, timings, usage, claims }, showVerdicts) {
  const count = (number, thing) => `${number.toLocaleString()} ${thing}`;
  const time = (s) => (s < 1 ? count(Math.round(s * 1000), "ms") : count(+s.toFixed(2), "s"));
  const longest = Math.max(...Object.values(timings));
  const stages = Object.entries(timings).flatMap(([stage, seconds]) => [
    el("span", {}, stage.replace("_", " ")),
    el("progress", { max: longest || 1, value: seconds, ariaHidden: "true" }),
    el("span", {}, time(seconds)),
  ]);
  const rows = {
    Route: `${worker} · ${status.replace("_", " ")}`,
    Notes: warnings.join("\n"),
    Queries: queries.join("\n"),
    Time: stages.length && el("div.stages", {}, stages),
    Tokens: `${count(usage.prompt_tokens, "in")} · ${count(usage.completion_tokens, "out")}`,
    Calls: `${count(usage.model_calls, "model")} · ${count(usage.searches, "search")}`,
  };
  const shown = Object.entries(rows).filter(([, value]) => value);
  const list = shown.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  const backed = claims.filter((claim) => claim.verdict === "supported").length;
  const label = [
    "Details",
    claims.length && showVerdicts && status === "answered" && `${backed} of ${claims.length} backed by a quote`,
    warnings.length && count(warnings.length, warnings.length > 1 ? "notes" : "note"),
  ];
  const panel = el("details", {}, el("summary.quiet", {}, label.filter(Boolean).join(" · ")), el("dl", {}, list));
  return el("div.builder", { lang: "en" }, error && el("p.note", {}, error.message), panel);
}
