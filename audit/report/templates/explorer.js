// The explorer. A row is a position in the columns of `data`; see report/explorer.py.
const data = JSON.parse(one("#explorer-data").textContent);
const everything = data.id.map((_, row) => row);
const rowOf = new Map(data.id.map((id, row) => [id, row]));
const PAGE = 60, MOST_CHOICES = 200, COPIES_SHOWN = 6;
const AGREES = 1, MISLEADS = 2;
const form = one("#filters");
const number = (value) => value.toLocaleString("en");
const percent = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;
// A leak is counted in the supplied splits, and has no probabilities.
const splitOf = (cause) => cause.id.match(/@split=(validation|test)$/)?.[1];
const isOfSplits = (cause) => !splitOf(cause) && cause.has.every((has, row) => has === null || data.split[row] !== "train");
let selected = [], drawn = 0;

function choice(name, title, options) {
  const entries = options.map(([value, text]) => made("option", { value }, text));
  const select = made("select", { name, ariaLabel: title, onchange: refresh }, entries);
  form.append(made("label", {}, made("span", {}, title), select));
  return select;
}

// A filter on one column's values.
function facet(name, title, column) {
  const values = [...new Set(column)].sort((a, b) => `${a}`.localeCompare(b, "en", { numeric: true }));
  if (values.length < 2 || (values.length > MOST_CHOICES && name !== "label")) return null;
  const select = choice(name, title, [["", "All"], ...values.map((value, at) => [at, value ?? "(empty)"])]);
  return {
    set: (value) => (select.value = values.includes(value) ? values.indexOf(value) : ""),
    test: () => {
      const [any, wanted] = [select.value === "", values[select.value]];
      return (row) => any || column[row] === wanted;
    },
  };
}

const SUBSETS = {
  "": ["All rows", () => true],
  has: ["Those that have the cue", (cause, row) => cause.has[row] === 1],
  lacks: ["Those that lack it", (cause, row) => cause.has[row] === 0],
  agrees: ["Where it agrees with the label", (cause, row) => cause.side[row] === AGREES],
  misleads: ["Where it misleads", (cause, row) => cause.side[row] === MISLEADS],
};
if (data.causes.length) {
  choice("cause", "Cause", data.causes.map((cause, at) => [at, cause.id]));
  choice("subset", "Rows", Object.entries(SUBSETS).map(([key, [text]]) => [key, text]));
  choice("order", "First", [["0", "A telling mix"], ["-1", "Most given away"], ["1", "Most misled"]]);
}
const facets = new Map([
  ["label", facet("label", data.items ? "Right option" : "Class", data.label)],
  ["split", facet("split", "Split", data.split)],
  ...Object.entries(data.facts).map(([name, column]) => [`fact ${name}`, facet(`fact ${name}`, name, column)]),
].filter(([, made]) => made));
const field = (name) => form.elements.namedItem(name);
const current = () => data.causes[field("cause")?.value];

function refresh() {
  const cause = current();
  const tests = [...facets.values()].map((facet) => facet.test());
  const [, inSubset] = SUBSETS[field("subset")?.value ?? ""];
  selected = everything.filter((row) => inSubset(cause, row) && tests.every((test) => test(row)));
  const sign = Number(field("order")?.value ?? 0);
  const key = (row) => (sign && cause.own[row] !== null ? sign * cause.own[row] : 2);
  const absent = (row) => Number(!data.served && !data.samples[row]);
  selected.sort((a, b) => absent(a) - absent(b) || key(a) - key(b) || data.rank[a] - data.rank[b]);
  one("#counted").textContent = summary(cause).join(" ");
  one("#copy-command").hidden = !cause?.command;
  one("#copy-waiver").hidden = !cause;
  one("#copied").textContent = "";
  one("#rows").replaceChildren();
  drawn = 0;
  drawMore();
}

function summary(cause) {
  const told = [`${number(selected.length)} of ${number(everything.length)} rows.`];
  if (everything.length < data.total) {
    told.push(`They were picked from ${number(data.total)}, so rates here can differ from the data's.`);
  }
  const rate = (column, sentence) => {
    const known = selected.filter((row) => column[row] !== null);
    const hits = known.filter((row) => column[row]).length;
    if (known.length) told.push(sentence(`${number(hits)} of ${number(known.length)} (${percent(hits, known.length)})`));
  };
  if (cause) rate(cause.has, (count) => `${cause.counted.replace(/^Options in which/, "Items in which")}: ${count}.`);
  for (const [name, right] of Object.entries(data.models)) rate(right, (count) => `${name} is right on ${count}.`);
  return told;
}

function drawMore() {
  one("#rows").append(...selected.slice(drawn, (drawn += PAGE)).map(tile));
  one("#more").hidden = drawn >= selected.length;
}

function texts(sample, row) {
  return (sample.texts ?? []).map((pieces, at) => {
    const marked = pieces.map((piece, place) => (place % 2 ? made("mark", {}, piece) : piece));
    const option = data.items && at ? (data.classes[at - 1] === data.label[row] ? "Right: " : "Wrong: ") : "";
    const isContext = data.items ? !at : at < sample.texts.length - 1;
    return pieces.join("") && made("p", { dir: "auto", className: isContext ? "context" : "" }, option && made("b", {}, option), marked);
  });
}

