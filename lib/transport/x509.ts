/**
 * Writes the one kind of certificate that the relay makes for itself (RFC 5280). A library for all of X.509 would
 * stay in memory for good, and take 8 MB.
 */

import { Buffer } from "node:buffer";
import { type KeyObject, randomBytes, sign } from "node:crypto";
import { isIP } from "node:net";
import ipaddr from "ipaddr.js";

const TAG = {
  integer: 0x02,
  bitString: 0x03,
  octetString: 0x04,
  oid: 0x06,
  utf8String: 0x0c,
  utcTime: 0x17,
  generalizedTime: 0x18,
  sequence: 0x30,
  set: 0x31,
  dnsName: 0x82,
  ipAddress: 0x87,
  version: 0xa0,
  extensions: 0xa3,
} as const;

/** Object identifiers, as DER writes their numbers. */
const OID = {
  commonName: "550403", // 2.5.4.3
  subjectAltName: "551d11", // 2.5.29.17
  extendedKeyUsage: "551d25", // 2.5.29.37
  serverAuth: "2b06010505070301", // 1.3.6.1.5.5.7.3.1
  ecdsaWithSha256: "2a8648ce3d040302", // 1.2.840.10045.4.3.2
} as const;

/** Versions are counted from 0. */
const VERSION_3 = 2;

/** What a certificate says. Its times are cut to whole seconds. */
export interface Statement {
  readonly commonName: string;
  /** DNS names, and IP addresses without brackets. */
  readonly hosts: readonly string[];
  readonly notBefore: Date;
  readonly notAfter: Date;
}

/** The DER of a TLS server's certificate for a pair of ECDSA keys, signed with that pair. */
export function signCertificate(
  { commonName, hosts, notBefore, notAfter }: Statement,
  { publicKey, privateKey }: Record<"publicKey" | "privateKey", KeyObject>,
): Uint8Array {
  const algorithm = sequence(oid("ecdsaWithSha256"));
  const name = sequence(
    element("set", sequence(oid("commonName"), element("utf8String", Buffer.from(commonName)))),
  );
  const extensions = sequence(
    extension("subjectAltName", sequence(...hosts.map(generalName))),
    extension("extendedKeyUsage", sequence(oid("serverAuth"))),
  );
  // The first byte keeps the number positive and free of leading zeros.
  const serialNumber = element("integer", Buffer.of(1), randomBytes(15));
  const signed = sequence(
    element("version", element("integer", Buffer.of(VERSION_3))),
    serialNumber,
    algorithm,
    name,
    sequence(time(notBefore), time(notAfter)),
    name,
    publicKey.export({ type: "spki", format: "der" }),
    element("extensions", extensions),
  );
  // A bit string begins with the number of bits that its last byte leaves unused.
  return sequence(signed, algorithm, element("bitString", Buffer.of(0), sign("sha256", signed, privateKey)));
}

function generalName(host: string): Uint8Array {
  return isIP(host)
    ? element("ipAddress", Buffer.from(ipaddr.parse(host).toByteArray()))
    : element("dnsName", Buffer.from(host));
}

function extension(name: keyof typeof OID, value: Uint8Array): Uint8Array {
  return sequence(oid(name), element("octetString", value));
}

/** Years up to 2049 must be written with two digits, and later ones with four (section 4.1.2.5). */
function time(date: Date): Uint8Array {
  const text = date.toISOString().replace(/[-:T]|\.\d+/g, "");
  return date.getUTCFullYear() < 2050
    ? element("utcTime", Buffer.from(text.slice(2)))
    : element("generalizedTime", Buffer.from(text));
}

function oid(name: keyof typeof OID): Uint8Array {
  return element("oid", Buffer.from(OID[name], "hex"));
}

function sequence(...parts: Uint8Array[]): Uint8Array {
  return element("sequence", ...parts);
}

/** A length from 128 is written as the number of its bytes, with the top bit set, and then those bytes. */
function element(tag: keyof typeof TAG, ...parts: Uint8Array[]): Uint8Array {
  const content = Buffer.concat(parts);
  const digits: number[] = [];
  for (let rest = content.length; rest > 0; rest >>= 8) digits.unshift(rest & 0xff);
  const length = content.length < 0x80 ? [content.length] : [0x80 | digits.length, ...digits];
  return Buffer.concat([Buffer.of(TAG[tag], ...length), content]);
}
