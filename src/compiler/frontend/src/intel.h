// The functions of Intel's extensions and of Beignet, which clang does not declare on demand.

#pragma clang system_header
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define __OVERLOAD __attribute__((overloadable, convergent))

// Beignet's name for get_max_sub_group_size.
__OVERLOAD uint get_simd_size(void);

#define __SHUFFLES(T)                                                                              \
    __OVERLOAD T intel_sub_group_shuffle(T, uint);                                                 \
    __OVERLOAD T intel_sub_group_shuffle_xor(T, uint);                                             \
    __OVERLOAD T intel_sub_group_shuffle_down(T, T, uint);                                         \
    __OVERLOAD T intel_sub_group_shuffle_up(T, T, uint);
#define __WIDTHS(m, T) m(T) m(T##2) m(T##3) m(T##4) m(T##8) m(T##16)

__WIDTHS(__SHUFFLES, float)
__WIDTHS(__SHUFFLES, int)
__WIDTHS(__SHUFFLES, uint)
__SHUFFLES(long)
__SHUFFLES(ulong)
#ifdef cl_khr_fp64
__SHUFFLES(double)
#endif
// No specification has the vectors, but programs call them.
__WIDTHS(__SHUFFLES, half)

#define __BROADCAST(T) __OVERLOAD T intel_sub_group_broadcast(T, uint);
#define __SCANS(T, team, op)                                                                       \
    __OVERLOAD T team##_reduce##op(T);                                                             \
    __OVERLOAD T team##_scan_inclusive##op(T);                                                     \
    __OVERLOAD T team##_scan_exclusive##op(T);
#define __ALL_SCANS(T, team) __SCANS(T, team, _add) __SCANS(T, team, _min) __SCANS(T, team, _max)
#define __NARROW(T)                                                                                \
    __WIDTHS(__SHUFFLES, T)                                                                        \
    __WIDTHS(__BROADCAST, T) __ALL_SCANS(T, intel_sub_group)

__NARROW(char)
__NARROW(uchar)
__NARROW(short)
__NARROW(ushort)

#if __OPENCL_C_VERSION__ >= 200 && defined(__opencl_c_read_write_images)
#define __READ_WRITE(m, ...) m(__read_write, __VA_ARGS__)
#else
#define __READ_WRITE(m, ...)
#endif
#define __READABLE(m, ...) m(__read_only, __VA_ARGS__) __READ_WRITE(m, __VA_ARGS__)
// The specifications give a written image no qualifier, which makes it read_only.
#define __WRITABLE(m, ...) m(__write_only, __VA_ARGS__) __READABLE(m, __VA_ARGS__)

#define __READ(access, V, name) __OVERLOAD V name(access image2d_t, int2);
#define __WRITE(access, V, name) __OVERLOAD void name(access image2d_t, int2, V);
#define __BLOCK(T, suffix, n)                                                                      \
    __OVERLOAD T##n intel_sub_group_block_read##suffix##n(const __global T *);                     \
    __OVERLOAD void intel_sub_group_block_write##suffix##n(__global T *, T##n);                    \
    __READABLE(__READ, T##n, intel_sub_group_block_read##suffix##n)                                \
    __WRITABLE(__WRITE, T##n, intel_sub_group_block_write##suffix##n)

#define __MEDIA_READ(access, V, name) __OVERLOAD V name(int2, int, int, access image2d_t);
#define __MEDIA_WRITE(access, V, name) __OVERLOAD void name(int2, int, int, V, access image2d_t);
#define __BLOCK_AND_MEDIA(T, suffix, n)                                                            \
    __BLOCK(T, suffix, n)                                                                          \
    __READABLE(__MEDIA_READ, T##n, intel_sub_group_media_block_read##suffix##n)                    \
    __WRITABLE(__MEDIA_WRITE, T##n, intel_sub_group_media_block_write##suffix##n)
#define __COUNTS(m, T, suffix) m(T, suffix, ) m(T, suffix, 2) m(T, suffix, 4) m(T, suffix, 8)

__COUNTS(__BLOCK, uint, )
__COUNTS(__BLOCK_AND_MEDIA, uint, _ui)
__COUNTS(__BLOCK_AND_MEDIA, ushort, _us)
__COUNTS(__BLOCK_AND_MEDIA, uchar, _uc)
__BLOCK_AND_MEDIA(ushort, _us, 16)
__BLOCK_AND_MEDIA(uchar, _uc, 16)

// Beignet has these of OpenCL C 2.0 in every version.
#if __OPENCL_C_VERSION__ < 200
size_t __attribute__((overloadable, const)) get_local_linear_id(void);
size_t __attribute__((overloadable, const)) get_global_linear_id(void);
__OVERLOAD int work_group_all(int);
__OVERLOAD int work_group_any(int);

#define __COLLECTIVES(T)                                                                           \
    __OVERLOAD T work_group_broadcast(T, size_t);                                                  \
    __OVERLOAD T work_group_broadcast(T, size_t, size_t);                                          \
    __OVERLOAD T work_group_broadcast(T, size_t, size_t, size_t);                                  \
    __ALL_SCANS(T, work_group)

__COLLECTIVES(int)
__COLLECTIVES(uint)
__COLLECTIVES(long)
__COLLECTIVES(ulong)
__COLLECTIVES(float)
__COLLECTIVES(half)
#ifdef cl_khr_fp64
__COLLECTIVES(double)
#endif
#endif

#pragma OPENCL EXTENSION cl_khr_fp16 : disable
