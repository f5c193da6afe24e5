// What every source sees first: clang's declarations of the built-in functions, precompiled.

#include <opencl-c.h>

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
