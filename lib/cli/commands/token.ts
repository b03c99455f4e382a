import { Command } from "commander";
import { issueToken } from "../../auth/mod.ts";
import { messageOf } from "../../transport/log.ts";
import { parseTime } from "../../units.ts";
import { readKeys } from "../reloadable_files.ts";
import { say } from "../report.ts";
import { parserOf, UsageError } from "../usage.ts";
import { atLeast, parsePrefix } from "../values.ts";

interface TokenFlags {
  readonly key: string;
  readonly publish?: string[];
  readonly subscribe?: string[];
  readonly path?: string;
  readonly profile?: string;
  readonly profileClaim?: string;
  readonly subject?: string;
  readonly issuer?: string;
  readonly audience?: string[];
  readonly ttl?: number;
}

const DEFAULT_TTL = "1h";

/** `sluice token`. */
export function tokenCommand(): Command {
  const prefixes =
    (flag: string) => (text: string, before: string[] = []) => [...before, parserOf(flag, parsePrefix)(text)];
  return new Command("token")
    .description("print a JWT that a relay with --auth-key accepts")
    .requiredOption("--key <FILE>", "the private JWK to sign with")
    .option(
      "--publish <PREFIX>",
      "allow publishing under it, or with / everywhere; repeatable",
      prefixes("--publish"),
    )
    .option(
      "--subscribe <PREFIX>",
      "the same for subscribing, fetching and discovery",
      prefixes("--subscribe"),
    )
    .option("--path <PATH>", "the only URL path that it is good on (default: any)")
    .option("--profile <NAME>", "the shaping profile of its holder")
    .option("--profile-claim <NAME>", "the claim that names the profile (default: profile)")
    .option("--subject <NAME>", "who its holder is: the claim sub")
    .option("--issuer <NAME>", "who issues it: the claim iss")
    .option(
      "--audience <NAME>",
      "whom it is for: the claim aud; repeatable",
      (name: string, before: string[] = []) => [...before, name],
    )
    .option(
      "--ttl <TIME>",
      `how long it lasts (default: ${DEFAULT_TTL})`,
      parserOf("--ttl", atLeast("1s", parseTime)),
    )
    .action(token);
}

async function token({ key, ttl = parseTime(DEFAULT_TTL), ...claims }: TokenFlags): Promise<void> {
  const { text } = await readKeys(key);
  if (!claims.publish && !claims.subscribe) {
    say("with neither --publish nor --subscribe, this token allows only what is public");
  }
  const audience = claims.audience?.length === 1 ? claims.audience[0] : claims.audience;
  console.log(
    await issueToken({ ...claims, audience, ttl: ttl / 1000 }, text).catch((error) => {
      throw new UsageError(`${key}: ${messageOf(error)}`, { cause: error });
    }),
  );
}
