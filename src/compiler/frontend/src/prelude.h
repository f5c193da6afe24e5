// What every program sees before its first line. Clang declares the built-in functions on demand.

#pragma clang system_header

// Clang compiles for SPIR, and its header would take that to mean every extension.
#undef __SPIR__
#undef __SPIR64__

#include "opencl-c-base.h"

#define CL_VERSION_3_1 310

// Clang stops at 3.0. What 3.1 adds were extensions, so their macros already declare it.
#ifdef __CRULLER_OPENCL_C_3_1
#undef __CRULLER_OPENCL_C_3_1
#undef __OPENCL_C_VERSION__
#define __OPENCL_C_VERSION__ CL_VERSION_3_1
#endif

// Clang takes OpenCL C 2.0 to imply this.
#ifdef __CRULLER_LACKS_ENQUEUE
#undef __CRULLER_LACKS_ENQUEUE
#undef __opencl_c_device_enqueue
#endif

// Clang's own definitions cast a number, which LLVM cannot do to these types.
#ifdef __opencl_c_device_enqueue
clk_event_t __cruller_as_event(ulong);
#undef CLK_NULL_EVENT
#define CLK_NULL_EVENT __cruller_as_event(ULONG_MAX)
#endif
#ifdef __opencl_c_pipes
reserve_id_t __cruller_as_reservation(ulong);
#undef CLK_NULL_RESERVE_ID
#define CLK_NULL_RESERVE_ID __cruller_as_reservation(ULONG_MAX)
#endif

#ifdef __CRULLER_DECLARE_INTEL
#include "intel.h"
#endif

#ifdef __CRULLER_DECLARE_CTZ
#define __CTZ(T) T __attribute__((overloadable, const)) ctz(T);
#define __CTZ_WIDTHS(T) __CTZ(T) __CTZ(T##2) __CTZ(T##3) __CTZ(T##4) __CTZ(T##8) __CTZ(T##16)
#define __CTZ_SIGNS(T) __CTZ_WIDTHS(T) __CTZ_WIDTHS(u##T)
__CTZ_SIGNS(char) __CTZ_SIGNS(short) __CTZ_SIGNS(int) __CTZ_SIGNS(long)
#endif
