//! A queue. Consecutive launches share a batch until it is full, long enough, or flushed.

use std::mem;
use std::sync::Arc;

use cruller_core::driver::{self, Launch, Progress, Result, Sequence, Transfer};
use cruller_winsys::Context;
use rustix::io::Errno;

use crate::batch::{Batch, Closed, MAX_IN_FLIGHT, Pool};
use crate::connection::{Connection, failed};
use crate::dispatch::Dispatch;
use crate::fence::{Fence, Running};
use crate::pace::Magnitude;
use crate::pipeline::Encoder;
use crate::replay::{self, Sets};
use crate::thread_memory::ThreadMemory;
use crate::transfer::{self, Delivery};
use crate::walk::{self, BATCH_COST_PER_EU, Remainder};

/// A launch is worth timing if it fills the GPU's threads this many times.
const TIMED_WAVES: usize = 4;

pub struct Queue {
    connection: Arc<Connection>,
    context: Arc<Context>,
    pool: Arc<Pool>,
    profiling: bool,
    thread_memory: ThreadMemory,
    /// Loaded for the first copy or fill.
    transfer_kernels: Option<transfer::Kernels>,
    /// The batch being recorded, and a guess at the instructions that it runs.
    open: Option<(Encoder, u64)>,
    /// What has been submitted since the last flush.
    fence: Fence,
}

impl Queue {
    pub fn new(connection: Arc<Connection>, profiling: bool) -> Result<Self> {
        let (context, pool) = (new_context(&connection)?, Arc::<Pool>::default());
        let fence = Fence::new(&connection, &pool);
        let thread_memory = ThreadMemory::default();
        Ok(Self {
            connection,
            context,
            pool,
            profiling,
            thread_memory,
            transfer_kernels: None,
            open: None,
            fence,
        })
    }

    fn plan(&mut self, transfer: &Transfer) -> Result<(Launch, Option<Delivery>)> {
        let kernels = match &mut self.transfer_kernels {
            Some(kernels) => kernels,
            none => none.insert(transfer::Kernels::load(&self.connection)?),
        };
        kernels.plan(&self.connection, transfer)
    }

    fn record(&mut self, dispatch: &Dispatch<'_>, launch: &Launch) -> Result<()> {
        let (model, groups) = (self.connection.part.model, launch.range.groups());
        let budget = BATCH_COST_PER_EU * u64::from(model.eus);
        // However long a group is, a walk keeps every hardware thread busy.
        let wave = model.threads().div_ceil(dispatch.threads) as usize;
        let is_large = groups.iter().product::<usize>() >= TIMED_WAVES * wave;
        let paces = dispatch.kernel.paces.as_ref().map(|paces| (paces, Magnitude::of(launch)));
        let buffers = dispatch.buffers();
        let (mut rest, mut is_first) = (Remainder::new(groups), true);
        while !rest.is_empty() {
            let pace = paces.and_then(|(paces, magnitude)| paces.get(magnitude));
            let timed = paces.filter(|_| pace.is_none() && is_large && is_first);
            let measured_cost = pace.map_or(0, |pace| budget * u64::from(dispatch.threads) / pace);
            let group_cost = dispatch.group_cost().max(measured_cost);
            let limit = if timed.is_some() { 0 } else { (budget / group_cost) as usize };
            let walk = rest.take(limit.max(wave));
            let cost = walk::size(&walk) * group_cost;
            let is_full = |(encoder, spent): &(Encoder, u64)| {
                spent + cost > budget || !encoder.batch.has_room(dispatch.state_bytes(), &buffers)
            };
            if self.open.as_ref().is_some_and(is_full) {
                self.submit()?;
                self.fence.retire_until(MAX_IN_FLIGHT - 1)?;
            }
            let (encoder, spent) = match &mut self.open {
                Some(open) => open,
                none => none.insert((Encoder::new(Batch::new(&self.connection, &self.pool)?), 0)),
            };
            *spent += cost;
            encoder.prepare(dispatch);
            if mem::take(&mut is_first) && (self.profiling || timed.is_some()) {
                encoder.timestamp();
            }
            encoder.walk(dispatch, &walk);
            if self.profiling && rest.is_empty() || timed.is_some() {
                encoder.timestamp();
            }
            if let Some((paces, magnitude)) = timed {
                self.submit()?;
                let time = self.fence.time_last_walk(self.profiling)?;
                paces.set(magnitude, walk::size(&walk) * u64::from(dispatch.threads), time);
            }
        }
        Ok(())
    }

