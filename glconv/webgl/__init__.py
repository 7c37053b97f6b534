"""The WebGL target: texture storage, fragment kernels, the emulator and the moderngl runtime."""
