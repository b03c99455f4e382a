import type * as wire from "../../lib/wire/mod.ts";
import { testWithVectors } from "../support/vectors.ts";
import { assertMessage, at } from "./support.ts";

const track = { namespace: ["a"], name: "t" };

const MEANINGS: wire.Message[] = [
  { kind: "SETUP", implementation: "ShakaPlayer/v5.3.8" },
  {
    kind: "SUBSCRIBE",
    id: 0,
    track,
    params: {
      forward: true,
      priority: 0,
      filter: { kind: "next" },
      fill: { filter: { kind: "relative", groups: 1 } },
    },
  },
  { kind: "FETCH", id: 2, track, params: { filter: { kind: "absolute", start: at(0, 0), end: at(0, 0) } } },
];

testWithVectors<{ vectors: { hex: string }[] }>(
  "draft22-shaka.json",
  "Shaka Player's draft 22 messages are read, and written byte for byte",
  ({ vectors }) => MEANINGS.forEach((message, index) => assertMessage(vectors[index]!.hex, message)),
);
