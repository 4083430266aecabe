"use strict";

const $ = (selector) => document.querySelector(selector);
const { audit, layers, kinds, alike, bugReports } = JSON.parse($("#data").textContent);
const { report } = audit;
const MARKS = {
  "+": { sign: "✓", tone: "good", word: "agrees" },
  x: { sign: "✗", tone: "bad", word: "disagrees" },
  "!": { sign: "!", tone: "lax", word: "accepts illegal configurations" },
  o: { sign: "○", tone: "off", word: "does not have it" },
  "-": { sign: "·", tone: "off", word: "not run" },
};
const STATUS_MARKS = { proved: "+", held: "+", refuted: "x", skipped: "o", unknown: "x" };
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// Building blocks. Strings become text nodes, so nothing from a tool is ever read as markup.

function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const link = (key, value, text) =>
  h("a", { href: `#${key}=${encodeURIComponent(value).replaceAll("%2F", "/")}` }, text ?? value);
const code = (text) => h("code", {}, text);
const muted = (...children) => h("p.muted", {}, children);
const preformatted = (text) => h("pre", { tabIndex: 0 }, text);
const separated = (items, separator) => items.flatMap((item, index) => (index ? [separator, item] : [item]));
const modelOf = (finding) => finding.id.split("/")[0];
const stateOf = (finding) => (finding.known ? "known" : "new");
const shownValue = (value) => (value === null ? "absent" : String(value));
const tag = (mark, text) => h(`li.tag.${MARKS[mark].tone}`, {}, `${MARKS[mark].sign} ${text}`);
const findingsOf = Map.groupBy(report.findings, modelOf);

function table(name, head, rows) {
  const header = h("tr", {}, head.map((title) => h("th", { scope: "col" }, title)));
  const body = rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell))));
  return h(`table.${name}`, {}, h("thead", {}, header), h("tbody", {}, body));
}

function marks(text) {
  const label = layers.map((layer, index) => `${layer} ${MARKS[text[index]].word}`).join(", ");
  const signs = [...text].map((mark) => h(`span.${MARKS[mark].tone}`, {}, MARKS[mark].sign));
  return h("span.marks", { role: "img", ariaLabel: label, title: label }, signs);
}

const initials = () =>
  h("span.marks", { ariaHidden: "true" }, layers.map((name) => h("span", {}, name[0].toUpperCase())));

function copyable(title, text) {
  const shown = preformatted(text);
  const status = h("span.muted", { role: "status" });
  async function onclick() {
    try {
      await navigator.clipboard.writeText(text);
      status.textContent = "copied";
    } catch {
      getSelection().selectAllChildren(shown);
      status.textContent = "the browser refused; the text is selected for you to copy";
    }
  }
  const button = h("button", { type: "button", ariaLabel: `Copy the ${title.toLowerCase()}`, onclick }, "Copy");
  return [h("div.heading", {}, h("h2", {}, title), button, status), shown];
}

// Filtering.

