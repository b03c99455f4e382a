import assert from "node:assert/strict";
import { connect, RequestCode } from "../../lib/mod.ts";
import { assertFlows } from "../support/embedding.ts";
import { localRelay } from "../support/relay.ts";
import made from "./release_83be02c.json" with { type: "json" };
import { httpService } from "./support.ts";

Deno.test("A key and a token that release 83be02c made are good, from a file or a URL", async () => {
  await using service = await httpService(() => made.key);
  for (const authKey of [JSON.stringify(made.key), service.url]) {
    await using relay = await localRelay({ authKey });
    const ann = await connect(relay.ws, { token: made.token });
    await assertFlows(ann, ann, "live/ann");
    await assert.rejects(ann.announce("live/bob"), { code: RequestCode.UNAUTHORIZED });
    assert.equal(relay.sessions()[0].view().profile, "dsl");
  }
});
