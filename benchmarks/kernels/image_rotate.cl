kernel void rotate_texture(read_only image2d_t in, sampler_t sampler, write_only image2d_t out,
                           float c, float s) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < get_image_width(out) && y < get_image_height(out)) {
        float2 position = (float2)(x * c - y * s, x * s + y * c);
        write_imagef(out, (int2)(x, y), read_imagef(in, sampler, position));
    }
}
