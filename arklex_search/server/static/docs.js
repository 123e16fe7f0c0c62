// The OpenAPI description as a page.

import { randomId, serverAddress } from "./client.js";
import { el } from "./dom.js";
import { memories } from "./memory.js";

const byId = (id) => document.getElementById(id);

function typeOf(schema) {
  const name = schema.$ref?.split("/").pop();
  if (name) return [el("a", { href: `#${name}` }, name)];
  if (schema.anyOf) return schema.anyOf.flatMap((each) => [" | ", ...typeOf(each)]).slice(1);
  if (schema.items) return [...typeOf(schema.items), "[]"];
  return [schema.enum?.join(" | ") ?? schema.format ?? schema.type ?? "any"];
}

function row(name, schema, note = "") {
  const cells = [el("code", {}, name), el("code", {}, typeOf(schema)), note];
  return el("tr", {}, cells.map((cell) => el("td", {}, cell)));
}

function section(id, heading, description = "", rows) {
  const prose = description.split("`").map((text, i) => (i % 2 ? el("code", {}, text) : text));
  return el("section", { id }, el("h3", {}, heading), el("p", {}, prose), el("table", {}, rows));
}

function route(path, method, { operationId, description, parameters = [], requestBody, responses }) {
  const json = (name, part) => {
    const schema = part?.content?.["application/json"]?.schema;
    return schema && row(name, schema);
  };
  return section(operationId, [el("span", {}, method.toUpperCase()), ` ${path}`], description, [
    ...parameters.map((each) => row(each.name, each.schema, `In the ${each.in}. ${each.description ?? ""}`)),
    json("body", requestBody),
    ...Object.entries(responses).map(([status, response]) => json(status, response)),
  ]);
}

const example = byId("example");
example.textContent = example.textContent.replace("SECRET", randomId()).replace("SERVER/", serverAddress(""));
const { paths, components } = await (await fetch("openapi.json")).json();
for (const [path, methods] of Object.entries(paths)) {
  byId("routes").append(...Object.entries(methods).map((each) => route(path, ...each)));
}
for (const [name, { description, properties = {}, required = [] }] of Object.entries(components.schemas)) {
  const field = ([key, schema]) => row(required.includes(key) ? key : `${key}?`, schema, schema.description);
  byId("types").append(section(name, name, description, Object.entries(properties).map(field)));
}
document.documentElement.style.colorScheme = memories("").lasting.get("theme");
