import { request } from "./api.js";
import { byId } from "./dom.js";

// askForToken hides all figures. Each change of reader reloads the page, at the same address.
export function askForToken() {
  document.body.className = "signed-out";
  byId("token").focus();
}

byId("sign-in").addEventListener("submit", async (event) => {
  event.preventDefault();
  const token = byId("token").value.trim();
  try {
    if (!/^[!-~]+$/.test(token)) {
      throw new Error("That is not a token.");
    }
    await request("session", { method: "POST", headers: { Authorization: `Bearer ${token}` } });
    location.reload();
  } catch (failure) {
    byId("refusal").textContent = failure.message;
  }
});

addEventListener("click", ({ target }) => {
  if (target.id === "sign-out") {
    request("session", { method: "DELETE" }).finally(() => location.reload());
  }
});
