"use strict";
const byId = (id) => document.getElementById(id);
const { figures, vocabulary } = JSON.parse(byId("data").textContent);

for (const [id, figure] of Object.entries(figures)) {
  Plotly.newPlot(byId(id), figure.data, figure.layout, { displayModeBar: false, responsive: true });
}

byId("since")?.addEventListener("change", ({ target }) => {
  for (const block of document.querySelectorAll("[data-since]")) {
    block.hidden = block.dataset.since !== target.value;
  }
});

// Rows join the table as it scrolls: a browser would take seconds to lay out all of them.
const PAGE = 100;
const number = new Intl.NumberFormat("en").format;
const percent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 }).format;
const fold = (text) => text.normalize("NFKC").toUpperCase().toLowerCase().replaceAll("ς", "σ");
const entries = vocabulary.rows.map(([term, column, tf, df], index) => (
  { term, column, tf, df, rank: index + 1, folded: fold(term) }
));
let matches = [];

function showMore() {
  const body = byId("terms");
  for (const { term, rank, column, tf, df } of matches.slice(body.rows.length, body.rows.length + PAGE)) {
    const row = body.insertRow();
    row.insertCell().appendChild(document.createElement("bdi")).textContent = term;
    for (const text of [number(rank), column, number(tf), number(df), percent(df / vocabulary.documents)]) {
      row.insertCell().textContent = text;
    }
  }
}

function search() {
  const query = fold(byId("search").value.trim());
  const isExact = (entry) => entry.folded === query || `#${entry.column}` === query;
  matches = entries.filter((entry) => isExact(entry) || entry.folded.includes(query));
  matches.sort((a, b) => isExact(b) - isExact(a));
  const total = `${number(entries.length)} ${entries.length === 1 ? "term" : "terms"}`;
  byId("matches").textContent = `${query ? `${number(matches.length)} of ` : ""}${total}, commonest first.`;
  byId("terms").replaceChildren();
  showMore();
}

if (entries.length) {
  byId("search").addEventListener("input", search);
  byId("listing").addEventListener("scroll", ({ target }) => {
    if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) showMore();
  });
  search();
}
