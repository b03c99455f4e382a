/** Which certificates a client accepts. */

import { Buffer } from "node:buffer";
import { get } from "node:http";
import { isLoopback } from "../address.ts";

/** The options of `Deno.connectQuic` that say so. The hashes are missing from its types, but it takes them. */
export interface Trust {
  caCerts?: string[];
  serverCertificateHashes?: { algorithm: "sha-256"; value: Uint8Array }[];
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
    const trust = pin(fingerprint);
    if (!trust) throw new Error("the fingerprint is not a SHA-256 of 64 hexadecimal digits");
    return trust;
  }
  if (ca !== undefined) {
    const start = ca.indexOf("-----BEGIN CERTIFICATE-----");
    if (start < 0) throw new Error("the CA holds no PEM certificate");
    return { caCerts: [ca.slice(start)] };
  }
  return isLoopback(target.host) ? pin(await fetchFingerprint(target, signal)) ?? {} : {};
}

function pin(fingerprint: string): Trust | undefined {
  const hex = fingerprint.trim().replaceAll(":", "");
  if (!/^[0-9a-f]{64}$/i.test(hex)) return undefined;
  return {
    serverCertificateHashes: [{ algorithm: "sha-256", value: Uint8Array.from(Buffer.from(hex, "hex")) }],
  };
}

/** Gives "" on any failure. Not `fetch`, which would let the proxy in HTTP_PROXY choose what is trusted. */
function fetchFingerprint({ host, port }: Target, signal?: AbortSignal): Promise<string> {
  return new Promise((resolve) => {
    let body = "";
    const request = get({ host, port, path: "/certificate.sha256", agent: false, signal }, (response) => {
      if (response.statusCode !== 200) return settle("");
      response.on("data", (chunk) => (body += chunk).length > MAX_BODY && settle(""));
      response.on("end", () => settle(body));
      response.on("error", () => settle(""));
    });
    request.on("error", () => settle(""));
    const timer = setTimeout(() => settle(""), FETCH_TIMEOUT_MS);

    function settle(text: string): void {
      clearTimeout(timer);
      request.destroy();
      resolve(text);
    }
  });
}
