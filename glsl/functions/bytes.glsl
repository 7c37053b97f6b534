// Exactly 2^n for a whole n from -127 to 127, which exp2() does not promise.
float power_of_two(float n) {
    float rest = abs(n);
    float result = 1.0;
    if (rest >= 64.0) { result *= 1.8446744073709552e19; rest -= 64.0; }
    if (rest >= 32.0) { result *= 4294967296.0; rest -= 32.0; }
    if (rest >= 16.0) { result *= 65536.0; rest -= 16.0; }
    if (rest >= 8.0) { result *= 256.0; rest -= 8.0; }
    if (rest >= 4.0) { result *= 16.0; rest -= 4.0; }
    if (rest >= 2.0) { result *= 4.0; rest -= 2.0; }
    if (rest >= 1.0) { result *= 2.0; }
    return n < 0.0 ? 1.0 / result : result;
}

// The four bytes of a float32, lowest first. Subnormals become zero.
vec4 float_to_bytes(float x) {
    float size = abs(x);
    float exponent = clamp(floor(log2(size)), -126.0, 126.0);
    float mantissa = size * power_of_two(-exponent);
    if (mantissa < 1.0) { mantissa *= 2.0; exponent -= 1.0; }
    if (mantissa >= 2.0) { mantissa *= 0.5; exponent += 1.0; }
    float fraction = (mantissa - 1.0) * 8388608.0;
    float biased = exponent + 127.0;
    if (size < 1.17549435e-38) { fraction = 0.0; biased = 0.0; }
    if (size > 3.0e38 && size * 0.5 == size) { fraction = 0.0; biased = 255.0; }
    if (x != x) { fraction = 4194304.0; biased = 255.0; }
    float middle = floor(fraction / 256.0);
    float high = floor(middle / 256.0);
    float top = floor(biased / 2.0);
    return vec4(
        fraction - middle * 256.0,
        middle - high * 256.0,
        high + (biased - top * 2.0) * 128.0,
        top + (x < 0.0 ? 128.0 : 0.0)
    ) / 255.0;
}

float float_from_bytes(vec4 texel) {
    vec4 bytes = floor(texel * 255.0 + 0.5);
    vec2 high_bits = floor(bytes.zw / 128.0);
    vec2 low_bits = bytes.zw - high_bits * 128.0;
    float biased = low_bits.y * 2.0 + high_bits.x;
    float fraction = bytes.x + bytes.y * 256.0 + low_bits.x * 65536.0;
    // min() keeps a compiler from scaling the fraction first, which would overflow.
    float size = min(1.0 + fraction / 8388608.0, 2.0) * power_of_two(biased - 127.0);
    if (biased == 0.0) size = 0.0;
    // There is no literal for an infinity or a NaN, so arithmetic on the texel makes them.
    if (biased == 255.0) size = fraction == 0.0 ? size * size : sqrt(-fraction);
    return high_bits.y > 0.5 ? -size : size;
}
