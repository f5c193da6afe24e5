//! Hand-built batches and kernels, submitted through the ioctls.

mod batches;
mod instructions;
mod kernel_driver;

use std::sync::Arc;

use bytemuck::Pod;
use cruller_hw::cmd::*;
use cruller_hw::eu::*;
use cruller_hw::message::*;
use cruller_hw::state::InterfaceDescriptor;
use cruller_hw::{Generation, Layout, reg};
use tempfile::NamedTempFile;

use crate::config::Config;
use crate::eu::timing::CYCLES_PER_MILLISECOND;
use crate::i915::uapi::{self, number};
use crate::i915::{Client, Device, Errno};

const HEAP: u64 = 0x10_0000;
const DATA: u64 = 0x20_0000;
const BATCH: u64 = 0x30_0000;
const OBJECT_BYTES: u32 = 1 << 16;
const KERNEL_OFFSET: u64 = 0x1000;
/// Intel's own partition for kernels that use SLM.
const L3_WITH_SLM: u32 = 0x6000_0321;

/// A simulated Skylake, and the file that gets its findings.
struct Gpu {
    client: Client,
    findings: NamedTempFile,
}

impl Gpu {
    fn new(lenient: bool, hang_milliseconds: u64) -> Self {
        let findings = NamedTempFile::new().unwrap();
        let mut config = Config::new(cruller_hw::Device::from_name("skl").unwrap());
        (config.report.verdict, config.report.lenient) = (Some(findings.path().into()), lenient);
        (config.hang_cycles, config.workers) = (hang_milliseconds * CYCLES_PER_MILLISECOND, 3);
        Self { client: Client::new(Device::new(Arc::new(config))), findings }
    }

    fn ioctl<T: Pod>(&self, number: u8, mut args: T) -> Result<T, Errno> {
        let request = 3 << 30 | (size_of::<T>() as u32) << 16 | u32::from(number);
        // SAFETY: the tests put only valid pointers in arguments.
        unsafe { self.client.ioctl(request, (&raw mut args).cast()) }.map(|()| args)
    }

    fn create(&self) -> u32 {
        let args = uapi::Create { size: OBJECT_BYTES.into(), ..Default::default() };
        self.ioctl(number::CREATE, args).unwrap().handle
    }

    fn transfer(&self, number: u8, handle: u32, offset: u64, bytes: &mut [u8]) {
        let (size, data) = (bytes.len() as u64, bytes.as_mut_ptr() as u64);
        self.ioctl(number, uapi::Transfer { handle, pad: 0, offset, size, data }).unwrap();
    }

    fn write<T: Pod>(&self, handle: u32, offset: u64, values: &[T]) {
        self.transfer(number::PWRITE, handle, offset, &mut bytemuck::cast_slice(values).to_vec());
    }

    /// Waits for an object and returns its dwords.
    fn read(&self, handle: u32) -> Vec<u32> {
        self.ioctl(number::WAIT, uapi::Wait { handle, flags: 0, timeout_ns: -1 }).unwrap();
        let mut dwords = vec![0; OBJECT_BYTES as usize / 4];
        self.transfer(number::PREAD, handle, 0, bytemuck::cast_slice_mut(&mut dwords));
        dwords
    }

    fn submit(&self, objects: &mut [uapi::ExecObject]) -> Result<(), Errno> {
        let (object_count, objects) = (objects.len() as u32, objects.as_mut_ptr() as u64);
        let args = uapi::Execbuffer { objects, object_count, ..Default::default() };
        self.ioctl(number::EXECBUFFER2, args).map(drop)
    }

    fn findings(&self) -> String {
        std::fs::read_to_string(self.findings.path()).unwrap()
    }
}

fn pinned(handle: u32, offset: u64) -> uapi::ExecObject {
    uapi::ExecObject { handle, offset, flags: uapi::OBJECT_PINNED, ..Default::default() }
}

fn dwords(command: impl Layout) -> Vec<u32> {
    command.pack().as_ref().to_vec()
}

fn stall() -> PipeControl {
    PipeControl { cs_stall: true, ..Default::default() }
}

/// A SIMD8 launch that breaks no rule until a test changes it. Stateless addresses count from the
/// start of the data object.
struct Launch {
    code: Vec<Inst>,
    l3: u32,
    bases: StateBaseAddress,
    front_end: MediaVfeState,
    descriptor: InterfaceDescriptor,
    walker: GpgpuWalker,
    /// The commands after the walker.
    tail: Vec<Vec<u32>>,
    lenient: bool,
}

