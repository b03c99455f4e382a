import { Command } from "commander";
import { escapeControls } from "../escape.ts";
import { configFileOf, readSettings, settingNamed, strayVariables } from "./configuration.ts";
import { loadMaterials } from "./materials.ts";
import { readProfile } from "./profile.ts";
import { say } from "./report.ts";
import { readToml } from "./usage.ts";

const PROFILE_KEYS = ["discipline", "queue", "bucket", "class"];

/** `sluice check`. */
export function checkCommand(): Command {
  return new Command("check")
    .description("validate a shaping profile, or a configuration file and the SLUICE_* variables")
    .argument("[FILE]", "the profile or the configuration, in TOML (default: SLUICE_CONFIG, if that is set)")
    .action(async (file?: string) => {
      const summary = file !== undefined && await isProfile(file)
        ? await checkProfile(file)
        : await checkSettings(file);
      console.log("%s", escapeControls(summary));
    });
}

/** A file whose keys are all misspelt is a profile if it has a table, which no configuration does. */
async function isProfile(file: string): Promise<boolean> {
  const entries = Object.entries(await readToml(file));
  if (entries.length === 0 || entries.some(([key]) => PROFILE_KEYS.includes(key))) return true;
  return !entries.some(([key]) => settingNamed(key)) &&
    entries.some(([, value]) => typeof value === "object");
}

async function checkProfile(file: string): Promise<string> {
  const { discipline, buckets, classes } = await readProfile(file);
  const names = (named: readonly { name: string }[]) => named.map(({ name }) => name).join(", ") || "none";
  return `${file} is a valid profile (${discipline}; buckets: ${names(buckets)}; classes: ${names(classes)})`;
}

async function checkSettings(config: string | undefined): Promise<string> {
  for (const variable of strayVariables()) say(`${variable} is not a setting, and is ignored`);
  await loadMaterials(await readSettings({ config }));
  const file = configFileOf({ config });
  return file === undefined ? "The SLUICE_* variables are valid" : `${file} is a valid configuration`;
}
