// Reads and writes of blocks of T by a whole sub-group: those of cl_intel_subgroups and its kin,
// and of cl_intel_media_block_io.
//
// A block's elements are dealt to the lanes in turn, row by row. A GPU has messages for that. On
// the CPU each lane reaches its own elements.

#include "group.h"

#define SUFFIX_uchar _uc
#define SUFFIX_ushort _us
#define SUFFIX_uint _ui
#define NAME(stem, n) CAT(CAT(stem, CAT(SUFFIX_, T)), n)
#define V(n) CAT(T, n)
#define COUNT(x) (int)(sizeof(x) / sizeof(T))
#define SIZE (int)sizeof(T)

#if IS(T, uint)
#define EACH_COUNT(m, a) m(, a) m(2, a) m(4, a) m(8, a)
#else
#define EACH_COUNT(m, a) m(, a) m(2, a) m(4, a) m(8, a) m(16, a)
#endif

// Buffers. No message moves as little as a byte for each of eight lanes.

#define HAS_MESSAGE(x) (sizeof(x) > 1 && __cruller_has_block_messages())

HELPER void gather(const global T *p, T *parts, int count) {
#pragma unroll
    for (int i = 0; i < count; i++)
        parts[i] = (p + i * LANES)[LANE];
}

HELPER void scatter(global T *p, const T *parts, int count) {
#pragma unroll
    for (int i = 0; i < count; i++)
        (p + i * LANES)[LANE] = parts[i];
}

#define BUFFER_BLOCKS(n, unused)                                                                   \
    CRULLER_BLOCK_LOAD V(n) NAME(__cruller_block_load, n)(const global T *);                       \
    CRULLER_BLOCK_STORE void __cruller_block_store(global T *, V(n));                              \
                                                                                                   \
    BUILTIN V(n) NAME(intel_sub_group_block_read, n)(const global T *p) {                          \
        V(n) x;                                                                                    \
        if (HAS_MESSAGE(x))                                                                        \
            return NAME(__cruller_block_load, n)(p);                                               \
        gather(p, (T *)&x, COUNT(x));                                                              \
        return x;                                                                                  \
    }                                                                                              \
    BUILTIN void NAME(intel_sub_group_block_write, n)(global T * p, V(n) x) {                      \
        if (HAS_MESSAGE(x))                                                                        \
            __cruller_block_store(p, x);                                                           \
        else                                                                                       \
            scatter(p, (T *)&x, COUNT(x));                                                         \
    }

EACH_COUNT(BUFFER_BLOCKS, )

// Images. A read repeats the texels at the edges, and a write outside them is dropped.

typedef struct {
    global uchar *data;
    int pitch, texel_bytes, row_bytes, rows;
} Bytes;

#define BYTES_OF(image)                                                                            \
    (Bytes) {                                                                                      \
        __cruller_image_data(image), __cruller_image_row_pitch(image),                             \
            __cruller_image_texel_bytes(image),                                                    \
            __cruller_image_texel_bytes(image) * get_image_width(image), get_image_height(image)   \
    }

// A rectangle, with its left edge in bytes and its width in elements.
typedef struct {
    int x, y, width, height;
    // Whether each lane has one column.
    bool is_as_wide_as_lanes;
} Block;

// The elements from one row to the next. Those past the width are padding.
HELPER int stride_of(Block block) {
    return block.is_as_wide_as_lanes ? LANES : 1 << (31 - __builtin_clz(2 * block.width - 1));
}

// The column and the row of a lane's component.
HELPER uint2 place_of(Block block, int component) {
    uint index = component * LANES + LANE, stride = stride_of(block);
    return block.is_as_wide_as_lanes ? (uint2)(LANE, component)
                                     : (uint2)(index % stride, index / stride);
}

HELPER bool has_whole_elements(Bytes image, Block block) {
    return (block.x >= 0) & (block.x <= image.row_bytes - stride_of(block) * SIZE) &
           (((block.x | image.pitch) & (SIZE - 1)) == 0);
}

HELPER int within(int x, int last) {
    return __builtin_elementwise_min(__builtin_elementwise_max(x, 0), last);
}

HELPER T read_element(Bytes image, Block block, int component, bool is_whole) {
    uint2 place = place_of(block, component);
    global uchar *row = image.data + (long)within(block.y + place.y, image.rows - 1) * image.pitch;
    if (is_whole)
        return ((global T *)(row + block.x))[place.x];
    uint bits = 0;
#pragma nounroll
    for (uint byte = 0; byte < SIZE; byte++) {
        int x = block.x + place.x * SIZE + byte, in_texel = x & (image.texel_bytes - 1);
        bits |= (uint)row[within(x - in_texel, image.row_bytes - image.texel_bytes) + in_texel]
                << 8 * byte;
    }
    return bits;
}

