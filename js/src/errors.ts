/** The device lacks something that one profile needs, so `load` goes on to the next profile. */
export class UnmetNeed extends Error {
  constructor(profile: string, need: string) {
    super(`glconv: profile ${profile} needs ${need}`);
  }
}

export function fail(message: string): never {
  throw new Error(`glconv: ${message}`);
}

export function messageOf(error: unknown): string {
  return (error as Error | undefined)?.message ?? String(error);
}

/** WebGPU would run on the processor, which can be tens of times slower than WebGL. */
export class SoftwareAdapter extends UnmetNeed {}
