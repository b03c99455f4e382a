import assert from "node:assert/strict";
import { RequestCode } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";

/** `+suffix` for NAMESPACE, `-suffix` for NAMESPACE_DONE, and the kind of anything else. */
const news = ({ messages }) =>
  messages.map(({ kind, suffix }) => suffix ? (kind === "NAMESPACE" ? "+" : "-") + suffix.join("/") : kind);

rigTest("a namespace is heard of whether it or the watcher came first", async (rig) => {
  const early = await rig.settled(rig.peer().discover("a"));
  const announcement = await rig.settled(rig.peer().announce("a/b/c"));
  const late = await rig.settled(rig.peer().discover("a"));
  assert.deepEqual(announcement.kinds, ["REQUEST_OK"]);
  for (const watcher of [early, late]) assert.deepEqual(news(watcher), ["REQUEST_OK", "+b/c"]);
});

rigTest("prefixes match whole fields, and the empty one matches all", async (rig) => {
  await rig.announcer("foo");
  await rig.announcer("foobar/x");
  const [foo, all] = await rig.settled([rig.peer().discover("foo"), rig.peer().discover("")]);
  assert.deepEqual(news(foo), ["REQUEST_OK", "+"]);
  assert.deepEqual(news(all), ["REQUEST_OK", "+foo", "+foobar/x"]);
});

rigTestBothWays("a namespace is withdrawn when its last announcer cancels or leaves", async (rig) => {
  const watcher = rig.peer().discover("a");
  const [first, second] = await rig.settled([rig.peer().announce("a/b"), rig.peer().announce("a/b")]);
  first.peer.close();
  await rig.settle();
  assert.deepEqual(news(watcher), ["REQUEST_OK", "+b"]);
  second.cancel();
  await rig.settle(1000);
  assert.deepEqual(news(watcher), ["REQUEST_OK", "+b", "-b"]);
  assert.equal((await rig.settled(watcher.peer.subscribe("a/b/t"))).refusal, RequestCode.DOES_NOT_EXIST);
});

rigTest("one session's prefixes may not overlap until the first is cancelled", async (rig) => {
  const peer = rig.peer();
  const first = await rig.settled(peer.discover("a/b"));
  const others = await rig.settled(["a", "a/b", "a/b/c", "a/c"].map((prefix) => peer.discover(prefix)));
  const { PREFIX_OVERLAP } = RequestCode;
  assert.deepEqual(others.map((o) => o.refusal), [PREFIX_OVERLAP, PREFIX_OVERLAP, PREFIX_OVERLAP, undefined]);
  await rig.settled(first.cancel());
  assert.deepEqual((await rig.settled(peer.discover("a/b/c"))).kinds, ["REQUEST_OK"]);
});

rigTest("a prefix update withdraws the old suffixes before its OK and gives the new after", async (rig) => {
  await rig.announcer("a/x");
  await rig.announcer("b/y");
  const watcher = await rig.settled(rig.peer().discover("a"));
  await rig.settled(watcher.update({ prefix: ["b"] }));
  await rig.announcer("a/z");
  assert.deepEqual(news(watcher), ["REQUEST_OK", "+x", "-x", "REQUEST_OK", "+y"]);
});

rigTest("a prefix update that overlaps ends that request and frees its prefix", async (rig) => {
  const peer = rig.peer();
  const [a] = await rig.settled([peer.discover("a"), peer.discover("b")]);
  await rig.settled(a.update({ prefix: ["b", "c"] }));
  assert.deepEqual([a.refusal, a.end], [RequestCode.PREFIX_OVERLAP, "fin"]);
  assert.deepEqual((await rig.settled(peer.discover("a"))).kinds, ["REQUEST_OK"]);
});

rigTest("sessions meet only under one path, whatever their query", async (rig) => {
  await rig.announcer("live", { path: "/room?x=1" });
  await rig.announcer("root", { path: "" });
  const watch = async (path) => news(await rig.settled(rig.peer({ path }).discover(""))).slice(1);
  assert.deepEqual([await watch("/room"), await watch("/"), await watch("/other")], [
    ["+live"],
    ["+root"],
    [],
  ]);
  assert.deepEqual((await rig.subscriber({}, { path: "/room?y=2" })).kinds, ["SUBSCRIBE_OK"]);
  assert.equal((await rig.subscriber()).refusal, RequestCode.DOES_NOT_EXIST);
});
