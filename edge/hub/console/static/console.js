// Keeps the part of a page marked data-live up to date, and asks before a form marked data-sure is sent.
"use strict";

const once = document.querySelector("[name=once]").value;

// What a link or a button does, by which it is found again in a fresh page.
function purpose(element) {
  const fields = element.form ? [element.form.action, ...new FormData(element.form)] : [];
  return JSON.stringify([element.href, element.textContent, element.closest("section")?.ariaLabel, fields]);
}

function refresh(live, fresh) {
  const focused = live.contains(document.activeElement) && purpose(document.activeElement);
  live.replaceChildren(...fresh.childNodes);
  if (!focused) return;
  live.tabIndex = -1;
  const same = [...live.querySelectorAll("a, button, summary")].find((each) => purpose(each) === focused);
  (same ?? live).focus({ preventScroll: true });
}

async function keepLive(shown) {
  const live = document.querySelector("[data-live]");
  if (!live) return;
  shown ??= live.innerHTML;
  await new Promise((wake) => setTimeout(wake, Number(live.dataset.live)));
  try {
    if (!document.hidden) {
      const answer = await fetch(location.href, { headers: { "X-Live": once }, signal: AbortSignal.timeout(10000) });
      if (answer.status >= 500) throw new Error(answer.statusText);
      const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("[data-live]");
      if (!fresh) {
        location.reload(); // it has ended, or the session has
        await new Promise((wake) => setTimeout(wake, 10000));
      } else if (fresh.innerHTML !== shown) {
        shown = fresh.innerHTML;
        refresh(live, fresh);
      }
      document.getElementById("stale").hidden = true;
    }
  } catch {
    document.getElementById("stale").hidden = false;
  }
  keepLive(shown);
}

let edited = null;
document.addEventListener("input", ({ target }) => (edited = target.closest("[data-edits]") ?? edited));

document.addEventListener("submit", (event) => {
  const form = event.target;
  const unsaved = edited && edited !== form ? "Your changes on this page are not saved, and will be lost. Go on?" : "";
  const question = [unsaved, form.dataset.sure].filter(Boolean).join(" ");
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  if (target.closest(".choices") && target.form.elements.reach) target.form.elements.reach.value = "chosen";
});

const hand = document.querySelector(".demo select");
if (hand) {
  hand.value = sessionStorage.hand ?? hand.value;
  hand.addEventListener("change", () => (sessionStorage.hand = hand.value));
}

keepLive();