impl Launch {
    fn new(code: &[Inst]) -> Self {
        let bases = StateBaseAddress {
            general_state_modify: true,
            general_state_base: DATA,
            general_state_size_modify: true,
            general_state_size: 0xFFFF_F000,
            dynamic_state_modify: true,
            dynamic_state_base: HEAP,
            dynamic_state_size_modify: true,
            dynamic_state_size: OBJECT_BYTES,
            instruction_modify: true,
            instruction_base: HEAP,
            instruction_size_modify: true,
            instruction_size: OBJECT_BYTES,
            ..Default::default()
        };
        let walker = GpgpuWalker {
            dimension_x: 1,
            dimension_y: 1,
            dimension_z: 1,
            right_execution_mask: !0,
            bottom_execution_mask: !0,
            ..Default::default()
        };
        Self {
            code: [code, &[end(Grf(112))]].concat(),
            l3: L3_WITH_SLM,
            bases,
            front_end: MediaVfeState { urb_entries: 1, max_threads: 168, ..Default::default() },
            descriptor: InterfaceDescriptor {
                kernel_start: KERNEL_OFFSET,
                threads_in_group: 1,
                ..Default::default()
            },
            walker,
            tail: vec![dwords(MediaStateFlush::default())],
            lenient: false,
        }
    }

    /// Returns the data object and the findings.
    fn run(&self) -> (Vec<u32>, String) {
        let gpu = Gpu::new(self.lenient, 1);
        let [heap, data, batch] = [(); 3].map(|()| gpu.create());
        gpu.write(heap, 0, &self.descriptor.pack());
        gpu.write(heap, KERNEL_OFFSET, &assemble(Generation::Gen9, &self.code).unwrap());
        let head = [
            dwords(PipelineSelect { pipeline: Pipeline::Gpgpu, mask: 3, ..Default::default() }),
            dwords(MiLoadRegisterImm { register: reg::L3CNTLREG, data: self.l3 }),
            dwords(self.bases),
            dwords(self.front_end),
            dwords(MediaInterfaceDescriptorLoad { length: 32, start: 0 }),
            dwords(self.walker),
        ];
        gpu.write(
            batch,
            0,
            &[head.concat(), self.tail.concat(), dwords(MiBatchBufferEnd {})].concat(),
        );
        gpu.submit(&mut [pinned(heap, HEAP), pinned(data, DATA), pinned(batch, BATCH)]).unwrap();
        (gpu.read(data), gpu.findings())
    }

    /// The data object of a launch that must break no rule.
    #[track_caller]
    fn data(&self) -> Vec<u32> {
        let (data, findings) = self.run();
        assert_eq!(findings, "");
        data
    }

    #[track_caller]
    fn assert_finds(&self, words: &str) {
        let (_, findings) = self.run();
        assert!(findings.contains(words), "{words:?} is not in {findings:?}");
    }
}

fn dst(reg: u8, ty: Type) -> Dst {
    Dst::new(Grf(reg), ty, 1)
}

fn src(reg: u8, ty: Type) -> Src {
    RegSrc::new(Grf(reg), ty, Region::new(4, 4, 1)).into()
}

fn alu(op: AluOp, dst: Dst, sources: &[Src]) -> Alu {
    Alu::new(
        op,
        dst,
        match *sources {
            [a] => Sources::One([a]),
            [a, b] => Sources::Two([a, b]),
            _ => Sources::Three(sources.try_into().unwrap()),
        },
    )
}

fn simd8(op: AluOp, dst: Dst, sources: &[Src]) -> Inst {
    Inst::new(ExecSize::Simd8, Op::Alu(alu(op, dst, sources)))
}

fn set(reg: u8, value: Imm) -> Inst {
    simd8(AluOp::Mov, dst(reg, value.ty()), &[value.into()])
}

fn message(message: Message, payload: Grf, message_length: u8, response: Option<Grf>) -> Inst {
    let response_length = response.is_some().into();
    let descriptor = MessageDescriptor { message_length, response_length, header: false, message };
    let (sfid, descriptor) = descriptor.encode(Generation::Gen9).unwrap();
    let send = Send {
        sfid,
        dst: response,
        payload,
        second_payload: None,
        descriptor: Descriptor::Imm(descriptor),
        extended: ExtendedDescriptor::with_length(0),
        end_of_thread: message == Message::EndOfThread,
        conditional: false,
    };
    Inst::new(ExecSize::Simd8, Op::Send(send))
}

fn end(payload: Grf) -> Inst {
    Inst { no_mask: true, ..message(Message::EndOfThread, payload, 1, None) }
}

/// Reads the dwords at the addresses in r10 into r11, or writes r11 to them.
fn untyped(direction: Direction, surface: Surface) -> Inst {
    let (space, channels) = (Space::A32(surface), ChannelMask::first(1));
    let untyped = Message::Untyped { direction, space, simd: Simd::Simd8, channels };
    match direction {
        Direction::Read => message(untyped, Grf(10), 1, Some(Grf(11))),
        Direction::Write => message(untyped, Grf(10), 2, None),
    }
}

/// Puts each channel's number in r9, and four times that in r10. Then it runs `code`, and stores
/// r11 at the addresses in r10.
fn storing(code: &[Inst]) -> Launch {
    let before = [
        set(9, Imm::UV(0x7654_3210)),
        simd8(AluOp::Shl, dst(10, Type::UD), &[src(9, Type::UW), Imm::UW(2).into()]),
    ];
    Launch::new(&[&before, code, &[untyped(Direction::Write, Surface::Stateless)]].concat())
}
