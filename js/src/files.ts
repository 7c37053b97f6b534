// Reads a bundle's files. Each failure names the file, and says what to do.

import type { Reader } from "glconv";
import { fail, messageOf } from "./errors.ts";
import { type Manifest, VERSION, type WeightFile } from "./manifest.ts";
import { upgraded } from "./upgrade.ts";

const MANIFEST = "model.json";
const CHECK_PATH = "Check the path given to load, and that the whole exported folder is served";
const COPY_AGAIN = "Export or upload the bundle again";

export class Files {
  readonly #source: string | URL | Reader;

  constructor(source: string | URL | Reader) {
    this.#source = source;
  }

  async manifest(): Promise<Manifest> {
    const text = new TextDecoder().decode(await this.#read(MANIFEST));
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
    const contents = await this.#read(name, signal, onBytes);
    const damaged = `${this.#address(name)} is truncated or damaged`;
    if (contents.byteLength !== bytes) {
      fail(`${damaged}: ${contents.byteLength} of ${bytes} bytes. ${COPY_AGAIN}`);
    }
    // Browsers offer digests only to pages from HTTPS or localhost.
    if (digest && crypto.subtle && digest !== (await sha256(contents))) {
      fail(`${damaged}: its contents are not those that were exported. ${COPY_AGAIN}`);
    }
    return contents;
  }

  #address(name: string): string {
    const source = this.#source;
    return typeof source === "function" ? name : `${source}`.replace(/[^/]$/, "$&/") + name;
  }

  async #read(name: string, signal?: AbortSignal, onBytes?: (count: number) => void) {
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
      response = await fetch(address, { cache: "no-cache", signal }).catch(broken);
    }
    if (!response.ok) fail(`${address}: HTTP ${response.status}. ${CHECK_PATH}`);
    const contents = await counted(response, onBytes).arrayBuffer().catch(broken);
    // Development servers answer a wrong path with the application's own page.
    if (/^\s*<(!doctype|html|head|script|meta)/i.test(startOf(contents))) {
      fail(`${address} is missing: the server sent a web page in its place. ${CHECK_PATH}`);
    }
    return contents;
  }
}

function counted(response: Response, onBytes?: (count: number) => void): Response {
  if (!onBytes || !response.body) return response;
  let count = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      count += chunk.length;
      onBytes(count);
      stream.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter));
}

function startOf(contents: ArrayBuffer): string {
  return new TextDecoder().decode(contents.slice(0, 64));
}

export async function sha256(contents: ArrayBuffer): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", contents));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
