//! Finds a kernel's instructions in memory, and checks them once.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use cruller_hw::eu::{
    self, Alu, AluOp, Arf, DecodeError, Descriptor, Grf, Inst, MathFn, Op, Place, Src, Target,
};
use cruller_hw::message::MessageDescriptor;
use cruller_hw::{Device, Generation, Platform};

use super::convert::FloatMode;
use super::operand::{destination_span, grf_offset};
use super::program::{self, Operation};
use super::{halves, rules};
use crate::config::Config;
use crate::coverage::Site;
use crate::defect;
use crate::report::{Report, Trace};

/// An instruction and where it is.
pub struct Located {
    /// Bytes from the start of the kernel.
    pub offset: usize,
    /// Bytes that do not decode are a fault only if a thread gets to them.
    pub inst: Result<Inst, DecodeError>,
    pub site: Site,
    /// The same as it is executed; see [`plain`].
    pub plain: Result<Inst, DecodeError>,
}

/// A decoded kernel.
pub struct Kernel {
    pub platform: &'static Platform,
    code: Box<[u8]>,
    /// The start of the BLAKE3 hash of the code, in hexadecimal.
    pub hash: String,
    pub instructions: Vec<Located>,
    /// The general registers that it may write, as a set.
    pub written: u128,
    /// Whether its instructions are traced, and so must run one at a time.
    pub is_traced: bool,
    programs: [OnceLock<Box<[Operation]>>; FloatMode::COUNT],
}

/// `inst` in the form that is executed: with a channel for each element, and with an addition to
/// `ip` as the jump that it is. Before Gen8 that is the only way to jump further than 256 KiB.
fn plain(platform: &Platform, inst: &Inst) -> Inst {
    let is_ip = |place| matches!(place, Place::Arf { reg: Arf::Ip, .. });
    if let Op::Alu(Alu { op: AluOp::Add, dst, sources, .. }) = inst.op
        && let [Src::Reg(from), Src::Imm(eu::Imm::D(distance))] = *sources
        && is_ip(dst.place)
        && is_ip(from.place)
    {
        let exec_size = eu::ExecSize::Simd1;
        return Inst { op: Op::Jump(Target::Offset(distance)), exec_size, ..*inst };
    }
    halves::in_whole_elements(platform, inst)
}

/// The distances that an instruction may jump.
pub fn jump_distances(inst: &Inst) -> impl Iterator<Item = i32> + use<> {
    let distances = match inst.op {
        Op::Branch(branch) => [Some(branch.jip), branch.uip],
        Op::Jump(Target::Offset(distance))
        | Op::Call { target: Target::Offset(distance), absolute: false, .. } => {
            [Some(distance), None]
        }
        _ => [None, None],
    };
    distances.into_iter().flatten()
}

/// Whether a thread never goes on from `inst` to the instruction after it.
fn is_final(inst: &Inst) -> bool {
    match inst.op {
        Op::Send(send) => send.end_of_thread,
        Op::Jump(Target::Offset(_)) | Op::Return { .. } => inst.predicate.is_none(),
        _ => false,
    }
}

/// The general registers that an instruction may write, as a set.
fn written_by(generation: Generation, inst: &Inst) -> u128 {
    let span = match &inst.op {
        Op::Alu(Alu { dst, .. }) | Op::Math { dst, .. } => match (dst.place, inst.op) {
            (Place::Indirect { .. }, _) | (_, Op::Math { function: MathFn::IntDivBoth, .. }) => {
                return !0;
            }
            _ => destination_span(dst, inst.exec_size.channels()),
        },
        Op::Send(send) => {
            let decoded = match send.descriptor {
                Descriptor::Imm(bits) => {
                    MessageDescriptor::decode(generation, send.sfid, bits).ok()
                }
                Descriptor::Address => None,
            };
            let Some(decoded) = decoded else { return !0 };
            let start = send.dst.and_then(|reg| grf_offset(reg.into()));
            start.map(|start| start..start + usize::from(decoded.response_length) * Grf::BYTES)
        }
        Op::Call { link, .. } => grf_offset(*link).map(|start| start..start + 8),
        _ => None,
    };
    let registers =
        span.map_or(0..0, |span| span.start / Grf::BYTES..span.end.div_ceil(Grf::BYTES));
    registers.fold(0, |all, reg| all | 1 << (reg % Grf::COUNT))
}

