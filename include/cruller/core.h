// Devices and diagnoses. Written by cbindgen from src/core/src/abi.rs.

#ifndef CRULLER_CORE_H
#define CRULLER_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A device. It lives as long as the process.
typedef struct cruller_device cruller_device;

// The version of the table that this header describes. Later versions only add entries at the end.
#define CRULLER_CORE_TABLE_VERSION 1

// The kind of a device.
typedef enum {
  // The host's processor.
  CRULLER_DEVICE_KIND_CPU,
  // An integrated GPU.
  CRULLER_DEVICE_KIND_GPU,
} cruller_device_kind;

// What a device can do. The strings live as long as the process.
typedef struct {
  // Its kind.
  cruller_device_kind kind;
  // The PCI vendor id of the silicon's maker.
  uint32_t vendor_id;
  // Its name.
  const char *name;
  // The maker of the silicon.
  const char *vendor;
  // Threads of a CPU, or EUs.
  uint32_t compute_units;
  // The highest clock frequency.
  uint32_t clock_mhz;
  // The most work-items in a group.
  size_t max_group_size;
  // The size of global memory.
  uint64_t global_bytes;
  // The local memory of one group.
  uint64_t local_bytes;
  // A GPU's part and kernel, for a bug report. Empty for the CPU.
  const char *hardware;
} cruller_device_info;

// Why a device is missing. The strings live as long as the process.
typedef struct {
  // What is wrong.
  const char *problem;
  // What the user can do about it.
  const char *remedy;
} cruller_diagnosis;

// Hears of a check of the self-test. `failure` is null if it passed. The strings last for the call.
typedef void (*cruller_check_reporter)(void *user, const char *name, const char *failure);

// The platform. Any thread may call any entry at any time.
typedef struct {
  // The newest version that this table serves.
  uint32_t version;
  // The device at `index` in the order of `clGetDeviceIDs`, or null past the last.
  const cruller_device *(*device)(size_t index);
  // Describes a device that `device` returned.
  cruller_device_info (*describe)(const cruller_device *device);
  // The diagnosis at `index`. Past the last, its strings are null. A self-test may add or
  // remove one.
  cruller_diagnosis (*diagnosis)(size_t index);
  // Runs the full self-test on a device that `device` returned, and returns whether it passed.
  // A GPU is compared with the CPU device, and the verdict replaces that of its first use.
  bool (*self_test)(const cruller_device *device, cruller_check_reporter report, void *user);
} cruller_core_table;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The table, or null if the library does not serve `version`. The first call finds the
// devices.
extern const cruller_core_table *cruller_core_get_table(uint32_t version);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CRULLER_CORE_H */
