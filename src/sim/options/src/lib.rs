//! What `cruller sim` can ask of the simulator.
//!
//! The tool checks each option, and passes its text on in the environment. It cannot link the
//! simulator itself, which would replace the tool's own file functions.

#![forbid(unsafe_code)]

mod injection;

use std::fmt;
use std::str::FromStr;

use cruller_hw::{Device, Generation, Platform};
pub use injection::{Calls, Failure, Injection, ioctl_name};

/// An option that can be given several times. Its variable has commas between the values.
pub trait Repeated: FromStr<Err = String> {
    /// The environment variable that holds it.
    const VARIABLE: &str;

    /// The values in the environment.
    fn from_environment() -> Result<Vec<Self>, String> {
        let list = std::env::var(Self::VARIABLE).unwrap_or_default();
        let values = list.split(',').map(str::trim).filter(|value| !value.is_empty());
        let parsed: Result<_, String> = values.map(str::parse).collect();
        parsed.map_err(|why| format!("{}: {why}", Self::VARIABLE))
    }
}

/// The GPU of the simulated machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gpu {
    /// One that runs batches.
    Known(Device),
    /// The PCI id of any other Intel GPU. It identifies itself, and runs nothing.
    Unknown(u16),
}

impl Gpu {
    /// What the kernel driver reports of it. An unknown GPU is a Skylake in all but its id.
    pub fn device(self) -> Device {
        match self {
            Self::Known(device) => device,
            Self::Unknown(pci_id) => {
                Device { pci_id, ..Device::from_name("skl").expect("it is in the table") }
            }
        }
    }
}

impl FromStr for Gpu {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        // An unknown id needs its prefix, or a mistyped name such as `cfe` would pass for one.
        let id = |name: String| u16::from_str_radix(name.strip_prefix("0x")?, 16).ok();
        let unknown = || id(name.trim().to_ascii_lowercase()).map(Self::Unknown);
        Device::from_name(name).map(Self::Known).or_else(unknown).ok_or_else(|| {
            let names: Vec<_> = Platform::ALL.iter().map(|platform| platform.short_name).collect();
            format!("no such GPU; use {}, or a PCI id such as 0x1912", names.join(", "))
        })
    }
}

/// A way in which the machine differs from the usual one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Variant {
    /// No kernel driver has taken the GPU, so it has no render node.
    NoNode,
    /// The user may not open the render node.
    NoAccess,
    /// The kernel driver has this name, and none of i915's ioctls.
    Driver(String),
    /// The memory is such that Ivy Bridge and Haswell do not swizzle address bit 6.
    NoSwizzle,
    /// The GPU is fused down to this many EUs.
    Eus(u32),
}

impl Variant {
    /// Checks that it is possible with this GPU.
    pub fn check(&self, device: &Device) -> Result<(), String> {
        let Device { eus: most, subslices, .. } = *device;
        match *self {
            Self::Eus(_) if device.generation() < Generation::Gen8 => {
                Err("eus=N needs Gen8 or later; older parts have the EUs that their ids say".into())
            }
            Self::Eus(eus) if !(1..=most).contains(&eus) || !eus.is_multiple_of(subslices) => {
                Err(format!("eus=N needs a multiple of {subslices}, up to {most}, on this GPU"))
            }
            _ => Ok(()),
        }
    }
}

impl Repeated for Variant {
    const VARIABLE: &str = "CRULLER_SIM_MACHINE";
}

impl FromStr for Variant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        Ok(match (text, text.split_once('=')) {
            ("no-node", _) => Self::NoNode,
            ("no-access", _) => Self::NoAccess,
            ("no-swizzle", _) => Self::NoSwizzle,
            (_, Some(("driver", name))) if is_name(name) => Self::Driver(name.into()),
            (_, Some(("eus", count))) if let Ok(count) = count.parse() => Self::Eus(count),
            _ => {
                return Err(format!(
                    "{text:?} is not no-node, no-access, driver=NAME, no-swizzle or eus=N"
                ));
            }
        })
    }
}

/// A part of the GPU that gives wrong results, with no other sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Defect {
    /// Writes to shared local memory are lost.
    Slm,
    /// Sums and products of doubles take one operand with the wrong sign.
    Fp64,
}

impl Repeated for Defect {
    const VARIABLE: &str = "CRULLER_SIM_DEFECTS";
}

impl FromStr for Defect {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = [Self::Slm, Self::Fp64].into_iter().find(|defect| defect.to_string() == text);
        known.ok_or_else(|| format!("{text:?} is not slm or fp64"))
    }
}

impl fmt::Display for Defect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Slm => "slm",
            Self::Fp64 => "fp64",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_gpu_needs_an_id_with_its_prefix() {
        assert_eq!("0x9A49".parse(), Ok(Gpu::Unknown(0x9A49)));
        assert!(matches!("0x0166".parse(), Ok(Gpu::Known(device)) if device.eus == 16));
        for name in ["cfe", "tgl", "0x", "0x19a49"] {
            assert!(name.parse::<Gpu>().unwrap_err().contains("ivb, byt"), "{name}");
        }
    }

    #[test]
    fn a_drivers_name_is_one_word() {
        assert_eq!("driver=xe".parse(), Ok(Variant::Driver("xe".into())));
        for text in ["driver=", "driver=a/b", "driver=a,b", "node"] {
            assert!(text.parse::<Variant>().is_err(), "{text}");
        }
    }
}
