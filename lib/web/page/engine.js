// @ts-check

const AGENT = navigator.userAgent;

/** True in Safari and in every browser on iOS. Chromium names WebKit in its user agent too. */
export const WEBKIT = /AppleWebKit\//.test(AGENT) && !/Chrom(e|ium)\//.test(AGENT);
