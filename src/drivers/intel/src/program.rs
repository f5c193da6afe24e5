//! Programs in GPU memory. One buffer holds a program's constant data, then its kernels' code.
//! Data that kernels write has a buffer of its own, away from what the instruction cache holds.

use std::sync::{Arc, OnceLock};

use cruller_binary::cpu_code::Known;
use cruller_binary::gen_code::GenCode;
use cruller_binary::{Code, Executable, Outcome, Request};
use cruller_core::Compiler;
use cruller_core::driver::{self, DriverError, GroupLimits, Result};
use cruller_hw::Generation;
use cruller_hw::cmd::SimdSize;
use cruller_hw::eu::{self, Descriptor, Inst, Op, Send};
use cruller_hw::message::{Message, MessageDescriptor, Space};

use crate::caps::MAX_GROUP_SIZE;
use crate::connection::{CACHE_LINE, Connection, Object, Place};
use crate::curbe::Curbe;
use crate::pace::Paces;
use crate::walk;

/// The EU prefetches instructions, and must not run off the end of the buffer.
const PREFETCH_BYTES: usize = 512;

/// What the kernels of a program share.
struct Program {
    connection: Arc<Connection>,
    compiler: Arc<Compiler>,
    /// The buffer that starts with its data.
    data: Arc<Object>,
    data_bytes: usize,
    is_written: bool,
}

/// A loaded kernel.
pub struct Kernel {
    program: Arc<Program>,
    executable: Arc<Executable>,
    index: usize,
    /// The buffer with its code.
    pub code: Arc<Object>,
    /// Where its code starts in that.
    pub start: u64,
    pub simd: SimdSize,
    pub curbe: Curbe,
    /// The most work-items that a subslice and the CURBE have room for.
    max_group_size: usize,
    /// A guess at the instructions that one thread runs.
    pub thread_cost: u64,
    /// What has been measured, if it has a loop.
    pub paces: Option<Paces>,
    whole_addresses: OnceLock<Box<Self>>,
    /// Its [`GenCode::narrower`], and whether it is that itself.
    pub narrower: Option<Box<Self>>,
    is_narrower: bool,
    /// Whether it has a message with 64-bit addresses, which may lead anywhere.
    pub follows_pointers: bool,
}

pub fn load(
    connection: &Arc<Connection>,
    executable: &Arc<Executable>,
    compiler: &Arc<Compiler>,
) -> Result<Vec<Arc<dyn driver::Kernel>>> {
    let (data_bytes, is_written) = (executable.data_bytes(), executable.variable_bytes > 0);
    let (starts, end) = place_code(executable, if is_written { 0 } else { data_bytes })?;
    let mut code = connection.allocate(end)?;
    upload_code(&mut code, executable, &starts)?;
    let mut own = is_written.then(|| connection.allocate(data_bytes.max(1))).transpose()?;
    upload_data(own.as_mut().unwrap_or(&mut code), executable)?;

    let code = Arc::new(code);
    let data = own.map_or_else(|| code.clone(), Arc::new);
    let (connection, compiler) = (connection.clone(), compiler.clone());
    let program = Arc::new(Program { connection, compiler, data, data_bytes, is_written });
    let kernel = |(index, start)| -> Result<Arc<dyn driver::Kernel>> {
        Ok(Arc::new(Kernel::new(&program, executable, index, code.at(start))?))
    };
    starts.into_iter().enumerate().map(kernel).collect()
}

/// Where each kernel starts if `end` bytes come first, and the size of the buffer.
fn place_code(executable: &Executable, mut end: usize) -> Result<(Vec<usize>, usize)> {
    let place = |kernel| {
        let start = end.next_multiple_of(CACHE_LINE);
        let code = gen_code(kernel)?;
        end = start + code_bytes(code) + code.narrower.as_deref().map_or(0, code_bytes);
        Ok(start)
    };
    let starts = executable.kernels.iter().map(place).collect::<Result<_>>()?;
    Ok((starts, end + PREFETCH_BYTES))
}

/// The room that one form of a kernel takes. A narrower one follows it.
fn code_bytes(code: &GenCode) -> usize {
    code.instructions.len().next_multiple_of(CACHE_LINE)
}

fn upload_code(buffer: &mut Object, executable: &Executable, starts: &[usize]) -> Result<()> {
    let upload = |bytes: &mut [u8]| {
        for (kernel, &start) in executable.kernels.iter().zip(starts) {
            let mut put = |start: usize, code: &GenCode| {
                bytes[start..][..code.instructions.len()].copy_from_slice(&code.instructions);
            };
            let code = gen_code(kernel)?;
            put(start, code);
            code.narrower.iter().for_each(|narrower| put(start + code_bytes(code), narrower));
        }
        Ok(())
    };
    // SAFETY: nothing else has the buffer yet.
    unsafe { buffer.with_bytes(upload) }?
}

fn upload_data(buffer: &mut Object, executable: &Executable) -> Result<()> {
    let pointer = |&offset: &u32| {
        let word = executable.constant_data.get(offset as usize..).and_then(<[u8]>::first_chunk);
        let target = word.ok_or_else(|| malformed("a pointer lies outside the constant data"))?;
        Ok((offset, u64::from_le_bytes(*target) as u32))
    };
    buffer.pointers = executable.constant_relocations.iter().map(pointer).collect::<Result<_>>()?;
    let data = executable.constant_data_at(buffer.base);
    if data.is_empty() {
        return Ok(());
    }
    // SAFETY: nothing else has the buffer yet.
    unsafe { buffer.with_bytes(|bytes| bytes[..data.len()].copy_from_slice(&data)) }
}