function mentions(...texts) {
  const text = texts.join(" ").toLowerCase();
  return $("#search").value.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function isWanted(finding) {
  const { id, kind, theorem, summary, where, expected, got, reason, upstream, intrinsics } = finding;
  return (
    ["", kind].includes($("#kind").value) &&
    ["", stateOf(finding)].includes($("#state").value) &&
    mentions(id, kind, theorem, summary, where, expected, got, reason, upstream, ...intrinsics)
  );
}

// Parts that several views share.

function theorems(op) {
  const tags = op.theorems.map(({ name, status, reason }) =>
    Object.assign(tag(STATUS_MARKS[status], `${name} ${status}`), { title: reason ?? "" }),
  );
  return h("ul.tags", { ariaLabel: "Theorems" }, tags);
}

function evidence(op) {
  if (op.absent) return "absent from this release";
  const { reached, unreached } = op.intrinsics;
  const entries = reached.length + unreached.length;
  return [
    op.evidence === "none" ? "not probed" : `${op.evidence}: ${counted(op.probed, "probe")}`,
    op.evidence !== "none" && `${op.accepted.toLocaleString("en")} accepted`,
    op.unsupported && `${op.unsupported.toLocaleString("en")} unsupported`,
    entries && `${reached.length} of ${entries} intrinsics reached`,
    op.avoided && `${op.avoided.toLocaleString("en")} skipped: similar to earlier failures`,
    op.unchecked && `not checked: ${op.unchecked}`,
    ...op.skipped.map((reason) => `skipped: ${reason}`),
  ].filter(Boolean).join(", ");
}

function findingRow(finding, more) {
  const state = h(`span.tag.${finding.known ? "off" : "bad"}`, {}, stateOf(finding));
  // A summary that names no rule is the same for many findings; the condition tells them apart.
  const where = !/^(broken |false$|true$)/.test(finding.where) &&
    h("code.where", { title: finding.where }, finding.seen_on && "seen on ", finding.where);
  const words = h("div", {}, link("finding", finding.id, finding.summary), where, more);
  return h("li", {}, h("span", {}, finding.kind), state, words);
}

const findingList = (findings, more) => h("ul.findings", {}, findings.map((each) => findingRow(each, more?.(each))));

function releases(finding) {
  const tags = audit.releases.map((release) => {
    const has = audit.found_in[finding.id].includes(release);
    const ariaLabel = `${release}: ${has ? "found" : "not found"}`;
    return h(`li.tag.${has ? "bad" : "off"}`, { ariaLabel, title: ariaLabel }, `${has ? "●" : "○"} ${release}`);
  });
  return h("ul.tags", { ariaLabel: "Releases that have it" }, tags);
}

function definitionNotes(model) {
  const { unused_cases, examples } = audit.ops[model];
  const { evidence } = report.ops.find((op) => op.model === model);
  const among = evidence === "exhaustive" ? "" : ` of a ${evidence} search`;
  return [
    ...(examples ?? []).filter(([, error]) => error)
      .map(([number, error]) => [`Example ${number} of its description fails: `, error]),
    ...Object.entries(unused_cases)
      .map(([name, cases]) => [`No accepted configuration${among} uses these cases of ${name}: `, cases.join(", ")]),
  ];
}

const noteList = (notes) => h("ul", {}, notes.map(([words, text]) => h("li", {}, words, code(text))));

const driftNotes = (changes) => changes.map(({ op, what }) => [`${op}: `, what]);

// The overviews.

// The report has its findings worst first.
function rank(op) {
  const findings = findingsOf.get(op.model) ?? [];
  const fresh = findings.filter((finding) => !finding.known);
  const undecided = op.unchecked || op.theorems.some((theorem) => theorem.status === "unknown");
  const tier = fresh.length ? 0 : undecided ? 1 : findings.length ? 2 : 3;
  return [op.absent && !fresh.length ? 4 : tier, report.findings.indexOf(fresh[0] ?? findings[0])];
}

const compare = (one, other) => one.map((value, index) => value - other[index]).find(Boolean) ?? 0;
const worstFirst = report.ops.toSorted((one, other) => compare(rank(one), rank(other)));

function opsView() {
  const sections = worstFirst.flatMap((op) => {
    const findings = (findingsOf.get(op.model) ?? []).filter(isWanted).sort((one, other) => one.known - other.known);
    if (!findings.length && ($("#kind").value || $("#state").value || !mentions(op.model))) return [];
    const heading = h("div.heading", {}, h("h2", {}, link("op", op.model)), h("span.muted", {}, evidence(op)));
    return h("section.op", {}, heading, theorems(op), findings.length && findingList(findings));
  });
  $("#matches").value = `${sections.length} of ${counted(report.ops.length, "op")}`;
  const folded = (title, notes) =>
    notes.length && h("details", {}, h("summary", {}, `${title} (${notes.length})`), noteList(notes));
  const unchecked = report.ops.filter((op) => op.unchecked);
  return [
    h("h1", {}, "Ops, worst first"),
    report.unchecked.map((reason) => h("p", {}, `No verdict: ${reason}`)),
    folded("Not really checked", unchecked.map((op) => [`${op.model}: `, op.unchecked])),
    folded("Drift since the reference", driftNotes(report.drift)),
    folded("Fixed since the reference", report.fixed.map((id) => ["", id])),
    folded("Stale in the baseline", report.stale.map((id) => ["", id])),
    sections,
  ];
}

function findingsView() {
  const groups = alike
    .map((group) => group.map((index) => report.findings[index]).filter(isWanted))
    .filter((group) => group.length)
    .sort((one, other) => one[0].known - other[0].known);
  $("#matches").value = `${groups.flat().length} of ${counted(report.findings.length, "finding")}`;
  const inOp = (finding) => link("finding", finding.id, code(modelOf(finding)));
  const rows = groups.map((group) => findingRow(group[0], muted("in ", separated(group.map(inOp), ", "))));
  return [h("h1", {}, "Findings, worst first"), h("ul.findings", {}, rows)];
}

function definitionsView() {
  const present = report.ops.filter((op) => !op.absent).map((op) => op.model);
  const examples = present.flatMap((model) => audit.ops[model].examples ?? []);
  const failing = examples.filter(([, error]) => error);
  const isSound = (model) => !audit.ops[model].examples?.some(([, error]) => error);
  const sections = present.toSorted((one, other) => isSound(one) - isSound(other)).flatMap((model) => {
    const notes = definitionNotes(model).filter((note) => mentions(model, ...note));
    return notes.length ? h("section.op", {}, h("h2", {}, link("op", model)), noteList(notes)) : [];
  });
  $("#matches").value = `${sections.length} of ${counted(present.length, "op")}`;
  return [
    h("h1", {}, "Definitions"),
    muted(
      `The ops' descriptions have ${counted(examples.length, "whole example")}; mlir-opt refuses ${failing.length}. `,
      present.some((model) => !audit.ops[model].examples) && "The record has no verdict on some ops' examples. ",
      "An enum that several ops share often has cases that one of them does not take, ",
      "and a search that is not exhaustive can miss the one configuration that uses a case.",
    ),
    sections,
  ];
}

// One op.

function cellName(grid, row, column) {
  const names = [[grid.rows, row], [grid.columns, column]].filter(([axis]) => axis.title);
  return names.map(([axis, index]) => `${axis.title} ${axis.labels[index]}`).join(", ") || "all configurations";
}

function cellDetails(model, grid, [row, column, , count, findingIds, listed]) {
  const varies = (field) => listed.some((config) => config[field] !== listed[0][field]);
  const value = (config, field) => shownValue(grid.values[field][config[field]]);
  const fields = [...grid.fields.keys()];
  const varying = fields.filter(varies);
  const shared = fields.filter((field) => !varies(field)).map((f) => `${grid.fields[f]}=${value(listed[0], f)}`);
  const rows = listed.map((config) => {
    const [signs, verdict, broken, result, ids] = grid.outcomes[config.at(-1)];
    const said = ids.length ? link("finding", ids[0], verdict) : verdict;
    return [marks(signs), said, broken.join(", "), result, ...varying.map((field) => value(config, field))];
  });
  const head = [initials(), "verifier", "breaks", "result", ...varying.map((field) => grid.fields[field])];
  return [
    h("h2", {}, cellName(grid, row, column)),
    muted(
      listed.length < count && `${listed.length} of `,
      counted(count, "configuration"),
      shared.length && [", listed with ", code(shared.join(" "))],
    ),
    findingList((findingsOf.get(model) ?? []).filter((finding) => findingIds.includes(finding.id))),
    h("div.scroll", { tabIndex: 0 }, table("configurations", head, rows)),
  ];
}

// The nearest cell in an arrow's direction. Up and down visit every row, so each cell can be reached.
function neighbour(cells, [row, column], [down, right]) {
  const distance = ([r, c]) => [Math.abs(r - row), Math.abs(c - column)];
  return cells
    .filter(([r, c]) => (down ? (r - row) * down > 0 : r === row && (c - column) * right > 0))
    .sort((one, other) => compare(distance(one), distance(other)))[0];
}

function gridSection(model, grid) {
  const panel = h("div", { id: "cell", role: "region", ariaLabel: "The cell's configurations" });
  const buttons = grid.rows.labels.map(() => grid.columns.labels.map(() => null));
  const all = grid.cells.map((cell) => {
    const [row, column, signs] = cell;
    const tone = signs.includes("x") ? "bad" : signs.includes("!") ? "lax" : signs[0] === "o" ? "off" : "good";
    const shown = marks(signs);
    const button = h(`button.${tone}`, {
      type: "button",
      // The grid is one stop for the tab key.
      tabIndex: cell === grid.cells[0] ? 0 : -1,
      ariaExpanded: "false",
      ariaLabel: `${cellName(grid, row, column)}: ${shown.title}`,
      onfocus: () => all.forEach((each) => (each.tabIndex = each === button ? 0 : -1)),
      onkeydown(event) {
        const next = !event.altKey && event.key in ARROWS && neighbour(grid.cells, cell, ARROWS[event.key]);
        if (next) buttons[next[0]][next[1]].focus();
        return !next;
      },
      onclick() {
        all.forEach((each) => (each.ariaExpanded = String(each === button)));
        panel.replaceChildren(h("div", {}, cellDetails(model, grid, cell)));
        panel.querySelector("h2").scrollIntoView({ block: "nearest" });
      },
    }, shown);
    return (buttons[row][column] = button);
  });
  const head = h("tr", {}, h("th", { scope: "col" }, grid.rows.title),
    grid.columns.labels.map((label) => h("th", { scope: "col" }, label, h("small", {}, initials()))));
  const body = buttons.map((cells, row) =>
    h("tr", {}, h("th", { scope: "row" }, grid.rows.labels[row]), cells.map((button) => h("td", {}, button))));
  const names = separated(layers.map((name) => [h("strong", {}, name[0].toUpperCase()), name.slice(1)]), ", ");
  const legend = Object.values(MARKS).map(({ sign, word }) => `${sign} ${word}`).join("\u2003");
  return [
    h("h2", {}, [grid.rows.title, grid.columns.title].filter(Boolean).join(" by ") || "Configurations"),
    muted(names, ". Open a cell for its configurations."),
    muted(legend),
    h("div.scroll", {}, h("table.grid", {}, h("thead", {}, head), h("tbody", {}, body))),
    panel,
  ];
}

function ruleRow({ name, text, citation, rejected, accepted, crashed, diagnostic }) {
  const verdicts = [
    accepted && tag("x", `${accepted} accepted`),
    crashed && tag("x", `${crashed} crashed`),
    rejected && tag("+", `${rejected} rejected`),
    !(accepted + crashed + rejected) && tag("-", "none kept"),
  ];
  return [[code(name), h("p", {}, text), muted(citation)], h("ul.tags", {}, verdicts), code(diagnostic)];
}

function opView(model) {
  const op = report.ops.find((each) => each.model === model);
  if (!op) return missing(`the op ${model}`);
  const { summary, location, rules, grid } = audit.ops[model];
  const findings = findingsOf.get(model) ?? [];
  const { unreached } = op.intrinsics;
  const notes = definitionNotes(model);
  const drift = driftNotes(report.drift.filter((change) => change.op === op.op));
  const fixed = report.fixed.filter((id) => modelOf({ id }) === model).map((id) => ["", id]);
  return [
    h("h1", {}, model),
    muted(summary, " ", location && code(location)),
    muted(evidence(op)),
    theorems(op),
    op.theorems.map(({ name, status, reason }) => reason && muted(`${name} is ${status}: ${reason}`)),
    grid && gridSection(model, grid),
    findings.length && [h("h2", {}, "Findings, and the releases that have them"), findingList(findings, releases)],
    drift.length && [h("h2", {}, "Drift since the reference"), noteList(drift)],
    fixed.length && [h("h2", {}, "Fixed since the reference"), noteList(fixed)],
    rules.length && [
      h("h2", {}, "Rules"),
      table("rules", ["Rule", "Kept probes that break it alone", "The verifier's diagnostic"], rules.map(ruleRow)),
    ],
    unreached.length && [
      h("h2", {}, `Table entries that were not reached (${unreached.length})`),
      h("ul.columns", {}, unreached.map((name) => h("li", {}, code(name)))),
    ],
    notes.length && [h("h2", {}, "Definition"), noteList(notes)],
  ];
}

// One finding. Its known part and its new part have the same id.

function findingSection(finding) {
  const { kind, where, count, config, intrinsics, upstream, reproducer } = finding;
  const reported = `https://github.com/llvm/llvm-project/issues/${upstream}`;
  const facts = {
    Op: link("op", modelOf(finding)),
    Kind: [h("strong", {}, kind), `: ${kinds[kind]}`],
    State: [
      stateOf(finding),
      finding.baseline && `, in the baseline: ${finding.reason}`,
      upstream && [", ", h("a", { href: reported }, `llvm-project ${upstream}`)],
    ],
    Refutes: finding.theorem,
    [finding.seen_on ? "Seen on" : "Where"]: where !== "false" && [code(where), ` (${counted(count, "configuration")})`],
    Entries: intrinsics.length && separated(intrinsics.map(code), ", "),
    Shown: config && code(Object.entries(config).map(([name, value]) => `${name}=${shownValue(value)}`).join(" ")),
    Releases: releases(finding),
    Link: link("finding", finding.id, code(finding.id)),
  };
  const side = (title, text, source) =>
    h("div", {}, h("h2", {}, title), preformatted(text || "–"), source && muted(source));
  return h("article", {},
    h("h1", {}, finding.summary),
    h("dl", {}, Object.entries(facts).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)])),
    (finding.expected || finding.got) &&
      h("div.sides", {}, side("Expected", finding.expected, finding.citation), side("Observed", finding.got)),
    reproducer && [
      copyable("Reproducer", reproducer.mlir),
      copyable("Command", reproducer.command.replaceAll("%s", "probe.mlir")),
      reproducer.output && [muted("With the reproducer as probe.mlir, it prints:"), preformatted(reproducer.output)],
    ],
    copyable("Bug report", bugReports[report.findings.indexOf(finding)]));
}

