import { Command } from "commander";
import { escapeControls } from "../../escape.ts";
import { engineLibraryFor } from "../../relay/checks.ts";
import { describeProfile } from "../../shape/describe_profile.ts";
import { type ShapeProfile, SHIPPED_PROFILES, shippedProfile, warningsOf } from "../../shape/mod.ts";
import { configFileOf, inFlags, readSettings, settingNamed, strayVariables } from "../configuration.ts";
import { loadFiles } from "../reloadable_files.ts";
import { readProfile } from "../profile.ts";
import { say } from "../report.ts";
import { readToml } from "../usage.ts";

const PROFILE_KEYS = ["seed", "discipline", "queue", "bucket", "class"];

/** `sluice check`. */
export function checkCommand(): Command {
  return new Command("check")
    .description("validate a shaping profile, or a configuration file and the SLUICE_* variables")
    .argument(
      "[FILE]",
      "a shipped profile's name, or a profile or a configuration in TOML (default: SLUICE_CONFIG, if that is set)",
    )
    .action(async (file?: string) => {
      const summary = await (file === undefined ? checkSettings() : checkFile(file));
      console.log("%s", escapeControls(summary));
    });
}

async function checkFile(file: string): Promise<string> {
  if (SHIPPED_PROFILES.includes(file)) return checkProfile(file, shippedProfile(file));
  const document = await readToml(file);
  if (isProfile(document)) return checkProfile(file, await readProfile(file));
  const summary = await checkSettings(file);
  return Object.keys(document).length > 0
    ? summary
    : `${file} sets nothing: it is valid as a profile or a configuration`;
}

/** A file whose keys are all misspelt is a profile if it has a table, unless that holds settings. */
function isProfile(document: Record<string, unknown>): boolean {
  const keys = Object.keys(document);
  if (keys.some((key) => PROFILE_KEYS.includes(key))) return true;
  const tables = Object.values(document).flat().filter((value) => typeof value === "object");
  return tables.length > 0 &&
    ![...keys, ...tables.flatMap((table) => Object.keys(table!))].some(settingNamed);
}

function checkProfile(file: string, profile: ShapeProfile): string {
  return `${file} is a valid profile (${describeProfile(profile)})${warn([[file, profile]])}`;
}

/** Prints the warnings of the profiles, each under its label. Returns what the verdict should add. */
function warn(profiles: readonly (readonly [label: string, ShapeProfile])[]): string {
  const lines = profiles.flatMap(([label, profile]) =>
    warningsOf(profile).map((line) => `${label}: ${line}`)
  );
  for (const line of lines) say(`warning: ${line}`);
  return lines.length === 0 ? "" : `, with ${lines.length} warning${lines.length > 1 ? "s" : ""}`;
}

async function checkSettings(config?: string): Promise<string> {
  for (const variable of strayVariables()) say(`${variable} is not a setting, and is ignored`);
  const settings = await readSettings({ config });
  using _library = await engineLibraryFor(settings).catch(inFlags);
  const { profile, plans = [] } = await loadFiles(settings);
  const profiles = typeof profile === "object" ? [profile, ...plans] : plans;
  const warned = warn(profiles.map((each) => [`the profile ${each.name}`, each]));
  const file = configFileOf({ config });
  return file === undefined
    ? `The SLUICE_* variables are valid${warned}`
    : `${file} is a valid configuration${warned}`;
}
