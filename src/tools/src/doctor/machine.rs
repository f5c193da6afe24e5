//! What a bug report needs to know of the machine.

use std::path::Path;
use std::{env, fs};

use cruller_hw::Device;

/// The settings that change which driver runs, or how.
const VARIABLE_PREFIXES: [&str; 3] = ["CRULLER_", "OCL_ICD_", "OPENCL_"];
/// A display controller's class code starts like this.
const DISPLAY_CLASS: &str = "0x03";

/// The lines at the head of the report.
pub fn describe() -> Vec<String> {
    let release = read("/etc/os-release");
    let system = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="));
    let system = system.unwrap_or("unknown").trim_matches('"');
    let mut lines = vec![format!("System: {system}, Linux {}", read("/proc/sys/kernel/osrelease"))];

    let options = graphics_options(&read("/proc/cmdline"));
    lines.extend(options.map(|options| format!("Boot options: {options}")));
    let gpus = intel_gpus(Path::new("/sys/bus/pci/devices"));
    lines.extend(gpus.iter().map(|gpu| format!("PCI: {gpu}")));

    let mut variables: Vec<_> = env::vars_os()
        .filter(|(name, _)| {
            VARIABLE_PREFIXES.iter().any(|it| name.to_string_lossy().starts_with(it))
        })
        .map(|(name, value)| format!("Environment: {}={value:?}", name.display()))
        .collect();
    variables.sort();
    lines.extend(variables);
    lines
}

/// The kernel's options that bear on i915. The others may be private.
fn graphics_options(command_line: &str) -> Option<String> {
    let matters = |word: &&str| ["i915", "nomodeset", "iommu"].iter().any(|it| word.contains(it));
    let words: Vec<_> = command_line.split_whitespace().filter(matters).collect();
    (!words.is_empty()).then(|| words.join(" "))
}

/// Intel's display controllers on `bus`. One with no render node shows only here.
fn intel_gpus(bus: &Path) -> Vec<String> {
    let devices = fs::read_dir(bus).into_iter().flatten().flatten();
    let describe = |device: fs::DirEntry| {
        let attribute = |name| read(device.path().join(name));
        let is_intel = attribute("vendor") == format!("{:#06x}", Device::VENDOR_ID);
        (is_intel && attribute("class").starts_with(DISPLAY_CLASS)).then(|| {
            let link = fs::read_link(device.path().join("driver")).unwrap_or_default();
            let driver = link.file_name().unwrap_or("none".as_ref()).display();
            let (slot, id) = (device.file_name(), attribute("device"));
            format!("Intel GPU {id} at {}, kernel driver {driver}", slot.display())
        })
    };
    let mut gpus: Vec<_> = devices.filter_map(describe).collect();
    gpus.sort();
    gpus
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_options_for_graphics_are_reported() {
        let options = graphics_options("root=UUID=1234 nomodeset quiet modprobe.blacklist=i915");
        assert_eq!(options.unwrap(), "nomodeset modprobe.blacklist=i915");
        assert_eq!(graphics_options("root=/dev/sda1 ro"), None);
    }

    #[test]
    fn gpus_without_a_render_node_are_found_on_the_bus() {
        let bus = tempfile::tempdir().unwrap();
        for (slot, vendor, id, class, driver) in [
            ("0000:00:00.0", "0x8086", "0x0154", "0x060000", Some("ivb_uncore")),
            ("0000:00:02.0", "0x8086", "0x0166", "0x030000", None),
            ("0000:01:00.0", "0x10de", "0x0fd1", "0x030200", Some("nouveau")),
            ("0000:03:00.0", "0x8086", "0x56a0", "0x030000", Some("vfio-pci")),
        ] {
            let device = bus.path().join(slot);
            fs::create_dir(&device).unwrap();
            for (name, value) in [("vendor", vendor), ("device", id), ("class", class)] {
                fs::write(device.join(name), format!("{value}\n")).unwrap();
            }
            if let Some(driver) = driver {
                std::os::unix::fs::symlink(format!("../{driver}"), device.join("driver")).unwrap();
            }
        }
        assert_eq!(
            intel_gpus(bus.path()),
            [
                "Intel GPU 0x0166 at 0000:00:02.0, kernel driver none",
                "Intel GPU 0x56a0 at 0000:03:00.0, kernel driver vfio-pci"
            ]
        );
    }
}
