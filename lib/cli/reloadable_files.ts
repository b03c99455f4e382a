/** The files that settings name, and what a relay makes of them. */

import { join } from "node:path";
import { type Key, parseKeys } from "../auth/mod.ts";
import { isHttpUrl, type RelayChanges, type RelayOptions } from "../relay/mod.ts";
import { ProfileError, type ShapeProfile, SHIPPED_PROFILES } from "../shape/mod.ts";
import { messageOf } from "../transport/log.ts";
import { loadCertificate } from "../transport/mod.ts";
import { filesOfProfile } from "./bandwidth_traces.ts";
import { loadProfile, readProfile } from "./profile.ts";
import type { SettingKey, Settings } from "./settings.ts";
import { readText, unreadable, UsageError } from "./usage.ts";

/** Something that a relay reads from files, at start and whenever they change. */
export interface ReloadableFiles {
  /** What the log calls it. */
  readonly name: string;
  /** The settings that name the files. Nothing is read unless the first of them is set. */
  readonly keys: readonly SettingKey[];
  files(settings: Settings): string[];
  /** Rejects with a UsageError or a ProfileError that names the file and the cause. */
  load(settings: Settings): Promise<RelayChanges>;
}

/** Everything that a running relay can reload. */
export const RELOADABLE: readonly ReloadableFiles[] = [{
  name: "the certificate",
  keys: ["cert", "key"],
  files: ({ cert, key }) => [cert!, key!],
  async load({ cert, key }) {
    const certificate = await loadCertificate(cert!, key!).catch((error) => {
      throw new UsageError(messageOf(error), { cause: error });
    });
    if (certificate.expires > new Date()) return { certificate };
    throw new UsageError(`the certificate in ${cert} expired at ${certificate.expires.toISOString()}`);
  },
}, {
  name: "the profile",
  keys: ["profile"],
  files: ({ profile }) => SHIPPED_PROFILES.includes(profile) ? [] : filesOfProfile(profile),
  load: async ({ profile }) => ({ profile: await loadProfile(profile) }),
}, {
  name: "the folder of profiles",
  keys: ["profileDir"],
  files: ({ profileDir }) => profilesIn(profileDir!).flatMap(filesOfProfile),
  load: async ({ profileDir }) => ({ plans: await Promise.all(profilesIn(profileDir!).map(readProfile)) }),
}, {
  name: "the keys",
  keys: ["authKey"],
  files: ({ authKey }) => isHttpUrl(authKey!) ? [] : [authKey!],
  load: async ({ authKey }) => ({ authKey: isHttpUrl(authKey!) ? authKey : (await readKeys(authKey!)).text }),
}, {
  name: "the events' secret",
  keys: ["eventsSecretFile"],
  files: ({ eventsSecretFile }) => [eventsSecretFile!],
  load: async ({ eventsSecretFile }) => ({ eventsSecret: await readToken(eventsSecretFile!) }),
}, {
  name: "the admin token",
  keys: ["adminTokenFile"],
  files: ({ adminTokenFile }) => [adminTokenFile!],
  load: async ({ adminTokenFile }) => ({ adminToken: await readToken(adminTokenFile!) }),
}];

/** The reloadable files that the settings name. */
export function reloadableOf(settings: Settings): ReloadableFiles[] {
  return RELOADABLE.filter(({ keys }) => settings[keys[0]!] !== undefined);
}

/** Reads all that the settings name. Rejects with a UsageError that has a line for each fault. */
export async function loadFiles(settings: Settings): Promise<RelayOptions> {
  const all: RelayOptions = settings.ca === undefined ? {} : { ca: await readCa(settings.ca) };
  const faults: string[] = [];
  for (const reloadable of reloadableOf(settings)) {
    try {
      Object.assign(all, await reloadable.load(settings));
    } catch (error) {
      if (!(error instanceof UsageError || error instanceof ProfileError)) throw error;
      faults.push(...error.faults);
    }
  }
  if (all.plans) faults.push(...unknownClientProfiles(settings, all.plans));
  if (faults.length > 0) throw new UsageError(faults);
  return all;
}

function unknownClientProfiles(
  { clientProfiles = [], profileDir }: Settings,
  plans: readonly ShapeProfile[],
): string[] {
  const names = plans.map(({ name }) => name);
  return clientProfiles.filter((name) => !names.includes(name) && !SHIPPED_PROFILES.includes(name)).map((
    name,
  ) =>
    `--client-profiles: no profile is named "${name}": ${profileDir} has ${names.join(", ") || "none"}, ` +
    `and the shipped profiles are ${SHIPPED_PROFILES.join(", ")}`
  );
}

/** Reads a JWK or a JWKS. */
export async function readKeys(file: string): Promise<{ text: string; keys: Key[] }> {
  const text = await readText(file);
  return {
    text,
    keys: await parseKeys(text).catch((error) =>
      Promise.reject(new UsageError(`${file}: ${messageOf(error)}`))
    ),
  };
}

/** Reads a file that holds one token. */
export async function readToken(file: string): Promise<string> {
  const token = (await readText(file)).trim();
  if (/^[!-~]+$/.test(token)) return token;
  throw new UsageError(`${file} must hold one token: printable ASCII, with no spaces`);
}

/** Reads certificates to trust. */
export async function readCa(file: string): Promise<string> {
  const pem = await readText(file);
  if (!pem.includes("-----BEGIN CERTIFICATE-----")) throw new UsageError(`${file} holds no PEM certificate`);
  return pem;
}

function profilesIn(folder: string): string[] {
  try {
    return [...Deno.readDirSync(folder)].map(({ name }) => name).filter((name) =>
      /^[^.].*\.toml$/i.test(name)
    ).sort().map((name) => join(folder, name));
  } catch (error) {
    throw unreadable(folder, error);
  }
}
