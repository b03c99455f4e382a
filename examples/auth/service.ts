/** An auth service for `sluice --auth-url`. A real one would look its users up in a database. */

const USERS = new Map([
  ["ann-secret", { subject: "ann", publish: ["live/ann"], subscribe: ["live"] }],
  ["bob-secret", { subject: "bob", subscribe: ["live"], profile: "dsl" }],
]);

Deno.serve({ hostname: "127.0.0.1", port: Number(Deno.env.get("PORT") ?? 8000) }, async (request) => {
  const { token } = await request.json();
  const user = USERS.get(token);
  // The relay asks again after `ttl`, so a user who is removed loses their sessions within about a minute.
  return user ? Response.json({ ...user, ttl: 60 }) : new Response(null, { status: 403 });
});
