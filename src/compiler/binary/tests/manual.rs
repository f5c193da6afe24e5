//! The manual's lists of extensions and features are the devices' own.

use std::collections::BTreeSet;

use cruller_binary::{CpuTarget, Isa, Language};
use cruller_hw::Platform;

const PAGE: &str = include_str!("../../../../docs/extensions.md");

fn quoted(cell: &str) -> impl Iterator<Item = &str> {
    cell.split('`').skip(1).step_by(2)
}

/// The names in the rows whose last cell covers `device`.
fn listed(device: &str) -> BTreeSet<&'static str> {
    let names = |row: &'static str| {
        let ["", _, names, devices, ""] = Vec::from_iter(row.split('|'))[..] else { return None };
        let is_named = quoted(devices).any(|it| it == device);
        (is_named != devices.starts_with(" All")).then(|| quoted(names))
    };
    PAGE.lines().filter_map(names).flatten().collect()
}

#[test]
fn the_manual_lists_what_each_device_has() {
    let gpus = Platform::ALL.iter().map(|it| (it.short_name, Isa::Gen { pci_id: it.typical_id }));
    for (device, isa) in gpus.chain([("cpu", Isa::Cpu(CpuTarget::Sse2))]) {
        let Language { extensions, features } = Language::of(&isa);
        let names = BTreeSet::from_iter(extensions.iter().chain(&features).map(String::as_str));
        assert_eq!(listed(device), names, "{device}");
    }
}
