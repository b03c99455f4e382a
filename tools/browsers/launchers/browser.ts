/** What a test can do with any browser. */

/** A name that Chromium and Firefox resolve to 127.0.0.1. Over HTTP it is not a secure context. */
export const INSECURE_HOST = "relay.test";

/** A running browser with one tab. It accepts self-signed certificates, and looks up no host outside. */
export interface Browser extends AsyncDisposable {
  /** Its name and version. */
  readonly version: string;
  /** Loads a URL in the tab. */
  open(url: string): Promise<void>;
  /** Evaluates an expression in the tab, awaits it, and gives its value, which must be fit for JSON. */
  evaluate<T>(expression: string): Promise<T>;
}

/** How to start one kind of browser. */
export interface Launcher {
  readonly name: string;
  /** The commands that must be installed. */
  readonly programs: string[];
  launch(): Promise<Browser>;
}
