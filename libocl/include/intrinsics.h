// The operations that libocl cannot write in OpenCL C. The front end imports each call as one IR
// instruction or folds it to a constant; nothing defines these functions.
//
// Everything that LLVM has an intrinsic or instruction for is written with clang's own built-ins
// instead: __builtin_fma, __builtin_floor, __builtin_sqrt, __builtin_clz, __atomic_fetch_add and
// their kin.

#ifndef CRULLER_INTRINSICS_H
#define CRULLER_INTRINSICS_H

#define CRULLER_CONST __attribute__((const, nothrow))
#define CRULLER_CONVERGENT __attribute__((convergent))

// Facts about the target, folded before optimisation.

// Whether there is a maths unit, which the __cruller_native_* functions need.
CRULLER_CONST bool __cruller_has_native_math(void);
// Whether its rsqrt and exp2 are good enough for OpenCL's, subnormal numbers included.
CRULLER_CONST bool __cruller_has_precise_math(void);
// Whether a fused multiply-add is one instruction. Otherwise __builtin_fma is right but slow.
CRULLER_CONST bool __cruller_has_fast_fma(void);
// Whether arithmetic keeps subnormal floats. Otherwise it reads and writes them as zero.
CRULLER_CONST bool __cruller_has_float_denormals(void);
// Whether float division and square root are correctly rounded.
CRULLER_CONST bool __cruller_has_exact_division(void);
// Whether a sub-group can move a block of memory as one, which the __cruller_block_* functions
// need.
CRULLER_CONST bool __cruller_has_block_messages(void);
// Whether the program was built with -cl-fast-relaxed-math or -cl-unsafe-math-optimizations.
CRULLER_CONST bool __cruller_relaxed_math(void);

// Work-item functions. The axis is a literal 0, 1 or 2.
CRULLER_CONST uint __cruller_work_dim(void);
CRULLER_CONST ulong __cruller_global_id(uint axis);
CRULLER_CONST ulong __cruller_global_size(uint axis);
CRULLER_CONST ulong __cruller_global_offset(uint axis);
CRULLER_CONST uint __cruller_local_id(uint axis);
CRULLER_CONST uint __cruller_local_size(uint axis);
CRULLER_CONST uint __cruller_enqueued_local_size(uint axis);
CRULLER_CONST uint __cruller_group_id(uint axis);
CRULLER_CONST uint __cruller_num_groups(uint axis);

// The flags are CLK_*_MEM_FENCE and those below. Flags that are not constant fence everything.
CRULLER_CONVERGENT void __cruller_barrier(uint flags);
CRULLER_CONVERGENT void __cruller_fence(uint flags);

// Makes a fence sequentially consistent for other work-groups and the host.
#define CRULLER_DEVICE_FENCE 0x100
// Makes a fence a barrier for the sub-group.
#define CRULLER_SUB_GROUP_BARRIER 0x200

// The lanes of a SIMD thread: 8, 16 or 32. The back end chooses, and folds this to a constant.
CRULLER_CONST uint __cruller_sub_group_size(void);
CRULLER_CONST uint __cruller_sub_group_lane(void);
// What `value` is in `lane`, which is below the size. An inactive lane gives some value.
CRULLER_CONST CRULLER_CONVERGENT uint __cruller_shuffle(uint value, uint lane);
// A bit for each active lane in which `predicate` holds.
CRULLER_CONST CRULLER_CONVERGENT uint __cruller_ballot(bool predicate);
// Gives `lane`, and makes the kernel's sub-groups 8 wide unless it requires another size.
CRULLER_CONST uint __cruller_lane_of_eight(uint lane);

// The attributes of __cruller_block_load* and __cruller_block_store, which group/block.cl declares
// for each type. They take a pointer, or an image and a rectangle of its bytes.
#define CRULLER_BLOCK_LOAD __attribute__((overloadable, convergent, pure, nothrow))
#define CRULLER_BLOCK_STORE __attribute__((overloadable, convergent, nothrow))

// The memory of an image, on a target that has no block messages.
#define CRULLER_IMAGE_BYTES(access)                                                                \
    CRULLER_CONST __attribute__((overloadable)) global uchar *__cruller_image_data(                \
        access image2d_t);                                                                         \
    CRULLER_CONST __attribute__((overloadable)) int __cruller_image_row_pitch(access image2d_t);   \
    CRULLER_CONST __attribute__((overloadable)) int __cruller_image_texel_bytes(access image2d_t);
CRULLER_IMAGE_BYTES(read_only)
CRULLER_IMAGE_BYTES(write_only)
CRULLER_IMAGE_BYTES(read_write)

// Local memory for the work-group functions: eight aligned bytes for each sub-group.
CRULLER_CONST local void *__cruller_group_scratch(void);

// The bits of an opaque value, and the reverse. A pipe is the address of its memory.
CRULLER_CONST global void *__cruller_as_read_pipe_data(read_only pipe char p);
CRULLER_CONST global void *__cruller_as_write_pipe_data(write_only pipe char p);
CRULLER_CONST ulong __cruller_as_reservation_bits(reserve_id_t id);
CRULLER_CONST reserve_id_t __cruller_as_reservation(ulong bits);
CRULLER_CONST ulong __cruller_as_event_bits(clk_event_t event);
CRULLER_CONST clk_event_t __cruller_as_event(ulong bits);
CRULLER_CONST ulong __cruller_as_queue_bits(queue_t queue);
CRULLER_CONST queue_t __cruller_as_queue(ulong bits);

// Where a kernel asks for others to be launched, and the number by which its requests name it.
CRULLER_CONST global void *__cruller_ledger(void);
CRULLER_CONST uint __cruller_launch_number(void);

// The upper half of a 64-bit product.
CRULLER_CONST long __cruller_mul_hi_s64(long a, long b);
CRULLER_CONST ulong __cruller_mul_hi_u64(ulong a, ulong b);

// Conversions between float and the bits of a half, to the nearest even.
CRULLER_CONST float __cruller_half_to_float(ushort bits);
CRULLER_CONST ushort __cruller_float_to_half(float value);

// An estimate that every target has. It is good to 11 bits, and may take a subnormal for zero.
CRULLER_CONST float __cruller_native_rsqrt(float x);

// The hardware's maths unit, with whatever accuracy it has.
CRULLER_CONST float __cruller_native_recip(float x);
CRULLER_CONST float __cruller_native_exp2(float x);
CRULLER_CONST float __cruller_native_log2(float x);
CRULLER_CONST float __cruller_native_sin(float x);
CRULLER_CONST float __cruller_native_cos(float x);

// The conversions of a GPU, which has a maths unit. They round toward zero, saturate, and give 0
// for NaN.
CRULLER_CONST int __cruller_saturate_to_int(float x);
CRULLER_CONST uint __cruller_saturate_to_uint(float x);

// Images need nothing else here. The front end imports the calls of read_image*, write_image* and
// get_image_* themselves, and takes the dimension and access from the argument's type. So does it
// printf.

#endif
