import ipaddr from "ipaddr.js";

/** Where a server listens. */
export interface Address {
  /** A name or an IP address. `localhost` means both 127.0.0.1 and ::1. */
  readonly hostname: string;
  /** 0 picks a free one. */
  readonly port: number;
}

/** Where a relay listens, on UDP and on TCP, unless it is told otherwise. */
export const DEFAULT_ADDRESS: Address = { hostname: "localhost", port: 4443 };

/** `HOST:PORT`, with brackets around an IPv6 address. */
export function formatAddress({ hostname, port }: Address): string {
  return hostname.includes(":") && !hostname.startsWith("[")
    ? `[${hostname}]:${port}`
    : `${hostname}:${port}`;
}

/** Reads `HOST:PORT`. Throws a RangeError that says what is wrong. */
export function parseAddress(text: string): Address {
  const [, ipv6, name, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d+)$/i.exec(text.trim()) ?? [];
  const hostname = ipv6 ?? name;
  if (!hostname) throw new RangeError("write HOST:PORT, such as localhost:4443, 0.0.0.0:4443 or [::]:4443");
  if (Number(port) > 65535) throw new RangeError("a port is from 0 to 65535");
  return { hostname, port: Number(port) };
}

/** Whether the address is every interface's, and so not one to dial. */
export function isWildcard({ hostname }: Pick<Address, "hostname">): boolean {
  return ipOf(hostname)?.toByteArray().every((byte) => byte === 0) ?? false;
}

/** Whether only this machine can reach a host of this name or address. */
export function isLoopback(hostname: string): boolean {
  return hostname.toLowerCase() === "localhost" || ipOf(hostname)?.range() === "loopback";
}

/** The host without the brackets that a URL puts around an IPv6 address. */
export function withoutBrackets(hostname: string): string {
  return hostname.startsWith("[") && hostname.endsWith("]") ? hostname.slice(1, -1) : hostname;
}

/** Short, octal and hexadecimal forms of IPv4 count as names, since resolvers disagree on what they mean. */
function ipOf(hostname: string): ipaddr.IPv4 | ipaddr.IPv6 | undefined {
  const text = withoutBrackets(hostname);
  return ipaddr.IPv4.isValidFourPartDecimal(text) || ipaddr.IPv6.isValid(text)
    ? ipaddr.parse(text)
    : undefined;
}

/** How often to ask the kernel for another free port, when the one that it gave cannot be used for all that must share its number. */
export const PORT_ATTEMPTS = 8;
