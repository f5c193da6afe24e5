//! The GPUs, and what each can do.

/// A generation of the architecture, which fixes the encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    /// Ivy Bridge and Bay Trail.
    Gen7,
    /// Haswell.
    Gen75,
    /// Broadwell and Cherryview.
    Gen8,
    /// Skylake and its successors up to Comet Lake, Broxton and Gemini Lake.
    Gen9,
}

/// A family of GPUs that differ only in size.
#[derive(Debug, PartialEq, Eq)]
pub struct Platform {
    /// The abbreviation, such as `skl`.
    pub short_name: &'static str,
    /// The code name, such as `Skylake`.
    pub name: &'static str,
    /// Its generation.
    pub generation: Generation,
    /// The PCI id of the part that the abbreviation stands for.
    pub typical_id: u16,
    /// Whether it shares the processor's last-level cache, so that CPU maps are coherent.
    pub has_llc: bool,
    /// Whether it does arithmetic on halves, beyond converting them.
    pub has_fp16: bool,
    /// Whether arithmetic on floats can keep denormals. That on doubles always can.
    pub has_float_denormals: bool,
    /// Whether it has the 64-bit integer types.
    pub has_int64: bool,
    /// Whether a `mul` of two dwords reads all of both, at full speed and with any region.
    pub has_dword_multiply: bool,
    /// Whether 64-bit operations need equal strides and offsets in source and destination, and
    /// exclude indirect operands, accumulators and dependency hints.
    pub has_restricted_64bit_regions: bool,
    /// Whether it has `sends`.
    pub has_split_send: bool,
    /// Whether each context has an address space of its own, so that buffers can be soft-pinned.
    pub has_private_address_space: bool,
    /// The width of a GPU address.
    pub address_bits: u32,
    /// The rate of the command streamer's timestamp.
    pub timestamp_hz: u32,
}

/// One model of GPU. Fused parts have fewer EUs or subslices than this; the kernel knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    /// Its PCI device id.
    pub pci_id: u16,
    /// Its family.
    pub platform: &'static Platform,
    /// Its marketing name, without the maker's.
    pub name: &'static str,
    /// Its size class: 1 to 4.
    pub gt: u8,
    /// Slices.
    pub slices: u32,
    /// Subslices, in all slices together.
    pub subslices: u32,
    /// EUs, in all subslices together.
    pub eus: u32,
    /// Hardware threads in an EU.
    pub threads_per_eu: u32,
}

impl Device {
    /// Intel's PCI vendor id.
    pub const VENDOR_ID: u16 = 0x8086;
    /// The most shared local memory that a work-group can have.
    pub const MAX_SLM_BYTES: u32 = 64 << 10;

    /// Every known model.
    pub fn all() -> impl Iterator<Item = Self> {
        MODELS.iter().flat_map(|&(platform, shape, name, ids)| {
            let Shape(gt, slices, subslices, eus, threads_per_eu) = shape;
            ids.iter().map(move |&pci_id| Self {
                pci_id,
                platform,
                name,
                gt,
                slices,
                subslices,
                eus,
                threads_per_eu,
            })
        })
    }

    /// The model with this PCI device id.
    pub fn from_pci_id(pci_id: u16) -> Option<Self> {
        Self::all().find(|device| device.pci_id == pci_id)
    }

