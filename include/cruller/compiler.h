// The kernel compiler's table. Written by cbindgen from src/compiler/table/src/abi.rs.

#ifndef CRULLER_COMPILER_H
#define CRULLER_COMPILER_H

#include <stddef.h>
#include <stdint.h>

// The version of the table that this header describes. Later versions only add entries at the end.
#define CRULLER_COMPILER_TABLE_VERSION 1

// How a build ended.
typedef enum {
  // There is a binary.
  CRULLER_COMPILER_STATUS_BUILT,
  // The device's name is unknown.
  CRULLER_COMPILER_STATUS_BAD_DEVICE,
  // An option is unknown or incomplete.
  CRULLER_COMPILER_STATUS_BAD_OPTIONS,
  // The program is wrong, or uses something that the compiler lacks.
  CRULLER_COMPILER_STATUS_BAD_PROGRAM,
  // The compiler itself failed.
  CRULLER_COMPILER_STATUS_FAILED,
} cruller_compiler_status;

// Bytes that the compiler allocated. The table's `release` frees them.
typedef struct {
  // The first byte.
  uint8_t *data;
  // How many there are.
  size_t size;
} cruller_compiler_bytes;

// What a build made. Release both fields, whatever the status.
typedef struct {
  // How it ended.
  cruller_compiler_status status;
  // A binary for `clCreateProgramWithBinary`; empty after a failure.
  cruller_compiler_bytes binary;
  // The build log, in UTF-8 with no final NUL; empty after a clean build.
  cruller_compiler_bytes log;
} cruller_compiler_build;

// The compiler. Any thread may call any entry at any time.
typedef struct {
  // The newest version that this table serves.
  uint32_t version;
  // Builds `size` bytes of OpenCL C. `device` is `sse2`, `avx2`, `avx512`, or the PCI id of an
  // Intel GPU, such as `0x1912`. `options` are those of `clBuildProgram`, and may be null.
  cruller_compiler_build (*build)(const char *device,
                                  const char *source,
                                  size_t size,
                                  const char *options);
  // Answers a request from the driver. The format of both belongs to one build of Cruller.
  cruller_compiler_bytes (*serve)(const uint8_t *request, size_t size);
  // Frees bytes that another entry returned.
  void (*release)(cruller_compiler_bytes bytes);
} cruller_compiler_table;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The table, or null if the library does not serve `version`.
extern const cruller_compiler_table *cruller_compiler_get_table(uint32_t version);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CRULLER_COMPILER_H */
