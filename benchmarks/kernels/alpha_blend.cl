kernel void alpha_blend(global const uchar4 *top, global uchar4 *bottom) {
    size_t i = get_global_id(0);
    ushort4 over = convert_ushort4(top[i]), under = convert_ushort4(bottom[i]);
    ushort4 mixed = over * over.wwww + under * ((ushort4)255 - over.wwww);
    bottom[i] = convert_uchar4((mixed + (ushort4)127) / (ushort4)255);
}
