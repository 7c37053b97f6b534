// Exactly 2^n for whole n from -127 to 127, which exp2() does not promise. Like all of this file it
// has no branch: SwiftShader takes minutes to compile a few thousand inlined ones.
vec4 power_of_two(vec4 n) {
    vec4 rest = abs(n);
    vec4 eights = floor(rest / 8.0), ones = rest - eights * 8.0;
    vec4 power = floor(exp2(ones) + 0.5);
    vec4 high = floor(eights / 8.0), rough = floor(exp2(eights - high * 8.0) + 0.5);
    rough *= rough;
    rough *= rough;
    return power * (rough * rough) * max(high * 1.8446744073709552e19, 1.0);
}

// Exactly x * 2^n.
vec4 times_power_of_two(vec4 x, vec4 n) {
    vec4 power = power_of_two(n);
    return choose(lessThan(n, vec4(0.0)), x / power, x * power);
}

// The four bytes of a float32, lowest first. Subnormals become zero. `one` is a uniform, so that
// the test for a NaN survives fast math.
vec4 float_to_bytes(float x, float one) {
    float size = abs(x);
    float exponent = clamp(floor(log2(size)), -126.0, 126.0);
    float mantissa = times_power_of_two(vec4(size), vec4(-exponent)).x;
    float correction = float(mantissa >= 2.0) - float(mantissa < 1.0);
    mantissa *= correction < 0.0 ? 2.0 : 1.0 - 0.5 * correction;
    vec2 fields = vec2((mantissa - 1.0) * 8388608.0, exponent + correction + 127.0);
    vec2 zero = vec2(0.0), infinity = vec2(0.0, 255.0), nan = vec2(4194304.0, 255.0);
    fields = size < 1.17549435e-38 ? zero : fields;
    fields = size > 3.40282346e38 ? infinity : fields;
    fields = x * one != x ? nan : fields;
    float middle = floor(fields.x / 256.0);
    float high = floor(middle / 256.0);
    float top = floor(fields.y / 2.0);
    return vec4(
        fields.x - middle * 256.0,
        middle - high * 256.0,
        high + (fields.y - top * 2.0) * 128.0,
        top + float(x < 0.0) * 128.0
    ) / 255.0;
}

// The float32s whose bytes are in four pixels.
vec4 floats_from_bytes(vec4 a, vec4 b, vec4 c, vec4 d) {
    vec4 low = floor(vec4(a.x, b.x, c.x, d.x) * 255.0 + 0.5);
    vec4 middle = floor(vec4(a.y, b.y, c.y, d.y) * 255.0 + 0.5);
    vec4 high = floor(vec4(a.z, b.z, c.z, d.z) * 255.0 + 0.5);
    vec4 top = floor(vec4(a.w, b.w, c.w, d.w) * 255.0 + 0.5);
    vec4 is_odd = floor(high / 128.0), is_negative = floor(top / 128.0);
    vec4 biased = (top - is_negative * 128.0) * 2.0 + is_odd;
    vec4 fraction = low + middle * 256.0 + (high - is_odd * 128.0) * 65536.0;
    // min() keeps a compiler from scaling the fraction first, which would overflow.
    vec4 mantissa = min(1.0 + fraction / 8388608.0, 2.0) * min(biased, 1.0);
    vec4 size = times_power_of_two(mantissa, clamp(biased - 127.0, -126.0, 127.0));
    // There is no literal for an infinity or a NaN, so arithmetic on the pixels makes them.
    vec4 special = choose(equal(fraction, vec4(0.0)), size * size, sqrt(-fraction));
    size = choose(equal(biased, vec4(255.0)), special, size);
    // NVIDIA multiplies out a factor of 1 - 2 * is_negative, which makes a NaN of an infinity.
    return choose(equal(is_negative, vec4(1.0)), -size, size);
}
