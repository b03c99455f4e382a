import type * as z from "@zod/mini";
import { faultsOf } from "./schema.ts";

/** Options that cannot be used. The message has a line for each fault, which names the option. */
export class OptionError extends RangeError {
  /** Always `OptionError`. */
  override readonly name = "OptionError";
  /** The lines of the message. */
  readonly faults: readonly string[];

  /** Makes one error of all the faults that were found. */
  constructor(faults: readonly string[]) {
    super(faults.join("\n"));
    this.faults = faults;
  }
}

/** What the schema makes of the options. Throws an {@linkcode OptionError} if they do not fit it. */
export function checked<T>(schema: z.ZodMiniType<T>, options: unknown): T {
  const { data, error } = schema.safeParse(options);
  if (error) throw new OptionError(faultsOf(error));
  return data;
}