async function fromSource(row, size) {
  const reply = data.served && (await fetch(`${size}/${row}`).catch(() => null));
  return reply?.ok ? reply.json() : {};
}

function tile(row) {
  const own = current()?.own[row] ?? null;
  const caption = made("figcaption", {},
    !data.items && made("b", {}, made("bdi", {}, data.label[row])),
    made("span", {}, data.split[row], own !== null && `, ${own.toFixed(2)}`),
    made("bdi", { className: "id" }, data.id[row]));
  const figure = made("figure");
  const fill = (sample) => {
    const blocky = sample.picture?.startsWith("data:image/png") ? "blocky" : "";
    figure.className = sample.texts ? "text" : "";
    figure.replaceChildren(...[sample.picture && made("img", { src: sample.picture, alt: "", className: blocky }), ...texts(sample, row), caption].filter(Boolean));
  };
  fill(data.samples[row] ?? {});
  if (!data.samples[row]) fromSource(row, "small").then(fill);
  pressable(figure, () => openRow(row));
  return figure;
}

async function openRow(row) {
  const [held, whole] = [data.samples[row] ?? {}, await fromSource(row, "whole")];
  const facts = [[data.items ? "Right option" : "Class", data.label[row]], ["Split", data.split[row]]];
  facts.push(...Object.entries(data.facts).map(([name, column]) => [name, column[row] ?? ""]));
  for (const cause of data.causes.filter((cause) => cause.has[row] !== null)) {
    const value = held.values?.[cause.id];
    const holds = cause.counted.replace(/^\w+ in which (.)/, (_, first) => first.toUpperCase());
    const told = [`${holds}: ${cause.has[row] ? "yes" : "no"}${value ? ` (${value})` : ""}.`];
    if (cause.own[row] !== null && !isOfSplits(cause)) told.push(`The check gives its label a probability of ${cause.own[row].toFixed(2)}.`);
    facts.push([cause.id, told.join(" ")]);
  }
  for (const [name, right] of Object.entries(data.models)) {
    if (right[row] !== null) facts.push([name, right[row] ? "Right" : "Wrong"]);
  }
  const copies = everything.filter((other) => other !== row && data.copies[row] !== null && data.copies[other] === data.copies[row]);
  const picture = whole.picture ?? held.picture;
  const isCut = held.texts?.some((pieces) => pieces.join("").includes("…")) ?? true;
  view(data.id[row],
    picture && large(picture, held.layers, current()?.id),
    texts(whole.texts && isCut ? whole : held, row),
    !picture && !held.texts && !whole.texts && made("p", { className: "note" }, "This file had no room for the sample."),
    made("table", {}, facts.map(([name, value]) => made("tr", {}, made("th", {}, name), made("td", { className: "user" }, value)))),
    copies.length > 0 && [
      made("h3", {}, `Its ${copies.length > 1 ? `${number(copies.length)} copies` : "copy"}`),
      made("div", { className: "rows" }, copies.slice(0, COPIES_SHOWN).map(tile)),
    ]);
}

function saveIds() {
  // A spreadsheet would run text that starts like a formula.
  const cell = (text) => `"${`${text}`.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const lines = selected.map((row) => [data.id, data.label, data.split].map((column) => cell(column[row])).join());
  const file = new Blob(["\ufeff", ["id,label,split", ...lines, ""].join("\r\n")], { type: "text/csv" });
  made("a", { href: URL.createObjectURL(file), download: "selection.csv" }).click();
}

async function copy(text) {
  const done = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  one("#copied").replaceChildren(done ? "Copied: " : "Copy this: ", made("code", {}, text));
}

// A bar counts training rows, unless it or its cause is named after a split.
function showBar(at, name) {
  form.reset();
  Object.assign(field("cause"), { value: at });
  field("subset").value = { "Right options": "agrees", "Wrong options": "misleads" }[name] ?? "has";
  const isSplit = isOfSplits(data.causes[at]) || data.causes[at].id === "splits";
  facets.get("split")?.set(isSplit ? name.replace("training", "train") : (splitOf(data.causes[at]) ?? "train"));
  if (!isSplit && !data.items) facets.get("label")?.set(name);
  refresh();
  one("#explorer").scrollIntoView();
  field("subset").focus({ preventScroll: true });
}

for (const article of all("article[data-cause]")) {
  const at = data.causes.findIndex((cause) => cause.id === article.dataset.cause);
  for (const bar of at < 0 ? [] : all("tr[data-name]", article)) pressable(bar, () => showBar(at, bar.dataset.name));
  for (const figure of all("figure[data-id]", article)) {
    const row = rowOf.get(figure.dataset.id);
    if (!data.samples[row]) continue;
    pressable(one("img", figure) ?? figure, () => {
      if (at >= 0 && current() !== data.causes[at]) {
        field("cause").value = at;
        refresh();
      }
      openRow(row);
    });
  }
}
one("#more").onclick = drawMore;
one("#save").onclick = saveIds;
one("#copy-command").onclick = () => copy(current().command);
one("#copy-waiver").onclick = () => copy(current().waiver);
one("#rows").className = "rows";
one("#explorer").hidden = false;
refresh();
