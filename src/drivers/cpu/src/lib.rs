//! The CPU device: kernels run as host code, on a pool of threads.
//!
//! A launch picks a variant of its kernel (`kernel`), cuts the range into tiles (`tiles`), and runs
//! them on the calling thread and the pool (`dispatch`, `pool`).

mod dispatch;
mod host;
mod image;
mod kernel;
mod loader;
mod pool;
mod runtime;
mod tiles;

use std::ops::Range;
use std::sync::Arc;

use cruller_binary::{Executable, limits};
use cruller_core::Compiler;
use cruller_core::driver::{
    Caps, Device, Diagnosis, DriverError, HostMemory, Kernel, Launch, Memory, Probe, Progress,
    Queue, Result, Sequence, SvmCaps,
};

use crate::host::Host;
use crate::kernel::{CpuKernel, Memo, Program};

/// The host's processor, as a device.
pub fn probe() -> Probe {
    match Host::detect() {
        Ok(host) => {
            let device = CpuDevice { caps: host.caps(), host };
            Probe { devices: vec![Box::new(device)], diagnoses: Vec::new() }
        }
        Err(setting) => {
            let problem = format!("The CPU device is off, because {setting}.");
            let remedy = "Correct the variable, or unset it.".to_owned();
            Probe { devices: Vec::new(), diagnoses: vec![Diagnosis { problem, remedy }] }
        }
    }
}

struct CpuDevice {
    host: Host,
    caps: Caps,
}

impl Device for CpuDevice {
    fn caps(&self) -> &Caps {
        &self.caps
    }

    fn svm(&self) -> SvmCaps {
        SvmCaps { coarse_buffers: true, fine_buffers: true, system: true, atomics: true }
    }

    /// A sub-device limits how many threads run a launch, but not which cores they run on.
    fn partition(&self, units: Range<u32>) -> Option<Box<dyn Device>> {
        let mut host = self.host;
        host.threads = units.len();
        let caps = Caps { compute_units: host.threads as u32, ..self.caps.clone() };
        Some(Box::new(Self { host, caps }))
    }

    fn import(&self, host: Arc<HostMemory>) -> Result<Arc<dyn Memory>> {
        Ok(host)
    }

    fn load(
        &self,
        executable: &Arc<Executable>,
        compiler: &Arc<Compiler>,
    ) -> Result<Vec<Arc<dyn Kernel>>> {
        let program = Arc::new(Program::new(self.host, executable, compiler)?);
        let load = |index| Ok(Arc::new(CpuKernel::new(&program, index)?) as Arc<dyn Kernel>);
        (0..executable.kernels.len()).map(load).collect()
    }

    fn create_queue(&self, _profiling: bool) -> Result<Box<dyn Queue>> {
        Ok(Box::new(CpuQueue { threads: self.host.threads }))
    }

    fn run_on_host(&self, parts: usize, part: &(dyn Fn(usize) + Sync)) {
        pool::run(self.host.threads, 0..parts, part);
    }
}

struct CpuQueue {
    threads: usize,
}

fn kernel_of(launch: &Launch) -> Result<&CpuKernel> {
    let foreign = || DriverError::Failed("the kernel belongs to another device".to_owned());
    launch.kernel_as().ok_or_else(foreign)
}

impl Queue for CpuQueue {
    fn launch(&mut self, launch: &Launch) -> Result<Progress> {
        kernel_of(launch)?.run(launch, self.threads)?;
        Ok(Progress::Done)
    }

    fn replay(&mut self, sequence: &Sequence, note: &mut dyn FnMut(Progress)) -> Result<()> {
        let launches = sequence.launches();
        let memos = sequence.kept(|| {
            let has_room = limits::has_room(2 * launches.len() * size_of::<Memo>());
            has_room.then(|| Vec::from_iter(launches.iter().map(|_| Memo::default())))
        });
        for (index, launch) in launches.iter().enumerate() {
            match memos {
                Some(memos) => kernel_of(launch)?.run_again(launch, self.threads, &memos[index])?,
                None => kernel_of(launch)?.run(launch, self.threads)?,
            }
            note(Progress::Done);
        }
        Ok(())
    }
}
