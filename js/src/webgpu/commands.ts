// Records a run's commands, and submits them in batches.

export class Commands {
  readonly #device: GPUDevice;
  #encoder?: GPUCommandEncoder;
  #compute?: GPUComputePassEncoder;

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  /** For any command but a dispatch. */
  get encoder(): GPUCommandEncoder {
    this.#compute?.end();
    this.#compute = undefined;
    this.#encoder ??= this.#device.createCommandEncoder();
    return this.#encoder;
  }

  /** Dispatches that follow each other share a compute pass. */
  get compute(): GPUComputePassEncoder {
    this.#compute ??= this.encoder.beginComputePass();
    return this.#compute;
  }

  submit(): void {
    this.#device.queue.submit([this.encoder.finish()]);
    this.#encoder = undefined;
  }
}
