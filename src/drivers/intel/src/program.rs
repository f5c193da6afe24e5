//! Programs in GPU memory. One buffer holds a program's constant data, then its kernels' code.

use std::sync::Arc;

use cruller_binary::gen_code::GenCode;
use cruller_binary::{Code, Executable};
use cruller_core::driver::{self, DriverError, GroupLimits, Result};
use cruller_hw::cmd::SimdSize;

use crate::caps::MAX_GROUP_SIZE;
use crate::connection::{CACHE_LINE, Connection, Object};
use crate::curbe::Curbe;
use crate::walk;

/// The EU prefetches instructions, and must not run off the end of the buffer.
const PREFETCH_BYTES: usize = 512;

/// A loaded kernel.
pub struct Kernel {
    executable: Arc<Executable>,
    index: usize,
    /// The program's buffer.
    pub program: Arc<Object>,
    /// Where its code starts in that.
    pub start: u64,
    pub simd: SimdSize,
    pub curbe: Curbe,
    /// The most work-items that a subslice and the CURBE have room for.
    max_group_size: usize,
    /// A guess at the instructions that one thread runs.
    pub thread_cost: u64,
}

pub fn load(
    connection: &Arc<Connection>,
    executable: &Arc<Executable>,
) -> Result<Vec<Arc<dyn driver::Kernel>>> {
    let codes: Vec<_> = executable.kernels.iter().map(gen_code).collect::<Result<_>>()?;
    let mut end = executable.constant_data.len();
    let place = |code: &&GenCode| {
        let start = end.next_multiple_of(CACHE_LINE);
        end = start + code.instructions.len();
        start
    };
    let starts: Vec<_> = codes.iter().map(place).collect();

    let mut program = connection.allocate(end + PREFETCH_BYTES)?;
    let constants = executable.constant_data_at(program.base);
    let pointer = |&offset: &u32| {
        let word = executable.constant_data.get(offset as usize..).and_then(<[u8]>::first_chunk);
        let target = word.ok_or_else(|| malformed("a pointer lies outside the constant data"))?;
        Ok((offset, u64::from_le_bytes(*target) as u32))
    };
    program.pointers =
        executable.constant_relocations.iter().map(pointer).collect::<Result<_>>()?;
    let parts = starts.iter().zip(&codes).map(|(&start, code)| (start, &code.instructions));
    let upload = |bytes: &mut [u8]| {
        for (start, part) in parts.chain([(0, &constants)]) {
            bytes[start..][..part.len()].copy_from_slice(part);
        }
    };
    // SAFETY: nothing else has the new buffer.
    unsafe { program.with_bytes(upload) }?;

    let (program, part) = (Arc::new(program), connection.part);
    let kernel = |(index, code): (usize, &&GenCode)| -> Result<Arc<dyn driver::Kernel>> {
        let simd = SimdSize::from_lanes(code.simd).ok_or_else(|| malformed("a bad SIMD width"))?;
        let param_bytes = executable.kernels[index].params.size() as usize;
        let curbe = Curbe::new(part.generation(), param_bytes, code);
        let threads = curbe.max_threads(&part.model).min(part.group_threads as usize);
        Ok(Arc::new(Kernel {
            executable: executable.clone(),
            index,
            program: program.clone(),
            start: starts[index] as u64,
            simd,
            curbe,
            max_group_size: MAX_GROUP_SIZE.min(threads * simd.lanes() as usize),
            thread_cost: walk::thread_cost(part.generation(), &code.instructions)
                .map_err(|error| malformed(&error.to_string()))?,
        }))
    };
    codes.iter().enumerate().map(kernel).collect()
}

pub fn gen_code(kernel: &cruller_binary::Kernel) -> Result<&GenCode> {
    match &kernel.code {
        Code::Gen(code) => Ok(code),
        Code::Cpu(_) => Err(malformed("it holds code for the CPU")),
    }
}

fn malformed(what: &str) -> DriverError {
    DriverError::Failed(format!("cannot load the program: {what}"))
}

impl Kernel {
    /// The size of the program's constant data.
    pub fn constant_bytes(&self) -> usize {
        self.executable.constant_data.len()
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
