// Every page works without this file. Each section below adds one convenience.

// == Copy buttons ==

const COPIED_FOR_MS = 1500;

function showCopyButtons() {
  for (const button of document.querySelectorAll("button[data-copy]")) {
    button.hidden = !navigator.clipboard;
  }
}

async function copyText(event) {
  const button = event.target.closest("button[data-copy]");
  if (!button) return;

  const text = document.getElementById(button.dataset.copy).textContent;
  await navigator.clipboard.writeText(text);
  button.textContent = "Copied";
  setTimeout(() => {
    button.textContent = "Copy";
  }, COPIED_FOR_MS);
}

showCopyButtons();
document.addEventListener("htmx:load", showCopyButtons);
document.addEventListener("click", copyText);

// == Invitations ==

// The secret follows the "#" of the page's address. The server never sees it, and so cannot write it into the command.
function completeJoinCommand() {
  const command = document.getElementById("join-command");
  if (!command || !/^#kij_[0-9a-f]+$/.test(location.hash)) return;

  command.textContent = command.textContent.replace("#…", location.hash);
  document.getElementById("join-secret-missing").remove();
}

completeJoinCommand();

// == Double clicks ==

// A quick answer puts Unfollow where Follow was, and the second click of a double click would press that.
function ignoreSecondClick(event) {
  const isRepeat = event.detail >= 2;
  if (isRepeat && event.target.closest('form[method="post"] button')) {
    event.preventDefault();
    event.stopPropagation();
  }
}

document.addEventListener("click", ignoreSecondClick, { capture: true });

// == Drafts ==
// A visitor who leaves the page to sign in keeps what they typed. Posting a form while signed out saves it as a draft.

function hasText(form) {
  return Boolean(form.querySelector("textarea")?.value.trim());
}

// The server answers a saved draft with a redirect to the sign-in page.
async function saveDraft(form) {
  try {
    const reply = await fetch(form.action, { method: "POST", body: new FormData(form), redirect: "manual" });
    return reply.type === "opaqueredirect";
  } catch {
    return false;
  }
}

async function saveDraftsAndSignIn(forms) {
  // Signing in leads back to the form that is sent last. A private draft can be found in no other way, so it goes last.
  const publicForms = forms.filter((form) => !form.matches(".private"));
  const privateForms = forms.filter((form) => form.matches(".private"));
  const ordered = [...publicForms, ...privateForms];
  const last = ordered.pop();

  for (const form of ordered) {
    const isSaved = await saveDraft(form);
    if (!isSaved) {
      // Sent as a page, the form comes back with its text and the reason why it was not saved.
      form.submit();
      return;
    }
  }
  last.submit();
}

function keepDraftsOnSignIn(event) {
  if (!event.target.closest('a[href^="/accounts/login/"], button[data-signs-in]')) return;

  const formsWithText = [...document.querySelectorAll("form.composer")].filter(hasText);
  if (formsWithText.length > 0) {
    event.preventDefault();
    saveDraftsAndSignIn(formsWithText);
  }
}

document.addEventListener("click", keepDraftsOnSignIn);

// == Failed posts ==
// htmx leaves the page as it is when a request fails, so the form has to say what happened.

function showFailure(event) {
  const form = event.detail.elt;
  if (!form.matches("form[hx-post]")) return;

  const notice = document.createElement("p");
  notice.className = "notice error unsent";
  notice.role = "alert";
  notice.textContent = "That did not go through. What you typed is still here: try again in a moment.";
  form.querySelector(".unsent")?.remove();
  form.prepend(notice);
}

document.addEventListener("htmx:responseError", showFailure);
document.addEventListener("htmx:sendError", showFailure);

// == Search suggestions ==
// htmx fills a search box's list of suggestions. This makes the two a combobox, in which the focus stays on the input.

class SearchBox {
  constructor(form, number) {
    this.input = form.elements.q;
    this.list = form.querySelector(".suggestions");
    // The highlighted suggestion, or null while none is.
    this.selected = null;

    this.list.id = `suggestions-${number}`;
    this.list.role = "listbox";
    this.list.ariaLabel = "Suggestions";
    this.input.role = "combobox";
    this.input.ariaAutoComplete = "list";
    this.input.ariaExpanded = false;
    this.input.setAttribute("aria-controls", this.list.id);

    this.list.addEventListener("htmx:afterSwap", () => this.onNewSuggestions());
    // Otherwise the input would lose the focus, and the list close, before a click lands.
    this.list.addEventListener("mousedown", (event) => event.preventDefault());
    this.input.addEventListener("blur", () => this.setOpen(false));
    this.input.addEventListener("input", () => this.select(null));
    this.input.addEventListener("keydown", (event) => this.onKey(event));
  }

  get options() {
    return [...this.list.querySelectorAll("a")];
  }

  onNewSuggestions() {
    for (const [index, option] of this.options.entries()) {
      option.id = `${this.list.id}-${index}`;
    }
    this.setOpen(document.activeElement === this.input);
  }

  onKey(event) {
    if (event.isComposing) return;

    if (event.key === "ArrowDown") {
      this.moveSelection(1);
    } else if (event.key === "ArrowUp") {
      this.moveSelection(-1);
    } else if (event.key === "Enter" && this.selected) {
      this.selected.click();
    } else if (event.key === "Escape" && !this.list.hidden) {
      this.setOpen(false);
    } else {
      return;
    }
    event.preventDefault();
  }

  // The arrow keys go round the suggestions, with a stop at which none is selected.
  moveSelection(step) {
    if (this.list.hidden) this.setOpen(true);

    const stops = [null, ...this.options];
    const next = (stops.indexOf(this.selected) + step + stops.length) % stops.length;
    this.select(stops[next]);
  }

  select(option) {
    this.selected = option;
    for (const other of this.options) {
      other.ariaSelected = other === option;
    }
    this.input.setAttribute("aria-activedescendant", option ? option.id : "");
  }

  setOpen(wanted) {
    const isOpen = wanted && this.options.length > 0;
    this.list.hidden = !isOpen;
    this.input.ariaExpanded = isOpen;
    this.select(null);
  }
}

document.querySelectorAll("form.search").forEach((form, number) => new SearchBox(form, number));
