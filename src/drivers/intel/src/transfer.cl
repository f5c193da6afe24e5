// Copies a box of bytes, each side of which is linear or tiled. transfer.rs launches these.

// Where a box lies. A linear side has tiles of one byte.
typedef struct {
    // The byte within its row, and the row, at which the box starts.
    uint x;
    uint y;
    uint row_pitch;
    // A slice is this many rows, and then this many bytes, after the one before.
    uint slice_rows;
    uint slice_bytes;
    // The logarithms of a column's width and of a tile's height.
    uint column_shift;
    uint rows_shift;
    // 64 if bit 9, or bit 10, of an offset flips its bit 6.
    uint swizzle_9;
    uint swizzle_10;
    // What is kept of a position along a row. A fill's pattern repeats by it.
    uint x_mask;
} Side;

static uint offset_in(Side side, uint3 at) {
    uint x = side.x + (at.x & side.x_mask);
    uint y = side.y + at.y + at.z * side.slice_rows;
    uint band = y >> side.rows_shift << side.rows_shift;
    uint column = x >> side.column_shift;
    uint line = (column << side.rows_shift) + (y - band);
    uint offset = band * side.row_pitch + (line << side.column_shift) +
                  (x - (column << side.column_shift)) + at.z * side.slice_bytes;
    return offset ^ (offset >> 3 & side.swizzle_9) ^ (offset >> 4 & side.swizzle_10);
}

#define COPY(name, type)                                                                           \
    kernel void name(global const uchar *from, Side source, global uchar *to, Side target,         \
                     uint width, uint height) {                                                    \
        uint3 at = (uint3)(get_global_id(0) * sizeof(type), get_global_id(1), get_global_id(2));   \
        if (at.x < width && at.y < height) {                                                       \
            *(global type *)(to + offset_in(target, at)) =                                         \
                *(global const type *)(from + offset_in(source, at));                              \
        }                                                                                          \
    }

COPY(copy_1, uchar)
COPY(copy_4, uint)
COPY(copy_16, uint4)
