// Titles reach the page only as `textContent`, and so stay text.
"use strict";

const $ = (selector) => document.querySelector(selector);
const picks = new Map(); // by item, oldest first: {item, title, rating}
let ratings = []; // the ones to offer; none for a log
let token = "";

// Asking the server

async function ask(path, signal, body) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (body) headers["Content-Type"] = "application/json";
  const request = { signal, headers, method: body ? "POST" : "GET", body: JSON.stringify(body) };
  const response = await fetch(path, request).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response.json();
  const problem = await response.json().catch(() => null);
  const message = problem?.detail?.[0]?.msg ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

// Drawing

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const nameOf = (row) => row.title || `Item ${row.item}`;

function say(place, text, retry) {
  const status = place.querySelector("[role=status]");
  status.textContent = text;
  status.classList.toggle("failed", Boolean(retry));
  if (retry) status.append(element("button", { onclick: retry }, "Try again"));
}

function choice(row, rating) {
  const chosen = picks.has(row.item) && picks.get(row.item).rating === rating;
  const button = element("button", { onclick: () => choose(row, rating, chosen) }, String(rating ?? "Pick"));
  button.setAttribute("aria-pressed", chosen);
  button.setAttribute("aria-label", rating === null ? `Pick ${nameOf(row)}` : `Rate ${nameOf(row)}: ${rating}`);
  return button;
}

function line(row) {
  const title = element("button", { className: "title", dir: "auto", onclick: () => showNeighbours(row) }, nameOf(row));
  title.setAttribute("aria-haspopup", "dialog");
  const about = element("div", { className: "about" }, title);
  if (row.because?.length) about.append(element("span", { className: "because" }, `because of ${row.because.join("; ")}`));
  const choices = (ratings.length ? ratings : [null]).map((rating) => choice(row, rating));
  return element("li", {}, about, element("div", { className: "choices" }, ...choices));
}

// A list of rows with its loading, empty and error states. Only the latest answer is shown.
class Panel {
  constructor(selector) {
    this.place = $(selector);
    this.list = this.place.querySelector("ul, ol");
    this.rows = [];
  }

  // The keyboard keeps its place. If its row has gone, it lands on the title that is there now.
  draw(rows = this.rows) {
    const buttons = () => [...this.list.querySelectorAll("button")];
    const focused = buttons().indexOf(document.activeElement);
    const at = [...this.list.children].indexOf(document.activeElement.closest("li"));
    const stays = at >= 0 && rows[at]?.item === this.rows[at].item;
    this.rows = rows;
    this.list.replaceChildren(...rows.map(line));
    if (at < 0) return;
    const near = (this.list.children[at] ?? this.list.lastChild)?.querySelector("button");
    (stays ? buttons()[focused] : near ?? this.place.querySelector("input, h2[tabindex]")).focus();
  }

  show(rows, note) {
    this.pending?.abort();
    this.list.removeAttribute("aria-busy");
    this.draw(rows);
    say(this.place, note);
  }

  async load(path, body, noteOf) {
    this.pending?.abort();
    const { signal } = (this.pending = new AbortController());
    this.list.setAttribute("aria-busy", true);
    say(this.place, "Loading…");
    try {
      const rows = await ask(path, signal, body);
      this.show(rows, noteOf(rows.length));
    } catch (error) {
      if (signal.aborted) return;
      this.show([], "");
      say(this.place, error.message, () => this.load(path, body, noteOf));
    }
  }
}

const [matches, picked, list, neighbours] = ["#matches", "#picks", "#list", "#neighbours"].map((id) => new Panel(id));

// What the person does

function search() {
  const q = $("#query").value.trim();
  if (!q) return matches.show([], "");
  matches.load(`search?${new URLSearchParams({ q, n: 6 })}`, undefined, (count) =>
    count ? "Choose a title to see its neighbours." : "No title matches.");
}

function choose({ item, title }, rating, undo) {
  if (undo) picks.delete(item);
  else picks.set(item, { item, title, rating });
  for (const panel of [matches, neighbours]) panel.draw();
  refresh();
}

function refresh() {
  const verb = ratings.length ? "Rate" : "Pick";
  picked.show([...picks.values()], picks.size ? "Press a choice again to take it back." : `None yet. ${verb} a few titles.`);
  const history = [...picks.values()].map(({ item, rating }) => ({ item, rating }));
  list.load("recommend", { history, reasons: true }, (count) => {
    if (!count) return "Nothing is left to recommend.";
    return picks.size ? `From your ${picks.size} ${picks.size > 1 ? "picks" : "pick"}.` : "Popular items, until you choose some.";
  });
}

function showNeighbours(row) {
  $("#subject").textContent = `Like ${nameOf(row)}`;
  if (!neighbours.place.open) neighbours.place.showModal();
  $("#subject").focus();
  neighbours.draw([]);
  neighbours.load(`similar?${new URLSearchParams({ item: row.item })}`, undefined, (count) =>
    count ? "The nearest first." : "It has no neighbours.");
}

// Starting

// Up to five, evenly spread.
function ratingsOn({ low, high, levels }) {
  const spread = [0, 0.25, 0.5, 0.75, 1].map((share) =>
    levels.length ? levels[Math.round(share * (levels.length - 1))] : Number((low + share * (high - low)).toPrecision(3)));
  return [...new Set(spread.map((rating) => Math.min(Math.max(rating, low), high)))];
}

async function start() {
  const place = $("#model");
  try {
    const model = await ask("health");
    $("#sign-in").hidden = Boolean(model.predictor);
    if (!model.predictor) {
      say(place, token ? "That is not the server's token." : "");
      return $("#token").focus();
    }
    ratings = model.rating_scale ? ratingsOn(model.rating_scale) : [];
    say(place, `${model.predictor}, on ${model.items.toLocaleString("en")} items. Nothing that you do here is stored.`);
    $("main").hidden = false;
    $("#query").focus();
    refresh();
  } catch (error) {
    if (error.status !== 503) return say(place, error.message, start);
    say(place, "The model is loading…");
    setTimeout(start, 1000);
  }
}

let typing;
$("#query").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(search, 120);
};
// The title that opened the dialog may have left the list since.
neighbours.place.onclose = () => {
  if (!$("main").contains(document.activeElement)) $("#list h2").focus();
};
$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  token = $("#token").value.trim();
  start();
};
start();