impl Kernel {
    /// Decodes from the start of `memory` for as far as control can reach.
    fn decode(device: &Device, memory: &[u8], is_traced: bool) -> Self {
        let (mut instructions, mut offset, mut reach) = (Vec::new(), 0, 0);
        loop {
            let decoded = eu::decode(device.generation(), &memory[offset..]);
            let (inst, size) = (decoded.map(|(inst, _)| inst), decoded.map_or(8, |(_, size)| size));
            let plain = inst.map(|inst| plain(device.platform, &inst));
            instructions.push(Located { offset, inst, plain, site: Site::default() });
            let targets = plain.iter().flat_map(jump_distances);
            reach = targets
                .filter_map(|to| offset.checked_add_signed(to as isize))
                .fold(reach, usize::max);
            offset = memory.len().min(offset + size);
            let stops = plain.as_ref().map_or(true, is_final) && offset > reach;
            if stops || inst == Err(DecodeError::Truncated) {
                break;
            }
        }
        let code: Box<[u8]> = memory[..offset].into();
        let hash = blake3::hash(&code).to_hex()[..16].to_owned();
        let decoded = instructions.iter().flat_map(|located| &located.plain);
        let written = decoded.fold(0, |all, inst| all | written_by(device.generation(), inst));
        let platform = device.platform;
        Self {
            platform,
            code,
            hash,
            instructions,
            written,
            is_traced,
            programs: Default::default(),
        }
    }

    /// The size of the code.
    pub fn bytes(&self) -> usize {
        self.code.len()
    }

    /// The index of the instruction that starts `distance` bytes from instruction `from`.
    pub fn index_at(&self, from: usize, distance: i64) -> Option<usize> {
        let offset = self.instructions[from].offset.checked_add_signed(distance as isize)?;
        self.instructions.binary_search_by_key(&offset, |located| located.offset).ok()
    }

    /// The operations under `mode`, at the indices of their instructions.
    pub fn program(&self, mode: FloatMode) -> &[Operation] {
        self.programs[mode.index()]
            .get_or_init(|| program::lower(self, mode.on(self.platform.generation)))
    }

    /// Names the place of an instruction and shows it.
    pub fn describe(&self, index: usize) -> impl Display {
        std::fmt::from_fn(move |f| match self.instructions.get(index) {
            Some(Located { offset, inst: Ok(inst), .. }) => {
                write!(f, "kernel {}+{offset:#06x}: {inst}", self.hash)
            }
            Some(Located { offset, .. }) => write!(f, "kernel {}+{offset:#06x}", self.hash),
            None => write!(f, "the end of kernel {}", self.hash),
        })
    }

    fn check(&self, report: &Report) {
        for (index, located) in self.instructions.iter().enumerate() {
            report.trace(Trace::Kernels, self.describe(index));
            let Ok(inst) = &located.inst else { continue };
            let mut broken = rules::broken_by(self.platform, inst);
            let target = jump_distances(inst).find_map(|to| self.index_at(index, to.into()));
            let at = |index: Option<usize>| self.instructions.get(index?)?.inst.as_ref().ok();
            let successors = [at(Some(index + 1)), at(target)];
            broken.extend(rules::broken_with(self.platform, inst, successors));
            for rule in broken {
                report.rule(rule, self.describe(index));
            }
        }
    }
}

/// The kernels that ran most recently. They are known by their bytes, since objects move.
#[derive(Default)]
pub struct KernelCache(VecDeque<Arc<Kernel>>);

impl KernelCache {
    const CAPACITY: usize = 64;

    /// The kernel at the start of `memory`. A new one is checked against the rules.
    pub fn get(&mut self, memory: &[u8], config: &Config) -> Arc<Kernel> {
        let Config { device, report, defects, .. } = config;
        let is_complete = |kernel: &Kernel| kernel.instructions.iter().all(|at| at.inst.is_ok());
        let known = self.0.iter().position(|kernel| memory.starts_with(&kernel.code));
        let kernel = known.and_then(|index| self.0.remove(index)).unwrap_or_else(|| {
            let mut kernel = Kernel::decode(device, memory, report.traces(Trace::Instructions));
            kernel.check(report);
            for inst in kernel.instructions.iter_mut().flat_map(|located| &mut located.plain) {
                defects.iter().for_each(|&it| defect::apply(it, device.generation(), inst));
            }
            Arc::new(kernel)
        });
        if known.is_some() || is_complete(&kernel) {
            self.0.truncate(Self::CAPACITY - 1);
            self.0.push_front(kernel.clone());
        }
        kernel
    }
}
