/** Settles as `pending` does, but rejects at once with the reason if `signal` aborts first. */
export function unlessAborted<Result>(pending: Promise<Result>, signal?: AbortSignal) {
  return new Promise<Result>((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    pending.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
