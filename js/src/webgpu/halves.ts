// Rounds weights to half floats, as the compiler does.

/** Ties go to the even neighbour, and subnormals become zero. No value may overflow. */
export function asHalves(values: Float32Array): Uint16Array {
  const words = new Uint32Array(values.buffer, values.byteOffset, values.length);
  const halves = new Uint16Array(words.length);
  for (let i = 0; i < words.length; i++) {
    const size = words[i] & 0x7fffffff;
    // It drops 13 bits of the fraction, and the exponent's bias goes from 127 to 15.
    const half = ((size + 0xfff + ((size >> 13) & 1)) >> 13) - (112 << 10);
    if (half >= 1 << 10) halves[i] = half | ((words[i] >>> 16) & 0x8000);
  }
  return halves;
}