function findingView(id) {
  const parts = report.findings.filter((finding) => finding.id === id);
  return parts.length ? parts.map(findingSection) : missing(`the finding ${id}`);
}

const missing = (what) => [h("h1", {}, "Not found"), h("p", {}, `This audit does not have ${what}.`)];

// Navigation.

function draw() {
  const place = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  const view = place.has("op") || place.has("finding") ? "" : (place.get("view") ?? "ops");
  $("#filters").hidden = !view;
  for (const label of document.querySelectorAll(".of-findings")) label.hidden = view === "definitions";
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#view=${view}` ? "page" : null;
  const content = place.has("finding") ? findingView(place.get("finding"))
    : place.has("op") ? opView(place.get("op"))
    : view === "findings" ? findingsView()
    : view === "definitions" ? definitionsView()
    : opsView();
  $("main").replaceChildren(h("div", {}, content));
}

const foundKinds = Object.keys(kinds).filter((kind) => report.findings.some((finding) => finding.kind === kind));
$("#kind").append(...foundKinds.map((kind) => h("option", {}, kind)));
$("#filters").addEventListener("input", draw);
$("#filters").addEventListener("submit", (event) => event.preventDefault());
$("#theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== $("#search") && !$("#filters").hidden) {
    event.preventDefault();
    $("#search").focus();
  }
});
addEventListener("hashchange", () => {
  draw();
  $("main").focus({ preventScroll: true });
  scrollTo(0, 0);
});
draw();
