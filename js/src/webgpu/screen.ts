// Draws pictures to a canvas.

import { type Canvas, resize } from "../canvas.ts";
import { withModule } from "./pipelines.ts";

export class Screen {
  readonly #canvas: Canvas;
  readonly #device: GPUDevice;
  readonly #format = navigator.gpu.getPreferredCanvasFormat();
  #pipeline!: GPURenderPipeline;

  constructor(canvas: Canvas, device: GPUDevice) {
    this.#canvas = canvas;
    this.#device = device;
  }

  async compile(code: string): Promise<void> {
    this.#pipeline = await withModule(this.#device, code, (module) =>
      this.#device.createRenderPipelineAsync({
        layout: "auto",
        vertex: { module },
        fragment: { module, targets: [{ format: this.#format }] },
      }),
    );
  }

  /** From here on the canvas cannot have a WebGL context. False if it has one already. */
  claim(): boolean {
    return !!this.#context();
  }

  show(encoder: GPUCommandEncoder, picture: GPUTexture): void {
    const [context, device] = [this.#context() as GPUCanvasContext, this.#device];
    // Another model may have drawn to the canvas, with a device of its own.
    if (context.getConfiguration?.()?.device !== device) {
      context.configure({ device, format: this.#format, alphaMode: "premultiplied" });
    }
    resize(this.#canvas, picture.width, picture.height);
    const view = context.getCurrentTexture().createView();
    const pass = encoder.beginRenderPass({
      colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }],
    });
    const layout = this.#pipeline.getBindGroupLayout(0);
    const entries = [{ binding: 0, resource: picture.createView() }];
    pass.setPipeline(this.#pipeline);
    pass.setBindGroup(0, this.#device.createBindGroup({ layout, entries }));
    pass.draw(3);
    pass.end();
  }

  #context(): GPUCanvasContext | null {
    return this.#canvas.getContext("webgpu") as GPUCanvasContext | null;
  }
}