    /// The model that a user names: by a platform's abbreviation, or by a PCI id in hexadecimal.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase();
        let pci_id = match Platform::ALL.iter().find(|platform| platform.short_name == name) {
            Some(platform) => platform.typical_id,
            None => u16::from_str_radix(name.strip_prefix("0x").unwrap_or(&name), 16).ok()?,
        };
        Self::from_pci_id(pci_id)
    }

    /// Its generation.
    pub const fn generation(&self) -> Generation {
        self.platform.generation
    }

    /// Hardware threads, in all EUs together.
    pub const fn threads(&self) -> u32 {
        self.eus * self.threads_per_eu
    }

    /// Hardware threads in a subslice, which a group with a barrier or SLM must fit in.
    pub const fn threads_per_subslice(&self) -> u32 {
        self.threads() / self.subslices
    }

    /// The subslices in a slice, the EUs in a subslice and the threads in an EU that the numbering
    /// of scratch slots leaves room for. Second-hand: Mesa's `brw_alloc_stage_scratch`.
    const fn scratch_shape(&self) -> [u32; 3] {
        let (subslices, eus) = (self.subslices / self.slices, self.eus.div_ceil(self.subslices));
        match self.generation() {
            Generation::Gen7 => [subslices, eus, self.threads_per_eu],
            Generation::Gen75 => [subslices, 16, 8],
            Generation::Gen8 if !self.platform.has_llc => [subslices, 8, 7],
            Generation::Gen8 => [subslices, eus, 7],
            Generation::Gen9 if !self.platform.has_llc => [4, eus, self.threads_per_eu],
            Generation::Gen9 => [4, 8, 7],
        }
    }

    /// The number of the scratch space of a hardware thread. The numbers have gaps.
    pub const fn scratch_slot(&self, slice: u32, subslice: u32, eu: u32, thread: u32) -> u32 {
        let [subslices, eus, threads] = self.scratch_shape();
        ((slice * subslices + subslice) * eus + eu) * threads + thread
    }

    /// How many threads' worth of scratch space to allocate: enough for any
    /// [`Self::scratch_slot`], however the part is fused.
    pub const fn scratch_slots(&self) -> u32 {
        match self.generation() {
            Generation::Gen7 => self.threads(),
            Generation::Gen75 => self.subslices * 16 * 8,
            Generation::Gen8 => self.subslices * 8 * 7,
            Generation::Gen9 => self.slices * 4 * 8 * 7,
        }
    }

    /// The most registers that `MEDIA_VFE_STATE` can give the CURBE: the URB's, less 32 for the
    /// interface descriptors.
    pub const fn max_curbe_registers(&self) -> u16 {
        if matches!(self.generation(), Generation::Gen7) && self.gt == 1 { 992 } else { 2016 }
    }
}

impl Platform {
    /// Every platform, oldest first.
    pub const ALL: &[&Self] = &[&IVB, &BYT, &HSW, &BDW, &CHV, &SKL, &BXT, &KBL, &GLK, &CFL];

    /// A platform with what the big cores of its generation have.
    const fn core(
        short_name: &'static str,
        name: &'static str,
        generation: Generation,
        typical_id: u16,
    ) -> Self {
        let gen9 = matches!(generation, Generation::Gen9);
        let gen8 = gen9 || matches!(generation, Generation::Gen8);
        Self {
            short_name,
            name,
            generation,
            typical_id,
            has_llc: true,
            has_fp16: gen8,
            has_float_denormals: gen8,
            has_int64: gen8,
            has_dword_multiply: gen8,
            has_restricted_64bit_regions: false,
            has_split_send: gen9,
            has_private_address_space: gen8,
            address_bits: if gen8 { 48 } else { 31 },
            timestamp_hz: if gen9 { 12_000_000 } else { 12_500_000 },
        }
    }

    /// The same, less what the Atoms lack.
    const fn low_power(self) -> Self {
        Self {
            has_llc: false,
            has_dword_multiply: false,
            has_restricted_64bit_regions: self.has_int64,
            ..self
        }
    }
}

