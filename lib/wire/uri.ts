/** The syntax of the parts of a URI that SETUP carries (RFC 3986). `URL` repairs what it should refuse here. */

/** The unreserved characters and the sub-delimiters, as the inside of a character class. */
const PLAIN = String.raw`\w\-.~!$&'()*+,;=`;

/** A pattern for any number of plain characters, percent escapes and characters of `extra`. */
function run(extra: string): string {
  return `(?:[${PLAIN}${extra}]|%[0-9a-f]{2})*`;
}

const PATH_AND_QUERY = new RegExp(`^(?:[/?]${run(":@/?")})?$`, "i");
const AUTHORITY = new RegExp(String.raw`^(?:${run(":")}@)?(?:\[([${PLAIN}:]+)\]|${run("")})(?::\d*)?$`, "i");
const FUTURE_ADDRESS = /^v[0-9a-f]+\../i;

/** Whether `text` is a path that is empty or begins with a slash, and perhaps a query. */
export function isPathAndQuery(text: string): boolean {
  return PATH_AND_QUERY.test(text);
}

/** Whether `text` is a host, perhaps with user information and a port. */
export function isAuthority(text: string): boolean {
  const match = AUTHORITY.exec(text);
  if (!match) return false;
  const literal = match[1];
  return literal === undefined || URL.canParse(`http://[${literal}]`) || FUTURE_ADDRESS.test(literal);
}