fn gen_code(kernel: &cruller_binary::Kernel) -> Result<&GenCode> {
    match &kernel.code {
        Code::Gen(code) => Ok(code),
        Code::Cpu(_) => Err(malformed("it holds code for the CPU")),
    }
}

fn has_whole_addresses(generation: Generation, inst: &Inst) -> bool {
    let Op::Send(Send { sfid, descriptor: Descriptor::Imm(bits), .. }) = inst.op else {
        return false;
    };
    matches!(
        MessageDescriptor::decode(generation, sfid, bits).map(|it| it.message),
        Ok(Message::Untyped { space: Space::A64(_), .. }
            | Message::ByteScattered { space: Space::A64(_), .. }
            | Message::QwordScattered { space: Space::A64(_), .. }
            | Message::OwordBlock { space: Space::A64(_), .. }
            | Message::Atomic { space: Space::A64(_), .. })
    )
}

fn malformed(what: &str) -> DriverError {
    DriverError::Failed(format!("cannot load the program: {what}"))
}

impl Kernel {
    fn new(
        program: &Arc<Program>,
        executable: &Arc<Executable>,
        index: usize,
        start: Place<'_>,
    ) -> Result<Self> {
        let code = gen_code(&executable.kernels[index])?;
        let mut kernel = Self::of_form(program, executable, index, code, start)?;
        if let Some(narrower) = &code.narrower {
            let start = start.object.at(start.offset + code_bytes(code));
            let narrower = Self::of_form(program, executable, index, narrower, start)?;
            kernel.narrower = Some(Box::new(Self { is_narrower: true, ..narrower }));
        }
        Ok(kernel)
    }

    fn of_form(
        program: &Arc<Program>,
        executable: &Arc<Executable>,
        index: usize,
        code: &GenCode,
        start: Place<'_>,
    ) -> Result<Self> {
        let (part, metadata) = (program.connection.part, &executable.kernels[index]);
        let simd = SimdSize::from_lanes(code.simd).ok_or_else(|| malformed("a bad SIMD width"))?;
        let curbe = Curbe::new(part.generation(), metadata.params.size() as usize, code);
        let threads = curbe.max_threads(&part.model).min(part.group_threads as usize);
        let insts = eu::decode_all(part.generation(), &code.instructions)
            .map_err(|error| malformed(&error.to_string()))?;
        let insts = || insts.iter().map(|(_, inst)| inst);
        Ok(Self {
            program: program.clone(),
            executable: executable.clone(),
            index,
            code: start.object.clone(),
            start: start.offset as u64,
            simd,
            curbe,
            max_group_size: MAX_GROUP_SIZE.min(threads * simd.lanes() as usize),
            thread_cost: walk::thread_cost(insts()),
            paces: walk::has_loop(insts()).then(Paces::new),
            follows_pointers: insts().any(|inst| has_whole_addresses(part.generation(), inst)),
            whole_addresses: OnceLock::new(),
            narrower: None,
            is_narrower: false,
        })
    }

    /// What the compiler says of this form.
    pub fn form(&self) -> Result<&GenCode> {
        let code = gen_code(&self.executable.kernels[self.index])?;
        Ok(code.narrower.as_deref().filter(|_| self.is_narrower).unwrap_or(code))
    }

    /// The start of the program's data, and its size.
    pub fn data(&self) -> (Place<'_>, usize) {
        (self.program.data.at(0), self.program.data_bytes)
    }

    /// The buffer with the program's data, if kernels write to it.
    pub fn variables(&self) -> Option<&Arc<Object>> {
        self.program.is_written.then_some(&self.program.data)
    }

    /// The same kernel with no surface for any pointer argument. The first call compiles it.
    pub fn with_whole_addresses(&self) -> Result<&Self> {
        if let Some(kernel) = self.whole_addresses.get() {
            return Ok(kernel);
        }
        let ir = gen_code(&self.executable.kernels[self.index])?.ir.clone();
        let ir = ir.ok_or_else(|| malformed("a kernel has lost its IR"))?;
        let target = self.executable.target.clone();
        // No lock is held while the compiler runs, so a `fork` meanwhile is harmless.
        let request = Request::Specialise { target: target.clone(), ir, known: Known::default() };
        let response = self.program.compiler.run(&request);
        let Ok(Outcome::Kernel(kernel)) = response.result else {
            return Err(malformed(&response.log));
        };
        let executable = Arc::new(Executable {
            target,
            kernels: vec![kernel],
            constant_data: Vec::new(),
            constant_relocations: Vec::new(),
            zeroed_bytes: 0,
            variable_bytes: 0,
        });
        let (starts, end) = place_code(&executable, 0)?;
        let mut code = self.program.connection.allocate(end)?;
        upload_code(&mut code, &executable, &starts)?;
        let kernel = Self::new(&self.program, &executable, 0, Arc::new(code).at(starts[0]))?;
        Ok(self.whole_addresses.get_or_init(|| Box::new(kernel)))
    }
}

impl driver::Kernel for Kernel {
    fn metadata(&self) -> &cruller_binary::Kernel {
        &self.executable.kernels[self.index]
    }

    fn group_limits(&self) -> GroupLimits {
        GroupLimits {
            max_size: self.max_group_size,
            preferred_multiple: self.simd.lanes() as usize,
        }
    }
}
