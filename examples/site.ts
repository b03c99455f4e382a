/** Serves an example's front end: its `index.html`, and its `page.ts` bundled for browsers. */
export async function site(folder: URL): Promise<(request: Request) => Response> {
  const { outputFiles, errors } = await Deno.bundle({
    entrypoints: [new URL("page.ts", folder).href],
    platform: "browser",
    minify: true,
    write: false,
  });
  if (!outputFiles?.[0]) throw new Error(errors.map(({ text }) => text).join("\n"));
  const files = new Map([
    ["/", { type: "text/html", text: await Deno.readTextFile(new URL("index.html", folder)) }],
    ["/page.js", { type: "text/javascript", text: outputFiles[0].text() }],
  ]);
  return (request) => {
    const file = files.get(new URL(request.url).pathname);
    if (!file) return new Response("Not found", { status: 404 });
    return new Response(file.text, { headers: { "content-type": `${file.type}; charset=utf-8` } });
  };
}
