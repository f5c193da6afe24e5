kernel void lookup(read_only image2d_t levels, read_only image1d_t palette,
                   write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    int level = read_imageui(levels, at).x;
    write_imagef(out, at, read_imagef(palette, level));
}
