/** Takes the place of `@logtape/logtape` in the npm package. It prints warnings and errors to the console. */

type Properties = Readonly<Record<string, unknown>>;

/** The part of LogTape's logger that the client uses. */
export class Logger {
  readonly #properties: Properties;

  constructor(properties: Properties = {}) {
    this.#properties = properties;
  }

  with(properties: Properties): Logger {
    return new Logger({ ...this.#properties, ...properties });
  }

  debug(): void {}

  info(): void {}

  warn(template: string, properties?: Properties): void {
    console.warn(this.#format(template, properties));
  }

  error(template: string, properties?: Properties): void {
    console.error(this.#format(template, properties));
  }

  #format(template: string, properties?: Properties): string {
    const values = { ...this.#properties, ...properties };
    return `sluice: ${template.replace(/\{(\w+)\}/g, (_, name) => String(values[name]))}`;
  }
}

/** A logger. All categories print alike. */
export function getLogger(): Logger {
  return new Logger();
}
