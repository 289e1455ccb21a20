// Sorts a table by the clicked column. Numbers come before words, whichever the direction.
const collator = new Intl.Collator("en", { numeric: true });
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const keyed = [...body.rows].map((row) => {
      const cell = row.cells[heading.cellIndex];
      const text = (cell.querySelector("summary") ?? cell).textContent;
      return { row, text, number: heading.cellIndex > 0 ? parseFloat(text) : NaN };
    });
    keyed.sort((a, b) => isNaN(a.number) - isNaN(b.number) || sign * (a.number - b.number || collator.compare(a.text, b.text)));
    body.replaceChildren();
    for (const { row } of keyed) body.append(row);
  });
}
