//! Finding the GPUs that this driver can run, and saying why it leaves others alone.

use std::io::{self, ErrorKind};

use cruller_core::driver::{Diagnosis, Probe};
use cruller_hw::{Device as Model, Platform};
use cruller_winsys::{self as winsys, DeviceInfo, Node};

use crate::device::Gpu;

const KERNEL_DRIVER: &str = "i915";
/// The first that lets a batch write all of the L3's registers, in Linux 4.4.
const COMMAND_PARSER_VERSION: u32 = 4;

/// Looks at every render node. One that sysfs shows to be someone else's is never opened.
pub fn probe() -> Probe {
    let mut probe = Probe::default();
    let nodes = winsys::nodes();
    for node in nodes.iter().filter(|node| may_be_intel(node)) {
        match examine(node) {
            Ok(gpu) => probe.devices.push(Box::new(gpu)),
            Err(diagnosis) => probe.diagnoses.push(diagnosis),
        }
    }
    if probe.devices.is_empty() && probe.diagnoses.is_empty() {
        probe.diagnoses.push(diagnosis(
            "No Intel GPU has a render node in /dev/dri.",
            "If the machine has one, enable it in the firmware and load the i915 module. \
             A container needs /dev/dri passed in.",
        ));
    }
    probe
}

/// Without sysfs, as in some containers, only the node itself can tell.
fn may_be_intel(node: &Node) -> bool {
    node.vendor_id == Model::VENDOR_ID || node.driver().is_none()
}

fn examine(node: &Node) -> Result<Gpu, Diagnosis> {
    let path = node.path();
    if let Some(driver) = node.driver().filter(|driver| driver != KERNEL_DRIVER) {
        return Err(other_driver(&path, &driver));
    }
    if node.vendor_id == Model::VENDOR_ID {
        supported_model(&path, node.pci_id)?;
    }
    let info = winsys::Device::open(node.minor).map_err(|error| unopened(&path, &error))?.info();
    let model = supported_model(&path, info.pci_id)?;
    check_kernel(&path, model.platform, &info)?;
    Ok(Gpu::new(node.minor, model, &info))
}

fn supported_model(path: &str, pci_id: u16) -> Result<Model, Diagnosis> {
    Model::from_pci_id(pci_id).ok_or_else(|| {
        let supported: Vec<_> = Platform::ALL.iter().map(|platform| platform.name).collect();
        let supported = supported.join(", ");
        diagnosis(
            format!("The Intel GPU at {path} (PCI id {pci_id:#06x}) is not supported."),
            format!("Use the CPU device or another driver. The supported GPUs are: {supported}."),
        )
    })
}

fn check_kernel(path: &str, platform: &Platform, info: &DeviceInfo) -> Result<(), Diagnosis> {
    let bits = platform.address_bits;
    if !platform.has_private_address_space {
        if info.command_parser_version < COMMAND_PARSER_VERSION {
            return Err(diagnosis(
                format!("The kernel does not let {path} set up local memory."),
                "Use Linux 4.4 or later, and do not set i915.enable_cmd_parser or \
                 i915.enable_ppgtt.",
            ));
        }
    } else if !info.has_softpin || info.address_space_bytes <= 1 << (bits - 1) {
        return Err(diagnosis(
            format!("The kernel gives {path} no soft-pinning in a {bits}-bit address space."),
            "Use a newer kernel, and do not set i915.enable_ppgtt.",
        ));
    }
    Ok(())
}

fn other_driver(path: &str, driver: &str) -> Diagnosis {
    diagnosis(
        format!("{path} belongs to {driver}, and not to {KERNEL_DRIVER}."),
        "Use the CPU device, or an OpenCL driver for that GPU.",
    )
}

fn unopened(path: &str, error: &io::Error) -> Diagnosis {
    if rustix::io::Errno::from_io_error(error) == Some(rustix::io::Errno::NODEV) {
        return other_driver(path, "another kernel driver");
    }
    let remedy = match error.kind() {
        ErrorKind::PermissionDenied => {
            "Join the group that owns it (on Debian: sudo adduser $USER render), and log in again."
        }
        _ => "Look for messages from i915 in the kernel's log (dmesg).",
    };
    diagnosis(format!("{path} cannot be opened: {error}."), remedy)
}

fn diagnosis(problem: impl Into<String>, remedy: impl Into<String>) -> Diagnosis {
    Diagnosis { problem: problem.into(), remedy: remedy.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(vendor_id: u16, pci_id: u16, driver: &str) -> Node {
        // No node has this number, so a test that opened it would get another diagnosis.
        let mut node = Node { minor: 9999, vendor_id, pci_id, ..Node::default() };
        node.driver.iter_mut().zip(driver.bytes()).for_each(|(slot, byte)| *slot = byte as _);
        node
    }

    fn problem(node: &Node) -> String {
        examine(node).err().expect("there is no such GPU").problem
    }

    #[test]
    fn other_makers_gpus_are_passed_over() {
        assert!(!may_be_intel(&node(0x1002, 0x67DF, "amdgpu")));
        assert!(!may_be_intel(&node(0, 0, "vgem")));
        assert!(may_be_intel(&node(0, 0, "")));
    }

    #[test]
    fn other_intel_gpus_are_explained_without_being_opened() {
        assert!(problem(&node(0x8086, 0x64A0, "xe")).contains("belongs to xe"));
        assert!(problem(&node(0x8086, 0x9A49, "i915")).contains("0x9a49) is not supported"));
        assert!(problem(&node(0x8086, 0x0126, "i915")).contains("0x0126) is not supported"));
    }

    #[test]
    fn a_kernel_that_is_too_old_is_explained() {
        use cruller_hw::device::{BDW, CHV, HSW};
        let problem = |platform, has_softpin, address_bits: u32, command_parser_version| {
            let address_space_bytes = 1 << address_bits;
            let info = DeviceInfo {
                has_softpin,
                address_space_bytes,
                command_parser_version,
                ..Default::default()
            };
            check_kernel("node", platform, &info).err().map(|diagnosis| diagnosis.problem)
        };
        assert!(problem(&HSW, false, 31, 3).unwrap().contains("local memory"));
        assert_eq!(problem(&HSW, false, 31, 4), None);
        assert!(problem(&CHV, false, 32, 0).unwrap().contains("soft-pinning"));
        assert_eq!(problem(&CHV, true, 32, 0), None);
        assert!(problem(&BDW, true, 32, 0).unwrap().contains("48-bit"));
        assert_eq!(problem(&BDW, true, 48, 0), None);
    }

    #[test]
    fn a_node_that_cannot_be_opened_is_named() {
        let problem = problem(&node(0x8086, 0x1912, "i915"));
        assert!(problem.starts_with("/dev/dri/renderD9999 cannot be opened"), "{problem}");
        let denied = unopened("node", &ErrorKind::PermissionDenied.into());
        assert!(denied.remedy.contains("render"));
    }
}
