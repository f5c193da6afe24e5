constant sampler_t nearest =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

#define AT(dx, dy) read_imagef(in, nearest, (float2)(x + (dx) + 0.5f, y + (dy) + 0.5f)).x

kernel void edges(read_only image2d_t in, write_only image2d_t out) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= get_image_width(in) || y >= get_image_height(in))
        return;
    float dx = AT(1, -1) + 2.0f * AT(1, 0) + AT(1, 1) - AT(-1, -1) - 2.0f * AT(-1, 0) - AT(-1, 1);
    float dy = AT(-1, 1) + 2.0f * AT(0, 1) + AT(1, 1) - AT(-1, -1) - 2.0f * AT(0, -1) - AT(1, -1);
    write_imagef(out, (int2)(x, y), (float4)(fabs(dx) + fabs(dy), 0.0f, 0.0f, 1.0f));
}