    fn submit(&mut self) -> Result<()> {
        let Some((encoder, _)) = self.open.take() else { return Ok(()) };
        self.start(Arc::new(encoder.finish().close()?))
    }

    /// Submits the open batch, and leaves a failure for the fence to report.
    fn end_batch(&mut self) {
        if let Err(error) = self.submit() {
            self.fence.fail(error);
        }
    }

    fn start(&mut self, batch: Arc<Closed>) -> Result<()> {
        let others = batch.other_memory(&self.connection);
        let mut submitted = batch.submit(&self.context, &others);
        // A context that has hung too often is banned. It holds nothing that a batch relies on.
        if submitted.as_ref().is_err_and(|error| Errno::from_io_error(error) == Some(Errno::IO)) {
            log::warn!("the kernel has banned a GPU context, so a new one takes its place");
            self.context = new_context(&self.connection)?;
            submitted = batch.submit(&self.context, &others);
        }
        submitted.map_err(failed("submit a batch"))?;
        self.fence.add(Running { batch, others, context: self.context.clone() });
        Ok(())
    }
}

fn new_context(connection: &Connection) -> Result<Arc<Context>> {
    Ok(Arc::new(connection.device.create_context().map_err(failed("make a GPU context"))?))
}

impl driver::Queue for Queue {
    fn launch(&mut self, launch: &Launch) -> Result<Progress> {
        let dispatch = Dispatch::new(launch, &self.connection, &mut self.thread_memory)?;
        // From here on a failure may take earlier commands with it, or leave part of this one
        // running. So it is the fence's to report, once the GPU is done with the memory.
        if let Err(error) = self.record(&dispatch, launch) {
            self.fence.fail(error);
        }
        Ok(Progress::Recorded)
    }

    fn replay(&mut self, sequence: &Sequence, note: &mut dyn FnMut(Progress)) -> Result<()> {
        let launches = sequence.launches();
        let sets = sequence.kept(|| (launches.len() >= replay::LEAST_LAUNCHES).then(Sets::default));
        let Some(sets) = sets else {
            return launches.iter().try_for_each(|launch| self.launch(launch).map(&mut *note));
        };
        self.end_batch();
        // The fence keeps any failure. This wait may also free a set.
        _ = self.fence.retire_until(MAX_IN_FLIGHT - 1);
        if let Some(set) = sets.find(&self.pool) {
            let start = |batch: &Arc<Closed>| {
                self.fence.retire_until(MAX_IN_FLIGHT - 1)?;
                self.start(batch.clone())
            };
            if let Err(error) = set.iter().try_for_each(start) {
                self.fence.fail(error);
            }
            launches.iter().for_each(|_| note(Progress::Recorded));
            return Ok(());
        }
        self.fence.reusable = Some(Vec::new());
        let outcome = launches.iter().try_for_each(|launch| self.launch(launch).map(&mut *note));
        self.end_batch();
        if let Some(batches) = self.fence.reusable.take().filter(|_| outcome.is_ok()) {
            sets.keep(&self.pool, batches.into());
        }
        outcome
    }

    fn transfer(&mut self, transfer: &Transfer) -> Result<Option<Progress>> {
        if !transfer::is_for_the_gpu(transfer) {
            return Ok(None);
        }
        let planned = self.plan(transfer);
        let planned =
            planned.inspect_err(|error| log::warn!("the host copies for the GPU: {error}"));
        let Ok((launch, delivery)) = planned else { return Ok(None) };
        let progress = self.launch(&launch)?;
        self.fence.deliveries.extend(delivery);
        Ok(Some(progress))
    }

    fn flush(&mut self) -> Result<Option<Box<dyn driver::Fence>>> {
        self.end_batch();
        let fence = mem::replace(&mut self.fence, Fence::new(&self.connection, &self.pool));
        Ok(Some(Box::new(fence)))
    }
}
