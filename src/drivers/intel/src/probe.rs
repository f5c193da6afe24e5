//! Finding the GPUs that this driver can run, and saying why it leaves others alone.

use std::io::{self, ErrorKind};

use cruller_core::driver::{Diagnosis, Probe};
use cruller_hw::device::{self, Device as Model, Platform};
use cruller_winsys::{self as winsys, DeviceInfo, Node};

use crate::device::Gpu;

/// The platforms on which the tests have run.
const SUPPORTED: [&Platform; 5] =
    [&device::SKL, &device::BXT, &device::KBL, &device::GLK, &device::CFL];
const KERNEL_DRIVER: &str = "i915";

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
    check_kernel(&path, &info)?;
    Ok(Gpu::new(node.minor, model, &info))
}

fn supported_model(path: &str, pci_id: u16) -> Result<Model, Diagnosis> {
    let name = match Model::from_pci_id(pci_id) {
        Some(model) if SUPPORTED.contains(&model.platform) => return Ok(model),
        Some(model) => format!("{} GPU", model.platform.name),
        None => "GPU".to_owned(),
    };
    let supported = SUPPORTED.map(|platform| platform.name).join(", ");
    Err(diagnosis(
        format!("The Intel {name} at {path} (PCI id {pci_id:#06x}) is not supported."),
        format!("Use the CPU device or another driver. The supported GPUs are: {supported}."),
    ))
}

fn check_kernel(path: &str, info: &DeviceInfo) -> Result<(), Diagnosis> {
    if info.has_softpin && info.address_space_bytes > 1 << 32 {
        return Ok(());
    }
    Err(diagnosis(
        format!("The kernel gives {path} no soft-pinning in a 48-bit address space."),
        "Use a newer kernel, and do not set i915.enable_ppgtt.",
    ))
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
        assert!(problem(&node(0x8086, 0x0416, "i915")).contains("Haswell"));
    }

    #[test]
    fn a_node_that_cannot_be_opened_is_named() {
        let problem = problem(&node(0x8086, 0x1912, "i915"));
        assert!(problem.starts_with("/dev/dri/renderD9999 cannot be opened"), "{problem}");
        let denied = unopened("node", &ErrorKind::PermissionDenied.into());
        assert!(denied.remedy.contains("render"));
    }
}
