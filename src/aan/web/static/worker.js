// Lets an installed window open while the service is down, so that it can say so and reconnect.
// It stores the page's own files, which the page puts in the cache, and never any data.

self.addEventListener("install", () => self.skipWaiting());

self.addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (!["/", "/words"].includes(pathname) && !pathname.startsWith("/static/")) return;
  const saved = async () => (await caches.match(event.request, { cacheName: "aan" })) ?? Response.error();
  event.respondWith(fetch(event.request).catch(saved));
});
