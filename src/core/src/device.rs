//! A device: a driver's, less whatever its self-test has shown not to work.

use std::ffi::CString;
use std::ops::Range;
use std::sync::OnceLock;
use std::{env, ptr};

use parking_lot::Mutex;

use crate::Compiler;
use crate::driver::{self, Caps, DriverError, Hardware, SvmCaps};
use crate::platform::{c_diagnosis, c_text};
use crate::self_test::{self, Verdict};

/// Why a device cannot join a context.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    /// It failed its self-test.
    #[error("the GPU failed its self-test ({0}); run cruller doctor")]
    Failed(String),
    /// The self-test could not be run this time.
    #[error("the GPU's self-test could not be run: {0}")]
    Untested(#[from] DriverError),
}

/// A device. It lives as long as the process.
pub struct Device {
    pub(crate) driver: Box<dyn driver::Device>,
    pub(crate) name: CString,
    pub(crate) vendor: CString,
    pub(crate) description: CString,
    hardware: Option<Hardware>,
    tested: OnceLock<Tested>,
    /// The problem and the remedy, if the latest verdict is a failure.
    pub(crate) diagnosis: Mutex<Option<&'static [CString; 2]>>,
    parent: Option<&'static Device>,
    /// Its compute units, among those of the root device.
    units: Range<u32>,
    /// Parts of it that are not in use.
    spare_parts: Mutex<Vec<&'static Device>>,
}

/// The use of a part of a device. Afterwards the part may be handed out again.
pub struct SubDevice(&'static Device);

impl SubDevice {
    /// The part.
    pub fn device(&self) -> &'static Device {
        self.0
    }
}

impl Drop for SubDevice {
    fn drop(&mut self) {
        if let Some(parent) = self.0.parent {
            parent.spare_parts.lock().push(self.0);
        }
    }
}

struct Tested {
    verdict: Verdict,
    reduced_caps: Option<Caps>,
}

impl Device {
    pub(crate) fn new(driver: Box<dyn driver::Device>) -> Self {
        let hardware = driver.hardware();
        let device = Self {
            name: c_text(&driver.caps().name),
            vendor: c_text(&driver.caps().vendor),
            description: c_text(hardware.as_ref().map_or("", |it| &it.description)),
            parent: None,
            units: 0..driver.caps().compute_units,
            spare_parts: Mutex::default(),
            driver,
            hardware,
            tested: OnceLock::new(),
            diagnosis: Mutex::default(),
        };
        let known = match &device.hardware {
            Some(hardware) if !self_test_is_off() => Verdict::recall(hardware),
            _ => Some(Verdict::default()),
        };
        if let Some(verdict) = known {
            device.accept(verdict);
        }
        device
    }

    /// What it can do. A GPU's first use may take doubles away.
    pub fn caps(&self) -> &Caps {
        let reduced = self.tested.get().and_then(|tested| tested.reduced_caps.as_ref());
        reduced.unwrap_or_else(|| self.driver.caps())
    }

    /// Its shared virtual memory.
    pub fn svm(&self) -> SvmCaps {
        self.driver.svm()
    }

    /// Bytes that tell it from the machine's other devices, whatever the process or the release.
    pub fn uuid(&self) -> [u8; 16] {
        let Caps { vendor_id, name, .. } = self.caps();
        let part = self.parent.map(|_| &self.units);
        uuid("Cruller device UUID", format!("{vendor_id:x} {name} {part:?}").as_bytes())
    }

    /// Bytes that differ between builds of the driver.
    pub fn driver_uuid(&self) -> [u8; 16] {
        uuid("Cruller driver UUID", Compiler::shared().identity())
    }

    /// The most parts that it can be divided into; 0 if it cannot be divided.
    pub fn max_parts(&self) -> u32 {
        let units = self.caps().compute_units;
        if units > 1 && self.driver.partition(self.units.clone()).is_some() { units } else { 0 }
    }

    /// A device made of some of its compute units, which are numbered from 0.
    pub fn part(&'static self, units: Range<u32>) -> Option<SubDevice> {
        let units = self.units.start + units.start..self.units.start + units.end;
        let spare = self.spare_parts.lock().extract_if(.., |part| part.units == units).next();
        let make = || -> Option<&'static Self> {
            let part = Self::new(self.driver.partition(units.clone())?);
            Some(Box::leak(Box::new(Self { parent: Some(self), units: units.clone(), ..part })))
        };
        spare.or_else(make).map(SubDevice)
    }

    /// It, and then each device that it is a part of.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |device| device.parent)
    }

    /// False once it is known to have failed its self-test.
    pub fn is_available(&self) -> bool {
        self.tested.get().is_none_or(|tested| tested.verdict.refusal().is_none())
    }

    /// Checks that it may be used, with the short self-test if there is no verdict yet. No lock is
    /// held meanwhile, since another thread may fork; two threads may both run the test.
    pub(crate) fn admit(&self) -> Result<(), Unusable> {
        if let (None, Some(hardware)) = (self.tested.get(), &self.hardware) {
            let verdict = self_test::short(&*self.driver, hardware)?;
            verdict.record(hardware);
            self.accept(verdict);
        }
        let refusal = self.tested.get().and_then(|tested| tested.verdict.refusal());
        refusal.map_or(Ok(()), |failure| Err(Unusable::Failed(failure.to_owned())))
    }

    /// Runs the full self-test, records its verdict, and returns whether every check passed.
    pub(crate) fn test_fully(
        &self,
        reference: Option<&dyn driver::Device>,
        report: impl FnMut(&str, Option<&str>),
    ) -> driver::Result<bool> {
        let verdict = self_test::full(&*self.driver, self.hardware.as_ref(), reference, report)?;
        if let Some(hardware) = &self.hardware {
            verdict.record(hardware);
        }
        let passed = verdict.is_pass();
        self.accept(verdict);
        Ok(passed)
    }

    /// The first verdict decides, for the life of the process, what the device offers.
    fn accept(&self, verdict: Verdict) {
        let diagnosis = self.hardware.as_ref().and(verdict.diagnosis(&self.caps().name));
        let diagnosis = diagnosis.inspect(|it| log::warn!("{}", it.problem));
        *self.diagnosis.lock() = diagnosis.map(|it| &*Box::leak(Box::new(c_diagnosis(&it))));
        let _ =
            self.tested.set(Tested { reduced_caps: verdict.reduce(self.driver.caps()), verdict });
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

/// A UUID of version 8, whose bits are the maker's choice.
fn uuid(purpose: &str, facts: &[u8]) -> [u8; 16] {
    let hash = blake3::derive_key(purpose, facts);
    let mut uuid: [u8; 16] = std::array::from_fn(|index| hash[index]);
    (uuid[6], uuid[8]) = (uuid[6] & 0x0F | 0x80, uuid[8] & 0x3F | 0x80);
    uuid
}

fn self_test_is_off() -> bool {
    let setting = env::var("CRULLER_SELF_TEST").unwrap_or_default();
    matches!(&*setting.trim().to_ascii_lowercase(), "off" | "0")
}
