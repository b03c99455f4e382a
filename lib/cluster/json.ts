import type * as z from "@zod/mini";

/** The value in JSON that another node wrote, unless it is not of the shape. A later version may write others. */
export function readJson<T>(shape: z.ZodMiniType<T>, text = ""): T | undefined {
  try {
    return shape.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
