/** Where settings come from: flags override `SLUICE_*` variables, which override the configuration file. */

import { dirname, resolve } from "node:path";
import { type Command, Option } from "commander";
import { isWildcard } from "../address.ts";
import { OptionError } from "../option_error.ts";
import { isHttpUrl } from "../relay/mod.ts";
import { didYouMean } from "../schema.ts";
import { SHIPPED_PROFILES } from "../shape/mod.ts";
import { type Setting, type SettingKey, SETTINGS, type Settings, spell, SWITCH } from "./settings.ts";
import { parserOf, readToml, UsageError } from "./usage.ts";

/** The settings that the command line gives, and the file that it names. */
export type Flags = Partial<Settings> & { readonly config?: string };

const variableOf = (key: string) => `SLUICE_${spell(key, "_").toUpperCase()}`;

/** Gives a command a flag for each setting. */
export function addSettings(command: Command): Command {
  command.option(
    "--config <FILE>",
    "TOML with these settings; flags override SLUICE_* variables, which override it",
  );
  for (const [key, { value, help, parse, usual, many }] of SETTINGS) {
    const flag = `--${spell(key, "-")}`;
    const read = parserOf(flag, parse);
    command.addOption(
      new Option(`${flag} <${value}>`, usual ? `${help} (default: ${usual})` : help)
        .argParser((text, before: unknown = []) => many ? [before, read(text)].flat() : read(text)),
    );
  }
  return command;
}

/** The configuration file that is in force, if any. */
export function configFileOf({ config }: Flags): string | undefined {
  return config ?? (Deno.env.get("SLUICE_CONFIG") || undefined);
}

/** Gathers the settings. Rejects with a UsageError that has a line for each fault. */
export async function readSettings(flags: Flags): Promise<Settings> {
  const file = configFileOf(flags);
  const faults: string[] = [];
  const read = ({ parse, many }: Setting, texts: readonly string[], where: string): unknown => {
    try {
      return many ? texts.flatMap(parse) : parse(texts[0]!);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      return void faults.push(`${where}: ${error.message}`);
    }
  };
  const written = new Map<SettingKey, unknown>();
  for (const [name, value] of Object.entries(file === undefined ? {} : await readToml(file))) {
    const where = `${file}: ${name}`;
    const [key, setting] = settingNamed(name) ?? [];
    const fault = !key
      ? `no such setting${hintFor(name, value)}`
      : written.has(key)
      ? "it is given twice"
      : shapeFault(value, setting!);
    if (fault) faults.push(`${where}: ${fault}`);
    else {
      const texts = [value].flat().map((each) => besides(file!, String(each), setting!));
      written.set(key!, read(setting!, texts, where));
    }
  }
  const settings = Object.fromEntries(SETTINGS.map(([key, setting]) => {
    const variable = Deno.env.get(variableOf(key));
    const given = flags[key] ?? (variable ? read(setting, [variable], variableOf(key)) : written.get(key));
    return [key, given ?? (setting.usual && setting.parse(setting.usual))];
  })) as Settings;
  if (faults.length === 0) faults.push(...conflictsIn(settings));
  if (faults.length > 0) throw new UsageError(faults);
  return settings;
}

/** The setting that a key of a configuration file means, with `_` or `-` between its words. */
export function settingNamed(name: string): [SettingKey, Setting] | undefined {
  return SETTINGS.find(([key]) => spell(key, "_") === name.replaceAll("-", "_"));
}

/** The `SLUICE_*` variables that are no setting. They are no error, since Kubernetes makes some for a service. */
export function strayVariables(): string[] {
  const known = ["config", ...SETTINGS.map(([key]) => key)].map(variableOf);
  return Object.keys(Deno.env.toObject()).filter((name) =>
    name.startsWith("SLUICE_") && !known.includes(name)
  );
}

/** Throws the error. The faults of an OptionError begin with the name of an option, which becomes that of its flag. */
export function inFlags(error: unknown): never {
  if (!(error instanceof OptionError)) throw error;
  const faults = error.faults.map((fault) => fault.replace(/^\w+(?=:)/, (key) => `--${spell(key, "-")}`));
  throw new UsageError(faults, { cause: error });
}

function isTable(value: unknown): boolean {
  return typeof value === "object" && !Array.isArray(value) && !(value instanceof Date);
}

function shapeFault(value: unknown, { many, value: kind }: Setting): string | undefined {
  if (Array.isArray(value) && !many) return "it takes one value, not a list";
  if (kind === SWITCH && typeof value === "boolean") return undefined;
  const wrong = [value].flat().some((each) => typeof each === "object" || typeof each === "boolean");
  return wrong ? `write its ${kind} in quotes` : undefined;
}

function hintFor(name: string, value: unknown): string {
  if (isTable(value)) return ": the file has no tables, and `sluice serve --help` lists its keys";
  return didYouMean(name, SETTINGS.map(([key]) => spell(key, "_")));
}

/** A path in a configuration file is relative to that file. */
function besides(file: string, text: string, { value }: Setting): string {
  const isPath = /^(FILE|DIR)$/.test(value) ||
    (value === "NAME_OR_FILE" && !SHIPPED_PROFILES.includes(text)) ||
    (value === "FILE_OR_URL" && !isHttpUrl(text));
  return isPath && text.trim() !== "" ? resolve(dirname(file), text) : text;
}

function* conflictsIn(settings: Settings): Generator<string> {
  const { cert, key, authKey, publicPublish, publicSubscribe, maxObjectSize, maxUnfinishedBytes } = settings;
  if ((cert === undefined) !== (key === undefined)) yield "--cert and --key must be given together";
  if (authKey === undefined && !settings.authUrl && (publicPublish?.length || publicSubscribe?.length)) {
    yield "--public-publish and --public-subscribe need --auth-key or --auth-url: otherwise everything is public";
  }
  if (authKey !== undefined && settings.authUrl) {
    yield "--auth-url takes the place of --auth-key: the service is given each session's token";
  }
  for (const name of ["authIssuer", "authAudience", "authProfileClaim"] as const) {
    if (settings[name]?.length && authKey === undefined) yield `--${spell(name, "-")} needs --auth-key`;
  }
  if (settings.eventsSecretFile && !settings.eventsUrl) yield "--events-secret-file needs --events-url";
  const plans = settings.clientProfiles?.filter((name) => !SHIPPED_PROFILES.includes(name)) ?? [];
  if (plans.length > 0 && settings.profileDir === undefined) {
    yield `--client-profiles: no profile is named "${plans[0]}": there is no --profile-dir, ` +
      `and the shipped profiles are ${SHIPPED_PROFILES.join(", ")}`;
  }
  const { cluster, advertise, listen } = settings;
  if (advertise && !cluster) yield "--advertise needs --cluster";
  if (advertise && isWildcard(advertise)) yield "--advertise must be an address that other nodes can dial";
  if (cluster && !advertise && isWildcard(listen)) {
    yield "--cluster needs --advertise when --listen is every address";
  }
  if (settings.drafts?.length === 0) yield "--drafts must name at least one draft";
  if (maxObjectSize! > maxUnfinishedBytes!) yield "--max-unfinished-bytes must be at least --max-object-size";
}
