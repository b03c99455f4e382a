import {
  type Message,
  nameFault,
  type Namespace,
  safeNamespace,
  violation,
  ViolationCode,
} from "../../wire/mod.ts";

/** How many characters of names are remembered. Beyond that, any NAMESPACE_DONE is accepted unchecked. */
const MAX_CHARACTERS = 4 * 2 ** 20;

/** The namespaces that the peer has announced in answer to one SUBSCRIBE_NAMESPACE. */
export class NamespaceLedger {
  readonly #announced = new Set<string>();
  #characters = 0;
  #complete = true;

  /** @param prefix What suffixes are relative to, which an accepted update changes. */
  constructor(public prefix: Namespace) {}

  /** Throws a violation if the whole name is illegal, or is withdrawn without having been announced. */
  record({ kind, suffix }: Message<"NAMESPACE" | "NAMESPACE_DONE">): void {
    const namespace = [...this.prefix, ...suffix];
    const fault = nameFault(namespace);
    if (fault) throw violation(`with its prefix, ${fault}`, ViolationCode.INVALID_TRACK_NAMESPACE);
    const key = safeNamespace(namespace);
    if (kind === "NAMESPACE_DONE") {
      if (this.#announced.delete(key)) this.#characters -= key.length;
      else if (this.#complete) {
        throw violation("a NAMESPACE_DONE came before its NAMESPACE", ViolationCode.UNEXPECTED_MESSAGE);
      }
    } else if (!this.#announced.has(key)) {
      if (this.#characters + key.length > MAX_CHARACTERS) return void (this.#complete = false);
      this.#announced.add(key);
      this.#characters += key.length;
    }
  }
}
