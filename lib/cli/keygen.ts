import { Command } from "commander";
import { generateKey, publicHalf } from "../auth/mod.ts";
import { readKeys } from "./materials.ts";
import { UsageError } from "./usage.ts";

/** `sluice keygen`. */
export function keygenCommand(): Command {
  return new Command("keygen")
    .description("print a new private JWK for signing tokens")
    .option("--public <FILE>", "print the public half of the keys in this file instead")
    .action(async (flags: { public?: string }) => {
      console.log(
        "%s",
        JSON.stringify(flags.public === undefined ? await generateKey() : await halvesIn(flags.public)),
      );
    });
}

async function halvesIn(file: string): Promise<unknown> {
  const halves = (await readKeys(file)).keys.map(({ jwk }) => publicHalf(jwk));
  if (halves.some(({ k }) => k)) {
    throw new UsageError(`${file} holds a shared secret, which has no public half`);
  }
  return halves.length === 1 ? halves[0] : { keys: halves };
}
