// Gets a WebGPU device, shares it among models, and replaces it when it is lost.

import { messageOf, SoftwareAdapter, UnmetNeed } from "../errors.ts";
import type { Profile } from "./manifest.ts";

// Models may come from different copies of this module, so a device carries its connection.
const CONNECTION: unique symbol = Symbol.for("glconv.connection");
type Connected = GPUDevice & { [CONNECTION]?: Connection };

export interface Connection {
  /** A device in the place of one that is lost. All the models that ask get the same one. */
  replace(lost: GPUDevice): Promise<GPUDevice>;
  join(): void;
  leave(): void;
}

/** A device for `profile`. There is no connection to one that the page made: the page rules it. */
export async function connect(
  profile: Profile,
  given: Connected | undefined,
  takesSoftware: boolean,
): Promise<[GPUDevice, Connection | undefined]> {
  if (given) checkNeeds(profile, given);
  const device = given ?? (await createConnection(profile, takesSoftware));
  device[CONNECTION]?.join();
  return [device, device[CONNECTION]];
}

async function createConnection(profile: Profile, takesSoftware: boolean): Promise<Connected> {
  let users = 0;
  let latest: Connected;
  let request: Promise<GPUDevice> | undefined;

  async function renew(takesSoftware: boolean): Promise<Connected> {
    const device = await requestDevice(profile, takesSoftware);
    latest = Object.assign(device, { [CONNECTION]: connection });
    return latest;
  }
  async function replace(): Promise<GPUDevice> {
    try {
      await renew(true);
      if (!users) latest.destroy();
      return latest;
    } finally {
      request = undefined;
    }
  }
  const connection: Connection = {
    async replace(lost) {
      if (lost === latest) request ??= replace();
      return request ?? latest;
    },
    join: () => users++,
    leave: () => --users || latest.destroy(),
  };
  return renew(takesSoftware);
}

async function requestDevice(profile: Profile, takesSoftware: boolean): Promise<GPUDevice> {
  try {
    const adapter = await navigator.gpu?.requestAdapter({ powerPreference: "high-performance" });
    if (!adapter) throw new UnmetNeed(profile.name, "a WebGPU adapter");
    // Older browsers tell it on the adapter itself.
    const { isFallbackAdapter } = adapter as { isFallbackAdapter?: boolean };
    if (!takesSoftware && (isFallbackAdapter ?? adapter.info?.isFallbackAdapter)) {
      throw new SoftwareAdapter(profile.name, "a GPU");
    }
    checkNeeds(profile, adapter);
    // A model that shares the device later may need half floats, even if this one does not.
    const requiredFeatures = adapter.features.has("shader-f16") ? ["shader-f16" as const] : [];
    return await adapter.requestDevice({ requiredLimits: profile.limits, requiredFeatures });
  } catch (error) {
    if (error instanceof UnmetNeed) throw error;
    throw new UnmetNeed(profile.name, `a WebGPU device: ${messageOf(error)}`);
  }
}

function checkNeeds({ name, limits, features }: Profile, offer: GPUAdapter | GPUDevice): void {
  for (const feature of features ?? []) {
    if (!offer.features.has(feature)) throw new UnmetNeed(name, `the feature ${feature}`);
  }
  for (const [limit, least] of Object.entries(limits)) {
    if (!(offer.limits[limit as "maxBufferSize"] >= least)) {
      throw new UnmetNeed(name, `${limit} of ${least}`);
    }
  }
}
