/** Runs in Chromium. Each class is one session, and payloads cross to the test as hex. */

export { MoqNet } from "./moq_net_page.ts";
export { Playa } from "./playa_page.ts";
