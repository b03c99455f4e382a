import { Command } from "commander";
import { escapeControls } from "../../escape.ts";
import { messageOf } from "../../transport/log.ts";
import { unreadable, UsageError } from "../usage.ts";

interface TraceOptions {
  readonly json?: boolean;
  readonly html?: string;
}

/** `sluice trace`. */
export function traceCommand(): Command {
  return new Command("trace")
    .description("summarise a session's trace, track by track")
    .argument("<FILE>", "a .sqlog file from --trace-dir")
    .option("--json", "print the summary as JSON")
    .option("--html <OUT>", "also write a timeline, as one HTML page")
    .action(trace);
}

async function trace(file: string, { json, html }: TraceOptions): Promise<void> {
  const { Analysis, NotATrace, reportText, Timeline, timelinePage } = await import(
    "../../trace/reading/mod.ts"
  );
  if (html !== undefined) await checkOutput(html, file);
  const timeline = html === undefined ? undefined : new Timeline();
  const analysis = await Deno.open(file).then(({ readable }) => Analysis.of(readable, timeline)).catch(
    (error) => {
      if (!(error instanceof NotATrace)) throw unreadable(file, error);
      throw new UsageError(`${file} is not a trace of Sluice's: ${error.message}`, { cause: error });
    },
  );
  if (timeline) await writePage(html!, timelinePage(analysis, timeline));
  const summary = analysis.summary();
  // JSON leaves some characters as they are that could drive a terminal.
  const asJson = () => JSON.stringify(summary, null, 2).split("\n").map(escapeControls).join("\n");
  console.log("%s", json ? asJson() : reportText(summary));
}

/** Swapped arguments must not cost a trace. */
async function checkOutput(output: string, input: string): Promise<void> {
  const [from, to] = await Promise.all([input, output].map((path) => Deno.realPath(path).catch(() => path)));
  if (from === to || /\.sqlog$/i.test(output)) {
    throw new UsageError(`--html: ${output} is a trace. Name the page to write, such as timeline.html`);
  }
}

async function writePage(path: string, page: string): Promise<void> {
  try {
    await Deno.writeTextFile(path, page);
  } catch (error) {
    // Deno appends the error number and the path.
    const cause = messageOf(error).replace(/ \(os error \d+\).*/s, "");
    throw new UsageError(`cannot write ${path}: ${cause}`, { cause: error });
  }
}
