// What the server can't tell apart, the browser can: a double click, a held key, a half-typed number.
if (!window.redraftGuards) {
  window.redraftGuards = true;
  const first = (type, listener) => window.addEventListener(type, listener, true);
  const drop = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const isTyping = (event) =>
    event.target.matches?.("textarea, input:not([type=checkbox], [type=radio]), [contenteditable]");
  const LINK = "[data-testid=stPageLink-NavLink]";
  const BUTTON = ":is(.stButton, .stFormSubmitButton, .stFeedback, .stDownloadButton) button";
  let unreadable = null;

  const showCited = (page) => {
    page.open = true;
    const text = page.lastElementChild;
    text.scrollTop = (text.querySelector("mark")?.offsetTop ?? 0) - 60;
    page.scrollIntoView({ block: "nearest" });
  };

  // navigator.clipboard is missing where a team reaches the app over plain HTTP.
  const copy = (button) => {
    const fill = (event) => {
      event.clipboardData.setData("text/plain", decodeURIComponent(button.dataset.copy));
      drop(event);
    };
    first("copy", fill);
    button.textContent = document.execCommand("copy") ? "Copied" : "Can't copy";
    window.removeEventListener("copy", fill, true);
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };

  first("mousedown", (event) => {
    // Leaving a field that holds such as "1.2.3" would empty it, and an empty cap is no cap.
    const field = document.activeElement;
    unreadable = field?.validity?.badInput && event.target.closest(BUTTON) ? field : null;
    if (unreadable) event.preventDefault();
  });

  first("click", (event) => {
    if (event.target.closest(LINK) && (event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.stopPropagation(); // Left to the browser, which opens a new tab.
    } else if (event.target.closest("a.rd-step")) {
      drop(event); // A change to the address would run the script again.
      const card = event.target.closest("a").hash.slice(1);
      document.querySelector(`.st-key-rd-${card}`)?.scrollIntoView();
    } else if (event.target.closest("a.rd-cite")) {
      drop(event);
      showCited(document.getElementById(event.target.closest("a").hash.slice(1)));
    } else if (event.target.closest("button.rd-copy")) {
      copy(event.target.closest("button"));
    } else if (event.detail > 1 && event.target.closest(`${BUTTON}, ${LINK}`)) {
      drop(event); // By now it may be another item's button that is under the pointer.
    } else if (unreadable) {
      drop(event);
      unreadable.reportValidity();
      unreadable = null;
    }
  });

  first("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) {
      const form = event.target.closest?.("[class*=st-key-rd-send]");
      const send = form?.querySelector("[class*=st-key-rd-act-] button");
      if (send) setTimeout(() => send.click(), 50); // Once the field has handed over its text.
    }
    if (isTyping(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    const scrolls = event.key === " " && !event.target.closest?.("button");
    if (event.repeat && /^(.|Enter)$/.test(event.key) && !scrolls) return drop(event);
    // Streamlit's shortcuts miss the keypad, and the keyboards on which a digit needs Shift.
    const digit = /^\d$/.test(event.key) ? event.key : /^Digit(\d)$/.exec(event.code)?.[1];
    const key = [...document.querySelectorAll("button kbd")].find((k) => k.textContent === digit);
    if (key) {
      drop(event);
      key.closest("button").click();
    }
  });

  // Streamlit adds an entry to history for each change to the address, so that Back would stop
  // halfway through one step. Only the first change after a click or a key adds one.
  let acted = false;
  for (const type of ["pointerdown", "keydown", "click"]) first(type, () => (acted = true));
  const push = history.pushState.bind(history);
  history.pushState = (...entry) => {
    (acted ? push : history.replaceState.bind(history))(...entry);
    acted = false;
  };
}
