// The filters work on colours multiplied by alpha, so that a transparent pixel's colour cannot
// bleed into its neighbours. Each kernel makes one pixel of `out`.

#define SHARPNESS 0.5f

constant sampler_t nearest =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

int2 position(void) { return (int2)(get_global_id(0), get_global_id(1)); }

kernel void premultiply(read_only image2d_t in, write_only image2d_t out) {
    int2 at = position();
    if (any(at >= get_image_dim(out)))
        return;
    float4 pixel = read_imagef(in, nearest, at);
    write_imagef(out, at, (float4)(pixel.xyz * pixel.w, pixel.w));
}

// A linear sample covers two pixels each way, so a stronger reduction averages several.
kernel void resize(read_only image2d_t in, write_only image2d_t out, sampler_t linear) {
    int2 at = position(), size = get_image_dim(out);
    if (any(at >= size))
        return;
    int2 taps = (get_image_dim(in) + 2 * size - 1) / (2 * size);
    float2 step = 1.0f / convert_float2(size * taps);
    float4 sum = 0.0f;
    for (int y = 0; y < taps.y; y++)
        for (int x = 0; x < taps.x; x++)
            sum +=
                read_imagef(in, linear, (convert_float2(at * taps + (int2)(x, y)) + 0.5f) * step);
    write_imagef(out, at, sum / (taps.x * taps.y));
}

// An unsharp mask on the colours, which are then divided by alpha again.
kernel void sharpen(read_only image2d_t in, write_only image2d_t out) {
    int2 at = position();
    if (at.x >= get_image_width(out) || at.y >= get_image_height(out))
        return;
    float4 centre = read_imagef(in, nearest, at);
    float4 blurred = 0.25f * (read_imagef(in, nearest, at + (int2)(-1, 0)) +
                              read_imagef(in, nearest, at + (int2)(1, 0)) +
                              read_imagef(in, nearest, at + (int2)(0, -1)) +
                              read_imagef(in, nearest, at + (int2)(0, 1)));
    float3 colour = centre.xyz + SHARPNESS * (centre.xyz - blurred.xyz);
    write_imagef(out, at, (float4)(centre.w > 0.0f ? colour / centre.w : 0.0f, centre.w));
}
