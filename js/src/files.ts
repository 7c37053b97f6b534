// Reads a bundle's files. Each failure names the file, and says what to do.

import type { Source } from "glconv";
import { fail, messageOf } from "./errors.ts";
import { type Manifest, VERSION, type WeightFile } from "./manifest.ts";
import { upgraded } from "./upgrade.ts";

const MANIFEST = "model.json";
const CHECK_PATH = "Check the path given to load, and that the whole exported folder is served";
const COPY_AGAIN = "Export or upload the bundle again";

export class Files {
  readonly #source: Source;

  constructor(source: Source) {
    this.#source = source;
  }

  async manifest(signal?: AbortSignal): Promise<Manifest> {
    const text = new TextDecoder().decode(await this.#read(MANIFEST, "no-cache", signal));
    let manifest: Manifest | undefined;
    try {
      manifest = JSON.parse(text);
    } catch {
      fail(`${this.#address(MANIFEST)} is truncated or damaged. ${COPY_AGAIN}`);
    }
    if (!manifest?.glconv) fail(`${this.#address(MANIFEST)} is not glconv's. ${CHECK_PATH}`);
    if (manifest.glconv <= VERSION) return upgraded(manifest);
    fail(
      `${MANIFEST} has format version ${manifest.glconv}, and this glconv.js reads up to ` +
        `${VERSION}. Use the glconv.js that was exported with it`,
    );
  }

  /** `onBytes` is told how many bytes have arrived so far. */
  async weights(
    { name, bytes }: WeightFile,
    digest: string | undefined,
    signal: AbortSignal,
    onBytes: (count: number) => void,
  ): Promise<ArrayBuffer> {
    // Browsers offer digests only to pages from HTTPS or localhost.
    const canVerify = digest && crypto.subtle;
    const read = async (cache: RequestCache) => {
      const contents = await this.#read(name, cache, signal, onBytes);
      const damaged = `${this.#address(name)} is truncated or damaged`;
      if (contents.byteLength !== bytes) {
        fail(`${damaged}: ${contents.byteLength} of ${bytes} bytes. ${COPY_AGAIN}`);
      }
      if (canVerify && digest !== (await sha256(contents))) {
        fail(`${damaged}: its contents are not those that were exported. ${COPY_AGAIN}`);
      }
      return contents;
    };
    // The name tells the contents, so a cached copy of any age serves if its digest is right.
    // A second try replaces one that is damaged.
    const first = read(canVerify ? "force-cache" : "no-cache");
    return typeof this.#source === "function" ? first : first.catch(() => read("reload"));
  }

  #address(name: string): string {
    const source = this.#source;
    if (typeof source === "function") return name;
    if (!isListing(source)) return `${source}`.replace(/[^/]$/, "$&/") + name;
    // A cache may hold the index.js of an earlier export, which lists other weights.
    return `${source[name] ?? new URL(name, source[MANIFEST])}`;
  }

  async #read(
    name: string,
    cache: RequestCache,
    signal?: AbortSignal,
    onBytes?: (count: number) => void,
  ) {
    const source = this.#source;
    const address = this.#address(name);
    const broken = (error: unknown) =>
      fail(`${address} did not arrive (${messageOf(error)}). Check the connection, and try again`);

    let response: Response;
    if (typeof source === "function") {
      const body = await (async () => source(name))().catch((error) =>
        fail(`the function given to load cannot read ${name}: ${messageOf(error)}`),
      );
      if (body instanceof ArrayBuffer) return body;
      if (body instanceof Response) response = body;
      else response = new Response(body ?? fail(`the function given to load has no ${name}`));
    } else {
      response = await fetch(address, { cache, signal }).catch(broken);
    }
    if (!response.ok) fail(`${address}: HTTP ${response.status}. ${CHECK_PATH}`);
    const contents = await counted(response, signal, onBytes).arrayBuffer().catch(broken);
    // Development servers answer a wrong path with the application's own page.
    if (/^\s*<(!doctype|html|head|script|meta)/i.test(startOf(contents))) {
      fail(`${address} is missing: the server sent a web page in its place. ${CHECK_PATH}`);
    }
    return contents;
  }
}

function isListing(source: Source): source is Record<string, URL> {
  return MANIFEST in Object(source);
}

function counted(
  response: Response,
  signal?: AbortSignal,
  onBytes?: (count: number) => void,
): Response {
  if (!onBytes || !response.body) return response;
  let count = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      count += chunk.length;
      onBytes(count);
      stream.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter, { signal }));
}

function startOf(contents: ArrayBuffer): string {
  return new TextDecoder().decode(contents.slice(0, 64));
}

export async function sha256(contents: ArrayBuffer): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", contents));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
