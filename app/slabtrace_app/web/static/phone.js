// Adding a phone: the page that shows the code, and the page that the code opens.
import { sayFailure } from "./actions.js";
import { post } from "./api.js";

const byId = (id) => document.getElementById(id);

byId("new-code")?.addEventListener("submit", (event) => {
  event.preventDefault();
  post("/phone/code", Object.fromEntries(new FormData(event.target))).then(({ link, svg }) => {
    Object.assign(byId("code").querySelector("a"), { href: link, innerHTML: svg });
    byId("code").hidden = false;
    byId("code").scrollIntoView({ block: "nearest" });
  }, sayFailure);
});

if (byId("redeem")) {
  const key = location.hash.slice(1);
  byId("redeem").elements.key.value = key;
  byId("redeem").hidden = !key;
  byId("no-code").hidden = Boolean(key);
}

// A browser registers a service worker only over a connection that it trusts.
if (byId("trust")) {
  navigator.serviceWorker?.register("/station-worker.js", { scope: "/station" }).then(() => {
    byId("trust").hidden = true;
    byId("trusted").hidden = false;
  }, () => {});
}
