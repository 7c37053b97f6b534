/** Waits between polls. A chain of timeouts would wait four milliseconds at least. */
export function pause(milliseconds = 1): Promise<unknown> {
  return (
    globalThis.scheduler?.postTask(() => {}, { delay: milliseconds }) ??
    new Promise((done) => setTimeout(done, milliseconds))
  );
}
