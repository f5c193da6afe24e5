// The built-in kernel of cl_intel_motion_estimation. motion.rs launches it, with one work-group for
// each macroblock and with the corner of the region of interest as the global offset.
//
// A group copies its macroblock and the search window into local memory. Its work-items then share
// out the blocks and the candidates. Vectors are in quarters of a pixel throughout.

// The side of a macroblock, and of the cells that costs are summed over.
#define MACROBLOCK 16
#define CELL 4
#define MAX_BLOCKS 16
#define MAX_RADIUS ((int2)(16, 12))
// The window has a pixel more on each side, which refinement may reach.
#define WINDOW_PITCH (MACROBLOCK + 2 * (16 + 1))
#define WINDOW_ROWS (MACROBLOCK + 2 * (12 + 1))
// A score is a cost above a rank of this many bits, so the least score also settles ties.
#define RANK_BITS 10

// An accelerator's descriptor, as motion.rs decodes it.
typedef struct {
    int block_side;
    // The finest step of the search.
    int precision;
    int uses_haar;
    short2 radius;
} accelerator_intel_t;

// What one work-item searches for.
typedef struct {
    // Its block's first pixel in the macroblock, and the same place in the window.
    local const uchar *source;
    local const uchar *reference;
    int side;
    bool uses_haar;
    // The work-items that share the block, and which of them this is.
    int sharers;
    int share;
} Block;

static void load(local uchar *pixels, int pitch, read_only image2d_t image, int2 corner,
                 int2 size) {
    const sampler_t edges =
        CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    for (int index = get_local_id(0); index < size.x * size.y; index += get_local_size(0)) {
        int2 at = (int2)(index % size.x, index / size.x);
        pixels[at.y * pitch + at.x] = read_imagef(image, edges, corner + at).x * 255 + 0.5f;
    }
}

static int4 four(local const uchar *pixels) { return convert_int4(vload4(0, pixels)); }

// Four pixels of the window, from `fraction` past `pixels`, by bilinear interpolation.
static int4 four_between(local const uchar *pixels, int2 fraction) {
    local const uchar *below = pixels + WINDOW_PITCH;
    int4 upper = four(pixels) * (4 - fraction.x) + four(pixels + 1) * fraction.x;
    int4 lower = four(below) * (4 - fraction.x) + four(below + 1) * fraction.x;
    return (upper * (4 - fraction.y) + lower * fraction.y + 8) >> 4;
}

static uint magnitude(int4 values) {
    uint4 sizes = abs(values);
    return sizes.x + sizes.y + sizes.z + sizes.w;
}

// The magnitudes of a cell's orthonormal Haar coefficients, summed and rounded. The sum is at most
// that of the largest plain differences, so a macroblock's fits a residual.
static uint haar(const int4 rows[CELL]) {
    // Each lane is a quadrant.
    int4 a = (int4)(rows[0].even, rows[2].even), b = (int4)(rows[0].odd, rows[2].odd);
    int4 c = (int4)(rows[1].even, rows[3].even), d = (int4)(rows[1].odd, rows[3].odd);
    uint fine = magnitude(a - b + c - d) + magnitude(a + b - c - d) + magnitude(a - b - c + d);
    int4 sums = a + b + c + d;
    int4 pairs = (int4)(sums.even + sums.odd, sums.even - sums.odd);
    uint coarse = magnitude((int4)(pairs.even + pairs.odd, pairs.even - pairs.odd));
    return (2 * fine + coarse + 2) >> 2;
}

// How badly the block matches at `vector` from the window's centre.
static uint cost(Block block, int2 vector, bool is_whole) {
    local const uchar *moved = block.reference + (vector.y >> 2) * WINDOW_PITCH + (vector.x >> 2);
    uint sum = 0;
    for (int y = 0; y < block.side; y += CELL) {
        for (int x = 0; x < block.side; x += CELL) {
            int4 rows[CELL];
#pragma unroll
            for (int row = 0; row < CELL; row++) {
                local const uchar *pixels = moved + (y + row) * WINDOW_PITCH + x;
                rows[row] = four(block.source + (y + row) * MACROBLOCK + x) -
                            (is_whole ? four(pixels) : four_between(pixels, vector & 3));
            }
            sum += block.uses_haar ? haar(rows)
                                   : magnitude(rows[0]) + magnitude(rows[1]) + magnitude(rows[2]) +
                                         magnitude(rows[3]);
        }
    }
    return sum;
}

