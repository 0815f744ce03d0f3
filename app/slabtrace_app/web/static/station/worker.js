// The service worker: it serves the station's page from the cache while the plant is out of reach.
const ANSWER_WITHIN_MS = 4000;
let isOffline = false;

async function respond(request) {
  const isPage = request.mode === "navigate";
  const cached = await caches.match(request, { ignoreSearch: true });
  if (!cached) return fetch(request);
  if (isOffline && !isPage) return cached;
  const late = new Promise((resolve) => setTimeout(resolve, ANSWER_WITHIN_MS));
  const fresh = await Promise.race([fetch(request).catch(() => null), late]);
  const failed = !fresh || fresh.status >= 500;
  if (isPage) isOffline = failed;
  return failed ? cached : fresh;
}

addEventListener("install", () => skipWaiting());
addEventListener("activate", (event) => event.waitUntil(clients.claim()));
addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (pathname === "/station" || pathname.startsWith("/static/")) event.respondWith(respond(event.request));
});
