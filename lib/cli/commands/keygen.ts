import { Command } from "commander";
import type { JWK } from "jose";
import { generateKey, publicHalf } from "../../auth/mod.ts";
import { readKeys } from "../reloadable_files.ts";
import { UsageError } from "../usage.ts";

/** `sluice keygen`. */
export function keygenCommand(): Command {
  return new Command("keygen")
    .description("print a new private JWK for signing tokens")
    .option("--public <FILE...>", "print the public half of the keys in these files instead")
    .action(async (flags: { public?: string[] }) => {
      const keys = flags.public
        ? (await Promise.all(flags.public.map(halvesIn))).flat()
        : [await generateKey()];
      console.log("%s", JSON.stringify(keys.length === 1 ? keys[0] : { keys }));
    });
}

async function halvesIn(file: string): Promise<JWK[]> {
  const halves = (await readKeys(file)).keys.map(({ jwk }) => publicHalf(jwk));
  if (halves.some(({ k }) => k)) {
    throw new UsageError(`${file} holds a shared secret, which has no public half`);
  }
  return halves;
}
