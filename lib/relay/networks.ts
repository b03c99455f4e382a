import ipaddr from "ipaddr.js";

type Range = [ipaddr.IPv4 | ipaddr.IPv6, number];

/** A set of IP addresses. */
export class Networks {
  readonly #ranges: Range[];

  /** Takes addresses and CIDR ranges. Throws a RangeError for anything else. */
  constructor(texts: readonly string[]) {
    this.#ranges = texts.map(rangeOf);
  }

  has(host: string): boolean {
    if (this.#ranges.length === 0 || !ipaddr.isValid(host)) return false;
    const address = ipaddr.process(host);
    return this.#ranges.some((range) => range[0].kind() === address.kind() && address.match(range));
  }
}

function rangeOf(text: string): Range {
  const cidr = text.includes("/") ? text : `${text}/${text.includes(":") ? 128 : 32}`;
  if (ipaddr.IPv4.isValidCIDRFourPartDecimal(cidr) || ipaddr.IPv6.isValidCIDR(cidr)) {
    return ipaddr.parseCIDR(cidr);
  }
  throw new RangeError("write IP addresses or ranges, such as 10.0.0.0/8");
}
