/** The server's certificate: made here and renewed, or read from files. */

import {
  createHash,
  createPrivateKey,
  createPublicKey,
  generateKeyPairSync,
  type KeyObject,
  X509Certificate,
} from "node:crypto";
import { withoutBrackets } from "../address.ts";
import type { Clock, Timer } from "../clock.ts";
import { textOfFile } from "../text_file.ts";
import { log, messageOf } from "./log.ts";
import { signCertificate } from "./x509.ts";

/** A certificate chain and its private key. */
export interface Certificate {
  /** PEM, the leaf first. */
  cert: string;
  /** PEM. */
  key: string;
  /** The SHA-256 of the leaf, in hex. */
  sha256: string;
  /** When the leaf expires. */
  expires: Date;
  /** Whether it was made here, and so may be replaced. False for any that was read from a file. */
  selfSigned: boolean;
}

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
/** Browsers pin only ECDSA P-256 certificates that are valid for less than 14 days. */
const LIFETIME = 13 * DAY;
/** For clients whose clocks are behind. */
const BACKDATING = HOUR;
const RENEWAL_MARGIN = 3 * DAY;

/** Makes a certificate that a browser can pin, for the loopback names and `hosts`. */
export function selfSignedCertificate(
  { hosts = [], now = new Date() }: { hosts?: string[]; now?: Date } = {},
): Certificate {
  const keys = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const leaf = new X509Certificate(signCertificate({
    commonName: "Sluice",
    hosts: [...new Set(["localhost", "127.0.0.1", "::1", ...hosts.map(withoutBrackets)])],
    notBefore: new Date(now.getTime() - BACKDATING),
    notAfter: new Date(now.getTime() + LIFETIME),
  }, keys));
  return {
    cert: leaf.toString(),
    key: keys.privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
    sha256: sha256(leaf.raw),
    expires: new Date(leaf.validTo),
    selfSigned: true,
  };
}

/**
 * Calls `apply` with a successor three days before each self-signed certificate expires, until the timer is
 * cancelled. Any other certificate is left alone. `now` gives the wall time.
 */
export function renewCertificate(
  current: Certificate,
  apply: (next: Certificate) => void,
  { clock, hosts, now = () => new Date() }: { clock: Clock; hosts?: string[]; now?: () => Date },
): Timer {
  // A monotonic clock stands still while the machine sleeps, so one long timer would be late.
  let timer = current.selfSigned ? clock.after(HOUR, check) : undefined;

  function check(): void {
    timer = clock.after(HOUR, check);
    const left = current.expires.getTime() - now().getTime();
    // With more left than it ever had, the wall clock was set back and the certificate is not valid yet.
    if (left > RENEWAL_MARGIN && left <= LIFETIME + BACKDATING) return;
    try {
      const next = selfSignedCertificate({ hosts, now: now() });
      apply(next);
      current = next;
    } catch (error) {
      log.error("Could not renew the certificate, and will try again in an hour: {error}", { error });
    }
  }

  return { cancel: () => timer?.cancel() };
}

const CERTIFICATE_BLOCK = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
const KEY_BLOCK = /-----BEGIN ((?:\w+ )?PRIVATE KEY)-----[^]+?-----END \1-----/;

/** Reads a PEM chain and its key, which may share a file. Rejects with one line that names file and cause. */
export async function loadCertificate(certFile: string, keyFile: string): Promise<Certificate> {
  const pem = { cert: await readText(certFile, "certificate"), key: await readText(keyFile, "key") };
  return parseCertificate(pem, { cert: certFile, key: keyFile });
}

/** Reads a PEM chain and its key. Throws one line that names the cause, and the file if they came from `files`. */
export function parseCertificate(pem: Record<"cert" | "key", string>, files?: typeof pem): Certificate {
  const [certText, keyText] = [pem.cert.replaceAll("\r", ""), pem.key.replaceAll("\r", "")];
  const badCert = (cause: string) =>
    new Error(`${files ? `the certificate file ${files.cert}` : "cert"} ${cause}`);
  const badKey = (cause: string) => new Error(`${files ? `the key file ${files.key}` : "key"} ${cause}`);

  const chain = certText.match(CERTIFICATE_BLOCK);
  if (!chain) {
    throw badCert(
      KEY_BLOCK.test(certText)
        ? `holds a private key: are the two ${files ? "files " : ""}swapped?`
        : "holds no PEM certificate",
    );
  }
  const key = KEY_BLOCK.exec(keyText)?.[0];
  if (!key) {
    throw badKey(
      keyText.match(CERTIFICATE_BLOCK) ? "holds a certificate and no key" : "holds no PEM private key",
    );
  }
  if (/BEGIN ENCRYPTED|Proc-Type: *4,ENCRYPTED/.test(key)) {
    throw badKey("is encrypted: decrypt it with `openssl pkey`");
  }

  let leaf: X509Certificate;
  let publicKey: KeyObject;
  try {
    leaf = chain.map((block) => new X509Certificate(block))[0]!;
  } catch {
    throw badCert("holds a damaged certificate");
  }
  try {
    publicKey = createPublicKey(createPrivateKey(key));
  } catch {
    throw badKey("holds a key that is damaged or of an unsupported kind");
  }
  if (!isUsable(publicKey)) {
    throw badKey("holds a key that TLS cannot use here: take ECDSA P-256, or RSA of 2048 bits or more");
  }
  const spki = { type: "spki", format: "der" } as const;
  if (!publicKey.export(spki).equals(leaf.publicKey.export(spki))) {
    throw badKey(`does not match the first certificate in ${files?.cert ?? "cert"}`);
  }
  return {
    cert: `${chain.join("\n")}\n`,
    key: `${key}\n`,
    sha256: sha256(leaf.raw),
    expires: new Date(leaf.validTo),
    selfSigned: false,
  };
}

function isUsable({ asymmetricKeyType: type, asymmetricKeyDetails: details }: KeyObject): boolean {
  if (type === "rsa") return details!.modulusLength! >= 2048;
  return type === "ed25519" ||
    (type === "ec" && /^(prime256v1|secp384r1|secp521r1)$/.test(details!.namedCurve!));
}

async function readText(file: string, role: string): Promise<string> {
  try {
    return textOfFile(await Deno.readFile(file));
  } catch (error) {
    // Deno appends the error number and the path.
    const cause = messageOf(error).replace(/ \(os error \d+\).*/s, "");
    throw new Error(`cannot read the ${role} file ${file}: ${cause}`, { cause: error });
  }
}

function sha256(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}
