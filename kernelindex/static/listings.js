// Listings work without this file. It keeps the runs that are ticked for comparison from one page of a list to the
// next, by carrying them in the address as `run` parameters.

function restoreTicks() {
  const checkboxes = [...document.querySelectorAll('input[type="checkbox"][name="run"]')];
  if (checkboxes.length === 0) return;

  const tickedIds = new URLSearchParams(location.search).getAll("run");
  for (const checkbox of checkboxes) {
    checkbox.defaultChecked = tickedIds.includes(checkbox.value);
  }

  for (const button of document.querySelectorAll(".table-foot > button")) {
    // A run can have a checkbox in another of the page's forms, which this button does not send.
    const idsInForm = checkboxes.filter((checkbox) => checkbox.form === button.form).map((checkbox) => checkbox.value);
    const otherIds = tickedIds.filter((id) => !idsInForm.includes(id));
    if (otherIds.length > 0) addTicksFromOtherPages(button, otherIds);
  }
}

// They go into the button's form as hidden inputs, with one checkbox that keeps or drops them all.
function addTicksFromOtherPages(button, ids) {
  const hiddenInputs = ids.map(hiddenRunInput);

  const keep = document.createElement("input");
  keep.type = "checkbox";
  keep.defaultChecked = true;
  keep.addEventListener("change", () => {
    for (const input of hiddenInputs) {
      input.disabled = !keep.checked;
    }
  });

  const label = document.createElement("label");
  label.className = "carried";
  label.append(keep, ` and ${ids.length} ticked on other pages`);
  button.after(label, ...hiddenInputs);
}

function hiddenRunInput(id) {
  const input = document.createElement("input");
  input.type = "hidden";
  input.name = "run";
  input.value = id;
  return input;
}

// The links change as soon as a checkbox does, so that one opened in a new tab has the ticks too.
function putTicksInPagerLinks() {
  for (const link of document.querySelectorAll(".table-foot .pager a")) {
    const tickedIds = new FormData(link.closest("form")).getAll("run");
    const address = new URL(link.href);
    address.searchParams.delete("run");
    for (const id of new Set(tickedIds)) {
      address.searchParams.append("run", id);
    }
    link.href = address;
  }
}

restoreTicks();
document.addEventListener("change", putTicksInPagerLinks);

window.addEventListener("pageshow", (event) => {
  // Back can restore the page as it was left, with filters chosen that its rows do not have.
  if (event.persisted) document.querySelector("form.filters")?.reset();
  putTicksInPagerLinks();
});
