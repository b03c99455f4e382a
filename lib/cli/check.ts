import { Command } from "commander";
import { escapeControls } from "../escape.ts";
import { readProfile } from "./profile.ts";

/** `sluice check`. */
export function checkCommand(): Command {
  return new Command("check")
    .description("validate a shaping profile")
    .argument("<FILE>", "the profile, in TOML")
    .action(check);
}

async function check(file: string): Promise<void> {
  const { discipline, buckets, classes } = await readProfile(file);
  const names = (named: readonly { name: string }[]) => named.map(({ name }) => name).join(", ") || "none";
  const summary = `${discipline}; buckets: ${names(buckets)}; classes: ${names(classes)}`;
  console.log("%s", escapeControls(`${file} is a valid profile (${summary})`));
}
