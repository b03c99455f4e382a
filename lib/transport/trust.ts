/** Which certificates a client accepts. */

import { get } from "node:http";
import { connect as connectTcp, type Socket } from "node:net";
import { connect as connectTls, createSecureContext, type SecureContext } from "node:tls";
import { isLoopback } from "../address.ts";
import { pinOf } from "./pin.ts";

/** What is trusted. With no member, that is the system's roots. */
export interface Trust {
  /** PEM certificates, beside the system's roots. */
  readonly ca?: string;
  /** The SHA-256 of a certificate, in lower-case hex. */
  readonly pin?: string;
  /** Whether the user gave the pin, so that no other certificate will do. */
  readonly pinOnly?: boolean;
}

/** Where to connect. An IPv6 `host` has no brackets. */
export interface Target {
  readonly host: string;
  readonly port: number;
}

const FETCH_TIMEOUT_MS = 2000;
const MAX_BODY = 256;

/** Trusts the `fingerprint`, else the `ca`, else what a local relay says it uses, else the system's roots. */
export async function trustFor(
  target: Target,
  { ca, fingerprint, signal }: { ca?: string; fingerprint?: string; signal?: AbortSignal },
): Promise<Trust> {
  if (fingerprint !== undefined) {
    const pin = pinOf(fingerprint);
    if (!pin) throw new Error("the fingerprint is not a SHA-256 of 64 hexadecimal digits");
    return { pin, pinOnly: true };
  }
  if (ca !== undefined) {
    const start = ca.indexOf("-----BEGIN CERTIFICATE-----");
    if (start < 0) throw new Error("the CA holds no PEM certificate");
    return { ca: ca.slice(start) };
  }
  if (!isLoopback(target.host)) return {};
  // The resolver may know only one address of `localhost`, and the port may serve HTTP or HTTPS.
  // All requests share one deadline.
  const deadline = Date.now() + FETCH_TIMEOUT_MS;
  for (const host of target.host === "localhost" ? ["127.0.0.1", "::1"] : [target.host]) {
    const place = { host, port: target.port };
    // `node:https` would need a permission to list the system's roots, which play no part here.
    for (const open of [() => connectTcp(place), () => connectTls({ ...place, rejectUnauthorized: false })]) {
      const pin = pinOf(await fetchFingerprint(open, { ...place, signal, deadline }));
      if (pin) return { pin };
    }
  }
  return {};
}

/** Trusts `ca` beside the system's roots. The option `ca` of `node:tls` would replace them. */
export function secureContextWith(ca?: string): SecureContext {
  const secure = createSecureContext();
  if (ca !== undefined) secure.context.addCACert(ca);
  return secure;
}

/** Why a certificate was refused and what to do about it, given the `problem` that TLS found. */
export function distrust(problem: string, { pin, pinOnly }: Trust): string {
  if (pinOnly) return "its certificate does not match the fingerprint";
  if (pin) {
    return "its certificate is not the one named at /certificate.sha256: pass --ca FILE or --fingerprint HEX";
  }
  if (/expired/i.test(problem)) return "its certificate has expired";
  if (problem.includes("CaUsedAsEndEntity")) {
    return "its certificate is marked CA:TRUE, which QUIC refuses from a server: pass --fingerprint HEX, or make it " +
      "again with openssl req -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:HOST";
  }
  if (/not ?valid ?for ?name|ALTNAME/i.test(problem)) {
    return "its certificate has no subjectAltName for this host: use a name that it lists, or pass --fingerprint HEX";
  }
  return `its certificate is not trusted (${problem}): pass --ca FILE or --fingerprint HEX`;
}

/** Gives "" on any failure. Not `fetch`, which would let the proxy in HTTP_PROXY choose what is trusted. */
function fetchFingerprint(
  createConnection: () => Socket,
  { host, port, signal, deadline }: Target & { signal?: AbortSignal; deadline: number },
): Promise<string> {
  return new Promise((resolve) => {
    let body = "";
    const request = get({ host, port, path: "/certificate.sha256", createConnection, signal }, (response) => {
      if (response.statusCode !== 200) return settle("");
      response.on("data", (chunk) => (body += chunk).length > MAX_BODY && settle(""));
      response.on("end", () => settle(body));
      response.on("error", () => settle(""));
    });
    request.on("error", () => settle(""));
    const timer = setTimeout(() => settle(""), Math.max(0, deadline - Date.now()));

    function settle(text: string): void {
      clearTimeout(timer);
      request.destroy();
      resolve(text);
    }
  });
}
