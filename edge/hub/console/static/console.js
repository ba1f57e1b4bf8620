// Keeps the part of a page marked data-live up to date, and asks before a form marked data-sure is sent.
"use strict";

let isLeaving = false;

async function keepLive(shown) {
  const live = document.querySelector("[data-live]");
  if (!live) return;
  await new Promise((wake) => setTimeout(wake, Number(live.dataset.live)));
  try {
    if (!document.hidden && !isLeaving) {
      const answer = await fetch(location.href, { headers: { "X-Live": "1" }, signal: AbortSignal.timeout(10000) });
      if (answer.status >= 500) throw new Error(answer.statusText);
      const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("[data-live]");
      if (isLeaving) return;
      if (!fresh) return location.reload(); // it has ended, or the session has
      if (fresh.innerHTML !== (shown ?? live.innerHTML)) {
        shown = fresh.innerHTML;
        live.replaceChildren(...fresh.childNodes);
      }
      document.getElementById("stale").hidden = true;
    }
  } catch {
    document.getElementById("stale").hidden = isLeaving;
  }
  keepLive(shown);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.sure && !confirm(form.dataset.sure)) return event.preventDefault();
  if (form.closest("[data-live]")) {
    isLeaving = true; // a door may take a while to answer, and must not be asked twice
    event.submitter.disabled = true;
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.closest(".choices")) target.form.elements.reach.value = "chosen";
});

const hand = document.querySelector(".demo select");
if (hand) {
  hand.value = sessionStorage.hand ?? hand.value;
  hand.addEventListener("change", () => (sessionStorage.hand = hand.value));
}

keepLive();