/// Ivy Bridge.
pub const IVB: Platform = Platform::core("ivb", "Ivy Bridge", Generation::Gen7, 0x0166);
/// Bay Trail.
pub const BYT: Platform = Platform::core("byt", "Bay Trail", Generation::Gen7, 0x0F31).low_power();
/// Haswell.
pub const HSW: Platform = Platform::core("hsw", "Haswell", Generation::Gen75, 0x0416);
/// Broadwell.
pub const BDW: Platform = Platform::core("bdw", "Broadwell", Generation::Gen8, 0x1616);
/// Cherryview and Braswell.
pub const CHV: Platform = Platform {
    address_bits: 32,
    ..Platform::core("chv", "Cherryview", Generation::Gen8, 0x22B0).low_power()
};
/// Skylake.
pub const SKL: Platform = Platform::core("skl", "Skylake", Generation::Gen9, 0x1912);
/// Broxton and Apollo Lake.
pub const BXT: Platform = Platform {
    timestamp_hz: 19_200_000,
    ..Platform::core("bxt", "Broxton", Generation::Gen9, 0x5A84).low_power()
};
/// Kaby Lake.
pub const KBL: Platform = Platform::core("kbl", "Kaby Lake", Generation::Gen9, 0x5916);
/// Gemini Lake.
pub const GLK: Platform =
    Platform { short_name: "glk", name: "Gemini Lake", typical_id: 0x3184, ..BXT };
/// Coffee Lake, Whiskey Lake and Comet Lake.
pub const CFL: Platform = Platform::core("cfl", "Coffee Lake", Generation::Gen9, 0x3E92);

/// The size class, slices, subslices, EUs, and threads in an EU.
#[derive(Clone, Copy)]
struct Shape(u8, u32, u32, u32, u32);

const HSW_GT1: Shape = Shape(1, 1, 1, 10, 7);
const HSW_GT2: Shape = Shape(2, 1, 2, 20, 7);
const HSW_GT3: Shape = Shape(3, 2, 4, 40, 7);
const GT1: Shape = Shape(1, 1, 2, 12, 7);
const GT1_5: Shape = Shape(1, 1, 3, 18, 7);
const GT2: Shape = Shape(2, 1, 3, 24, 7);
const GT3: Shape = Shape(3, 2, 6, 48, 7);
const GT4: Shape = Shape(4, 3, 9, 72, 7);
const LP_12: Shape = Shape(1, 1, 2, 12, 6);
const LP_18: Shape = Shape(1, 1, 3, 18, 6);