HELPER void write_element(Bytes image, Block block, int component, bool is_whole, T element) {
    uint2 place = place_of(block, component);
    uint y = block.y + place.y;
    if (y >= image.rows || place.y >= block.height || place.x >= block.width)
        return;
    global uchar *row = image.data + (long)y * image.pitch;
    if (is_whole) {
        ((global T *)(row + block.x))[place.x] = element;
        return;
    }
#pragma nounroll
    for (uint byte = 0; byte < SIZE; byte++) {
        uint x = block.x + place.x * SIZE + byte;
        if (x < image.row_bytes)
            row[x] = element >> 8 * byte;
    }
}

#define EACH_ELEMENT(statement)                                                                    \
    if (has_whole_elements(image, block)) {                                                        \
        const bool is_whole = true;                                                                \
        _Pragma("unroll") for (int i = 0; i < count; i++) statement;                               \
    } else {                                                                                       \
        const bool is_whole = false;                                                               \
        _Pragma("unroll") for (int i = 0; i < count; i++) statement;                               \
    }

HELPER void read_elements(Bytes image, Block block, T *parts, int count){
    EACH_ELEMENT(parts[i] = read_element(image, block, i, is_whole))}

HELPER void write_elements(Bytes image, Block block, const T *parts, int count){
    EACH_ELEMENT(write_element(image, block, i, is_whole, parts[i]))}

#define RECTANGLE(block) block.x, block.y, block.width *SIZE, block.height

#define IMAGE_READS(n, access)                                                                     \
    CRULLER_BLOCK_LOAD V(n) NAME(__cruller_block_load, n)(access image2d_t, int, int, int, int);   \
                                                                                                   \
    HELPER V(n) NAME(read_block, n)(access image2d_t image, Block block) {                         \
        if (__cruller_has_block_messages())                                                        \
            return NAME(__cruller_block_load, n)(image, RECTANGLE(block));                         \
        V(n) x;                                                                                    \
        read_elements(BYTES_OF(image), block, (T *)&x, COUNT(x));                                  \
        return x;                                                                                  \
    }                                                                                              \
    BUILTIN V(n) NAME(intel_sub_group_block_read, n)(access image2d_t image, int2 at) {            \
        return NAME(read_block, n)(image, (Block){at.x, at.y, LANES, COUNT(V(n)), true});          \
    }                                                                                              \
    BUILTIN V(n) NAME(intel_sub_group_media_block_read, n)(int2 at, int width, int height,         \
                                                           access image2d_t image) {               \
        return NAME(read_block, n)(image, (Block){at.x, at.y, width, height, false});              \
    }

#define IMAGE_WRITES(n, access)                                                                    \
    CRULLER_BLOCK_STORE void __cruller_block_store(access image2d_t, int, int, int, int, V(n));    \
                                                                                                   \
    HELPER void write_block(access image2d_t image, Block block, V(n) x) {                         \
        if (__cruller_has_block_messages())                                                        \
            __cruller_block_store(image, RECTANGLE(block), x);                                     \
        else                                                                                       \
            write_elements(BYTES_OF(image), block, (T *)&x, COUNT(x));                             \
    }                                                                                              \
    BUILTIN void NAME(intel_sub_group_block_write, n)(access image2d_t image, int2 at, V(n) x) {   \
        write_block(image, (Block){at.x, at.y, LANES, COUNT(x), true}, x);                         \
    }                                                                                              \
    BUILTIN void NAME(intel_sub_group_media_block_write, n)(int2 at, int width, int height,        \
                                                            V(n) x, access image2d_t image) {      \
        write_block(image, (Block){at.x, at.y, width, height, false}, x);                          \
    }

EACH_COUNT(IMAGE_READS, read_only) EACH_COUNT(IMAGE_READS, read_write)
    EACH_COUNT(IMAGE_WRITES, write_only) EACH_COUNT(IMAGE_WRITES, read_write)
    // The specifications give the image no qualifier, which makes it read_only.
    EACH_COUNT(IMAGE_WRITES, read_only)

// The names that cl_intel_subgroups has for blocks of uint.
#if IS(T, uint)
#define READ(n, Parameters, arguments)                                                             \
    BUILTIN uint##n intel_sub_group_block_read##n Parameters {                                     \
        return intel_sub_group_block_read_ui##n arguments;                                         \
    }
#define WRITE(n, Parameters, arguments)                                                            \
    BUILTIN void intel_sub_group_block_write##n Parameters {                                       \
        intel_sub_group_block_write_ui##n arguments;                                               \
    }
#define PLAIN_NAMES(n, unused)                                                                     \
    READ(n, (const global uint *p), (p))                                                           \
    READ(n, (read_only image2d_t image, int2 at), (image, at))                                     \
    READ(n, (read_write image2d_t image, int2 at), (image, at))                                    \
    WRITE(n, (global uint * p, uint##n x), (p, x))                                                 \
    WRITE(n, (read_only image2d_t image, int2 at, uint##n x), (image, at, x))                      \
    WRITE(n, (write_only image2d_t image, int2 at, uint##n x), (image, at, x))                     \
    WRITE(n, (read_write image2d_t image, int2 at, uint##n x), (image, at, x))

        EACH_COUNT(PLAIN_NAMES, )
#endif
