import { Option } from "commander";
import { protocolsOf } from "../wire/mod.ts";
import { parserOf } from "./usage.ts";

/** `--drafts`, which the relay and the clients share. */
export function draftsOption(): Option {
  return new Option("--drafts <LIST>", "the MoQT drafts to offer, such as 18,20-22 (default: all)")
    .argParser(parserOf("--drafts", parseDrafts));
}

function parseDrafts(text: string): number[] {
  const drafts = text.trim().split(/\s*,\s*|\s+/).flatMap((part) => {
    const [, from, to = from] = /^(?:moqt-|draft-)?(\d\d)(?:-(\d\d))?$/i.exec(part) ?? [];
    if (from === undefined || to! < from) throw new RangeError("write numbers or ranges, such as 18,20-22");
    return Array.from({ length: Number(to) - Number(from) + 1 }, (_, index) => Number(from) + index);
  });
  protocolsOf(drafts);
  return drafts;
}
