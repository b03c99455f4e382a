import assert from "node:assert/strict";
import project from "../deno.json" with { type: "json" };
import { VERSION } from "../lib/version.ts";

Deno.test("the code and deno.json state the same version", () => {
  assert.equal(VERSION, project.version);
});