/// The ids are those of i915's `i915_pciids.h` and of Mesa's `i965_pci_ids.h`. Where the two differ
/// on a part's size, this follows Mesa.
#[rustfmt::skip]
const MODELS: &[(&Platform, Shape, &str, &[u16])] = &[
    (&IVB, Shape(1, 1, 1, 6, 6), "HD Graphics 2500", &[0x0152, 0x0156, 0x015A]),
    (&IVB, Shape(2, 1, 2, 16, 8), "HD Graphics 4000", &[0x0162, 0x0166, 0x016A]),
    (&BYT, Shape(1, 1, 1, 4, 8), "HD Graphics", &[0x0155, 0x0157, 0x0F30, 0x0F31, 0x0F32, 0x0F33]),
    (&HSW, HSW_GT1, "HD Graphics", &[0x0402, 0x0406, 0x040A, 0x040B, 0x040E]),
    (&HSW, HSW_GT1, "HD Graphics", &[0x0A02, 0x0A06, 0x0A0A, 0x0A0B, 0x0A0E]),
    (&HSW, HSW_GT1, "HD Graphics", &[0x0C02, 0x0C06, 0x0C0A, 0x0C0B, 0x0C0E]),
    (&HSW, HSW_GT1, "HD Graphics", &[0x0D02, 0x0D06, 0x0D0A, 0x0D0B, 0x0D0E]),
    (&HSW, HSW_GT2, "HD Graphics", &[0x041B, 0x0A12, 0x0A1A, 0x0A1B]),
    (&HSW, HSW_GT2, "HD Graphics", &[0x0C12, 0x0C16, 0x0C1A, 0x0C1B, 0x0C1E]),
    (&HSW, HSW_GT2, "HD Graphics", &[0x0D16, 0x0D1A, 0x0D1B, 0x0D1E]),
    (&HSW, HSW_GT2, "HD Graphics 4200", &[0x0A1E]),
    (&HSW, HSW_GT2, "HD Graphics 4400", &[0x041E, 0x0A16]),
    (&HSW, HSW_GT2, "HD Graphics 4600", &[0x0412, 0x0416, 0x041A, 0x0D12]),
    (&HSW, HSW_GT3, "HD Graphics", &[0x0422, 0x0426, 0x042A, 0x042B, 0x042E]),
    (&HSW, HSW_GT3, "HD Graphics", &[0x0A22, 0x0A2A, 0x0A2B, 0x0D2A, 0x0D2B, 0x0D2E]),
    (&HSW, HSW_GT3, "HD Graphics", &[0x0C22, 0x0C26, 0x0C2A, 0x0C2B, 0x0C2E]),
    (&HSW, HSW_GT3, "HD Graphics 5000", &[0x0A26]),
    (&HSW, HSW_GT3, "Iris(R) Graphics 5100", &[0x0A2E]),
    (&HSW, HSW_GT3, "Iris(R) Pro Graphics 5200", &[0x0D22, 0x0D26]),
    (&BDW, GT1, "HD Graphics", &[0x1602, 0x1606, 0x160A, 0x160B, 0x160D, 0x160E]),
    (&BDW, GT2, "HD Graphics", &[0x161B, 0x161D]),
    (&BDW, GT2, "HD Graphics 5300", &[0x161E]),
    (&BDW, GT2, "HD Graphics 5500", &[0x1616]),
    (&BDW, GT2, "HD Graphics 5600", &[0x1612]),
    (&BDW, GT2, "HD Graphics P5700", &[0x161A]),
    (&BDW, GT3, "HD Graphics", &[0x162D, 0x162E]),
    // i915 calls these ids reserved, and gives them the size of a GT3.
    (&BDW, GT3, "HD Graphics", &[0x1632, 0x1636, 0x163A, 0x163B, 0x163D, 0x163E]),
    (&BDW, GT3, "HD Graphics 6000", &[0x1626]),
    (&BDW, GT3, "Iris(R) Graphics 6100", &[0x162B]),
    (&BDW, GT3, "Iris(R) Pro Graphics 6200", &[0x1622]),
    (&BDW, GT3, "Iris(R) Pro Graphics P6300", &[0x162A]),
    (&CHV, Shape(1, 1, 2, 16, 7), "HD Graphics", &[0x22B0, 0x22B1, 0x22B2, 0x22B3]),
    (&SKL, GT1, "HD Graphics", &[0x190A, 0x190E]),
    (&SKL, GT1, "HD Graphics 510", &[0x1902, 0x1906, 0x190B]),
    (&SKL, GT1_5, "HD Graphics", &[0x1913, 0x1915, 0x1917]),
    (&SKL, GT2, "HD Graphics", &[0x191A]),
    (&SKL, GT2, "HD Graphics 515", &[0x191E]),
    (&SKL, GT2, "HD Graphics 520", &[0x1916, 0x1921]),
    (&SKL, GT2, "HD Graphics 530", &[0x1912, 0x191B]),
    (&SKL, GT2, "HD Graphics P530", &[0x191D]),
    (&SKL, GT3, "HD Graphics 535", &[0x1923]),
    (&SKL, GT3, "Iris(R) Graphics 540", &[0x1926]),
    (&SKL, GT3, "Iris(R) Graphics 550", &[0x1927]),
    (&SKL, GT3, "Iris(R) Graphics 555", &[0x192B]),
    (&SKL, GT3, "Iris(R) Graphics P555", &[0x192D]),
    (&SKL, GT4, "HD Graphics", &[0x192A]),
    (&SKL, GT4, "Iris(R) Pro Graphics 580", &[0x1932, 0x193B]),
    (&SKL, GT4, "Iris(R) Pro Graphics P580", &[0x193A, 0x193D]),
    (&BXT, LP_12, "HD Graphics 500", &[0x1A85, 0x5A85]),
    (&BXT, LP_18, "HD Graphics 505", &[0x0A84, 0x1A84, 0x5A84]),
    (&KBL, GT1, "HD Graphics", &[0x5908, 0x590A, 0x590E]),
    (&KBL, GT1, "HD Graphics 610", &[0x5902, 0x5906, 0x590B]),
    (&KBL, GT1_5, "HD Graphics", &[0x5913, 0x5915]),
    (&KBL, GT2, "HD Graphics 615", &[0x591E]),
    (&KBL, GT2, "HD Graphics 620", &[0x5916, 0x5921]),
    (&KBL, GT2, "HD Graphics 630", &[0x5912, 0x591B]),
    (&KBL, GT2, "HD Graphics P630", &[0x591A, 0x591D]),
    (&KBL, GT2, "UHD Graphics 615", &[0x591C]),
    (&KBL, GT2, "UHD Graphics 617", &[0x87C0]),
    (&KBL, GT2, "UHD Graphics 620", &[0x5917]),
    (&KBL, GT3, "HD Graphics", &[0x5923]),
    (&KBL, GT3, "Iris(R) Plus Graphics 640", &[0x5926]),
    (&KBL, GT3, "Iris(R) Plus Graphics 650", &[0x5927]),
    (&KBL, GT4, "HD Graphics", &[0x593B]),
    (&GLK, LP_12, "UHD Graphics 600", &[0x3185]),
    (&GLK, LP_18, "UHD Graphics 605", &[0x3184]),
    (&CFL, GT1, "UHD Graphics", &[0x3EA4, 0x9B21, 0x9BA0, 0x9BA2, 0x9BA4, 0x9BAA, 0x9BAB, 0x9BAC]),
    (&CFL, GT1, "UHD Graphics 610", &[0x3E90, 0x3E93, 0x3E99, 0x3E9C, 0x3EA1, 0x9BA5, 0x9BA8]),
    (&CFL, GT2, "UHD Graphics", &[0x3EA3, 0x87CA, 0x9B41, 0x9BC0, 0x9BC2]),
    (&CFL, GT2, "UHD Graphics", &[0x9BC4, 0x9BCA, 0x9BCB, 0x9BCC]),
    (&CFL, GT2, "UHD Graphics 620", &[0x3EA0, 0x3EA9]),
    (&CFL, GT2, "UHD Graphics 630", &[0x3E91, 0x3E92, 0x3E98, 0x3E9B, 0x9BC5, 0x9BC8]),
    (&CFL, GT2, "UHD Graphics P630", &[0x3E94, 0x3E96, 0x3E9A, 0x9BC6, 0x9BE6, 0x9BF6]),
    (&CFL, GT3, "UHD Graphics", &[0x3EA2, 0x3EA7]),
    (&CFL, GT3, "Iris(R) Plus Graphics 645", &[0x3EA6]),
    (&CFL, GT3, "Iris(R) Plus Graphics 655", &[0x3EA5, 0x3EA8]),
];

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_id_is_listed_twice() {
        let mut seen = HashSet::new();
        for device in Device::all() {
            assert!(seen.insert(device.pci_id), "{:#06x}", device.pci_id);
        }
    }

    #[test]
    fn the_last_thread_of_every_part_has_scratch_space() {
        for device in Device::all() {
            let Device { slices, subslices, eus, threads_per_eu, .. } = device;
            let [slice, subslice, eu, thread] =
                [slices, subslices / slices, eus / subslices, threads_per_eu]
                    .map(|count| count - 1);
            let slot = device.scratch_slot(slice, subslice, eu, thread);
            assert!((device.threads() - 1..device.scratch_slots()).contains(&slot), "{device:?}");
        }
    }

    #[test]
    fn each_abbreviation_names_a_part_of_its_platform() {
        for &platform in Platform::ALL {
            assert_eq!(Device::from_name(platform.short_name).unwrap().platform, platform);
        }
    }

    #[test]
    fn names_are_read_as_people_type_them() {
        for name in ["skl", "SKL", "0x1912", "0X1912", "1912", " skl\n"] {
            assert_eq!(Device::from_name(name).unwrap().name, "HD Graphics 530");
        }
        for name in ["", "0x", "tgl", "0x9a49", "0x11912"] {
            assert_eq!(Device::from_name(name), None);
        }
    }
}
