const ROWS_AT_ONCE = 200;
const collator = new Intl.Collator(undefined, { numeric: true });
const toNumber = (text) => parseFloat(text.replace(/^</, "").replace(/^(-?)inf$/, "$1Infinity"));
const compare = (first, second) => toNumber(first) - toNumber(second) || collator.compare(first, second);

// The page holds a table's first rows as HTML, and the rest as JSON. Sorting and filtering cover both.
class Rows {
  constructor(figure) {
    this.figure = figure;
    this.body = figure.querySelector("tbody");
    this.headers = [...figure.querySelector("thead").rows[0].cells];
    const rest = JSON.parse(figure.querySelector("script")?.textContent ?? "[]");
    this.rows = [...this.body.rows].map((row) => [...row.cells].map((cell) => cell.textContent)).concat(rest);
    this.atOnce = Math.max(ROWS_AT_ONCE, this.body.rows.length);
  }

  sortBy(header) {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const column = header.cellIndex;
    for (const other of this.headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    // A variable's levels move together, by their first value. Empty cells go last in either direction.
    const blocks = [];
    for (const row of this.rows) {
      const last = blocks.at(-1);
      if (this.figure.matches(".paper") && last?.[0][0] === row[0]) last.push(row);
      else blocks.push([row]);
    }
    const keyed = blocks.map((rows) => [rows.find((row) => row[column])?.[column] ?? "", rows]);
    keyed.sort(([a], [b]) => !a - !b || sign * compare(a, b));
    this.rows = keyed.flatMap(([, rows]) => rows);
    this.show();
  }

  matching() {
    const words = (this.figure.querySelector("input")?.value ?? "").toLowerCase().split(/\s+/);
    const picked = [...this.figure.querySelectorAll("select")].filter((select) => select.value);
    return this.rows.filter((row) => {
      const text = row.join("\t").toLowerCase();
      return picked.every((each) => row[each.dataset.column] === each.value) && words.every((word) => text.includes(word));
    });
  }

  show(count = this.atOnce) {
    const rows = this.matching();
    this.body.replaceChildren();
    for (const texts of rows.slice(0, count)) {
      const row = this.body.insertRow();
      texts.forEach((text, column) => {
        const cell = Object.assign(row.insertCell(), { className: this.headers[column].className });
        const parts = column < 2 ? text.split(/(?<=_)/) : [text];
        cell.append(...parts.flatMap((part) => [document.createElement("wbr"), part]).slice(1));
      });
    }
    const output = this.figure.querySelector("output");
    if (!output) return;
    output.value = `${this.body.rows.length} of ${rows.length.toLocaleString("en")} matching rows`;
    this.figure.querySelector(".more").hidden = rows.length <= count;
  }
}

for (const figure of document.querySelectorAll("figure.table:not(.subtypes)")) {
  let parsed;
  const rows = () => (parsed ??= new Rows(figure));
  for (const header of figure.querySelectorAll("th")) header.addEventListener("click", () => rows().sortBy(header));
  figure.addEventListener("input", () => rows().show());
  figure.querySelector(".more")?.addEventListener("click", () => rows().show(rows().body.rows.length + ROWS_AT_ONCE));
}

// The page carries a compressed copy of each file, so its links work without the folder.
async function download(link) {
  const figure = link.closest("figure");
  const image = () => (link.text.startsWith("One-column") ? figure.querySelector("source").srcset : figure.querySelector("img").src);
  const text = link.dataset.copy || image().split(",")[1];
  const bytes = new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);
  const file = link.dataset.copy ? await new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).blob() : bytes;
  const name = decodeURIComponent(link.getAttribute("href").split("/").at(-1));
  const href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

for (const link of document.querySelectorAll(".files a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    download(link);
  });
}
for (const box of document.querySelectorAll(".picture:has(.hint) .scroll")) {
  box.addEventListener("click", () => box.classList.toggle("enlarged"));
}

const contents = document.querySelector("nav details");
const narrow = matchMedia("screen and (max-width: 60rem)");
const foldContents = () => (contents.open = !narrow.matches);
narrow.addEventListener("change", foldContents);
for (const link of contents.querySelectorAll("a")) link.addEventListener("click", foldContents);
foldContents();
