// Keyboard control. Every page works without it.
const rows = [...document.querySelectorAll(".row")];
let current = null;

function select(row, { focus = false, scroll = false } = {}) {
  if (!row) return;
  current?.classList.remove("current");
  current = row;
  row.classList.add("current");
  if (focus) row.focus({ preventScroll: true });
  if (scroll) row.scrollIntoView({ block: "nearest" });
}

// A change loads the page again, which then carries on from the same row and scroll position.
const before = JSON.parse(sessionStorage.getItem("position"));
sessionStorage.removeItem("position");
if (before?.path === location.pathname) {
  scrollTo(0, before.scrollY);
  select(rows[Math.min(before.row, rows.length - 1)], { focus: true });
} else {
  select(rows[0]);
}
for (const row of rows) row.addEventListener("focusin", () => select(row));

// One change at a time: a second key press would land on a row that is about to go.
addEventListener("submit", (event) => {
  const { confirm: question } = event.submitter?.dataset ?? {};
  if (document.body.ariaBusy || (question && !confirm(question))) return event.preventDefault();
  if (event.target.method !== "post") return;
  document.body.ariaBusy = "true";
  const row = Math.max(rows.indexOf(event.target.closest(".row") ?? current), 0);
  sessionStorage.setItem("position", JSON.stringify({ path: location.pathname, row, scrollY }));
});
addEventListener("pageshow", () => (document.body.ariaBusy = null));

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const step = { j: 1, k: -1 }[event.key];
  if (step) return select(rows[rows.indexOf(current) + step], { focus: true, scroll: true });
  if (event.repeat) return;
  const key = event.key === "Enter" && event.target === current ? "o" : event.key;
  const control = [...document.querySelectorAll("[data-key]")].find(
    (each) => each.dataset.key === key && [null, current].includes(each.closest(".row")),
  );
  if (!control) return;
  event.preventDefault();
  control.closest(".row")?.scrollIntoView({ block: "nearest" });
  if (control.matches("input")) control.focus();
  else control.click();
});
