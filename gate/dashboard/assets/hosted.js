"use strict";

// While a job runs, its page is fetched again and put in the place of this one.
async function follow(shown) {
  while (document.querySelector("[data-live]")) {
    await new Promise((done) => setTimeout(done, document.hidden ? 10000 : 1000));
    try {
      const answer = await fetch(location.pathname);
      if (answer.redirected || answer.status === 404) return location.reload();
      const text = await answer.text();
      if (!answer.ok || text === shown) continue;
      shown = text;
      const opened = [...document.querySelectorAll("main details")].map((each) => each.open);
      const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("main");
      fresh.querySelectorAll("details").forEach((each, index) => (each.open ||= opened[index] ?? false));
      // A button that is replaced between its press and its release would not be clicked.
      const pressed = document.querySelector("main button:active");
      if (pressed) shown = "";
      else document.querySelector("main").replaceWith(fresh);
    } catch {
      continue; // The server may be restarting.
    }
  }
}

// The server refuses a larger file unread, which a browser may show as a broken connection.
for (const input of document.querySelectorAll("input[data-most-bytes]")) {
  input.addEventListener("change", () => {
    const isTooLarge = input.files[0]?.size > Number(input.dataset.mostBytes);
    input.setCustomValidity(isTooLarge ? "This file is larger than the limit of 100 MiB." : "");
  });
}

follow("");
