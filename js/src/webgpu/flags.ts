// WebGPU's flags, with the values that its specification gives them.

export enum BufferUsage {
  MAP_READ = 0x1,
  COPY_SRC = 0x4,
  COPY_DST = 0x8,
  UNIFORM = 0x40,
  STORAGE = 0x80,
}

export enum TextureUsage {
  COPY_SRC = 0x1,
  COPY_DST = 0x2,
  TEXTURE_BINDING = 0x4,
  STORAGE_BINDING = 0x8,
  RENDER_ATTACHMENT = 0x10,
}

export enum ShaderStage {
  COMPUTE = 0x4,
}

export enum MapMode {
  READ = 0x1,
}