// The candidate of this rank, in a grid of `radius` steps each way. Ranks run in rows from 1.
static int2 candidate(int rank, int2 radius, int step) {
    int width = 2 * radius.x + 1;
    return rank ? ((int2)((rank - 1) % width, (rank - 1) / width) - radius) * step : 0;
}

// Lowers `score` to the best in a grid around `centre`, and returns the vector that has it. The
// score that was there has rank 0, and so wins a tie.
static int2 search(Block block, local uint *score, int2 centre, int2 radius, int step) {
    int count = (2 * radius.x + 1) * (2 * radius.y + 1);
    uint least = UINT_MAX;
    for (int rank = 1 + block.share; rank <= count; rank += block.sharers) {
        int2 vector = centre + candidate(rank, radius, step);
        least = min(least, cost(block, vector, step == 4) << RANK_BITS | rank);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_min(score, least);
    barrier(CLK_LOCAL_MEM_FENCE);
    int rank = *score % (1 << RANK_BITS);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (block.share == 0)
        *score -= rank;
    return centre + candidate(rank, radius, step);
}

kernel void block_motion_estimate_intel(accelerator_intel_t accelerator,
                                        read_only image2d_t src_image,
                                        read_only image2d_t ref_image,
                                        global short2 *prediction_motion_vector_buffer,
                                        global short2 *motion_vector_buffer,
                                        global ushort *residuals) {
    local uchar source[MACROBLOCK * MACROBLOCK], window[WINDOW_ROWS * WINDOW_PITCH];
    local uint scores[MAX_BLOCKS];
    int2 group = (int2)(get_group_id(0), get_group_id(1));
    int2 corner = (int2)(get_global_offset(0), get_global_offset(1)) + group * MACROBLOCK;
    int columns = get_num_groups(0);

    // The window is centred on the whole pixel nearest to the prediction, but no further out than
    // leaves every vector within a short.
    int2 predicted = 0, furthest = SHRT_MAX / 4 - MAX_RADIUS;
    if (prediction_motion_vector_buffer)
        predicted = convert_int2(prediction_motion_vector_buffer[group.y * columns + group.x]);
    int2 shift = clamp((predicted + 2) >> 2, -furthest, furthest);
    int2 radius = convert_int2(accelerator.radius), margin = radius + 1;
    load(source, MACROBLOCK, src_image, corner, MACROBLOCK);
    load(window, WINDOW_PITCH, ref_image, corner + shift - margin, MACROBLOCK + 2 * margin);

    int side = accelerator.block_side, across = MACROBLOCK / side, item = get_local_id(0);
    int sharers = (int)get_local_size(0) / (across * across), index = item / sharers;
    int2 place = (int2)(index % across, index / across), first = place * side;
    Block block = {
        .source = source + first.y * MACROBLOCK + first.x,
        .reference = window + (margin.y + first.y) * WINDOW_PITCH + margin.x + first.x,
        .side = side,
        .uses_haar = accelerator.uses_haar,
        .sharers = sharers,
        .share = item % sharers,
    };
    if (block.share == 0)
        scores[index] = UINT_MAX;
    barrier(CLK_LOCAL_MEM_FENCE);

    int2 vector = search(block, &scores[index], 0, radius, 4);
    for (int step = 2; step >= accelerator.precision; step /= 2)
        vector = search(block, &scores[index], vector, 1, step);

    if (block.share == 0) {
        int2 at = group * across + place;
        int element = at.y * columns * across + at.x;
        motion_vector_buffer[element] = convert_short2(4 * shift + vector);
        if (residuals)
            residuals[element] = scores[index] >> RANK_BITS;
    }
}
