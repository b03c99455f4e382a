import { Option } from "commander";
import { protocolsOf } from "../wire/mod.ts";
import { parserOf } from "./usage.ts";

/** `--drafts`, of a client command. */
export function draftsOption(): Option {
  return new Option("--drafts <LIST>", "the MoQT drafts to offer, such as 18,20-22 (default: all)")
    .argParser(parserOf("--drafts", parseDrafts));
}

/** Reads numbers and ranges of drafts. */
export function parseDrafts(text: string): number[] {
  const drafts = text.trim().split(/\s*,\s*|\s+/).flatMap((part) => {
    const [, from, to = from] = /^(?:moqt-|draft-)?(\d\d)(?:-(\d\d))?$/i.exec(part) ?? [];
    if (from === undefined || to! < from) throw new RangeError("write numbers or ranges, such as 18,20-22");
    return Array.from({ length: Number(to) - Number(from) + 1 }, (_, index) => Number(from) + index);
  });
  protocolsOf(drafts);
  return drafts;
}
