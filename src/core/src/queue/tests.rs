//! Queues on a device that records, as a GPU does, and that fails on demand.

use std::ops::Range;
use std::sync::Arc;

use cruller_binary::{CpuTarget, Executable, Isa};
use parking_lot::Mutex;
use smallvec::smallvec;

use crate::driver::{
    self, Caps, DeviceKind, DriverError, Fence, FloatCaps, HostMemory, ImageCaps, Launch, Memory,
    Progress, Result, Transfer,
};
use crate::{
    Command, Compiler, Contents, Context, Device, Event, Failure, MemObject, Queue, QueueMode,
    Rect, Stage, Work,
};

/// The sizes of the batches that were flushed.
type Batches = Arc<Mutex<Vec<usize>>>;

const FINE: u8 = 0;
const HANGS: u8 = 1;
const PANICS: u8 = 2;

struct Recorder(Caps, Batches);

struct Recording(Vec<u8>, Batches);

impl driver::Device for Recorder {
    fn caps(&self) -> &Caps {
        &self.0
    }

    fn import(&self, host: Arc<HostMemory>) -> Result<Arc<dyn Memory>> {
        Ok(host)
    }

    fn load(&self, _: &Arc<Executable>, _: &Arc<Compiler>) -> Result<Vec<Arc<dyn driver::Kernel>>> {
        Ok(Vec::new())
    }

    fn create_queue(&self, _: bool) -> Result<Box<dyn driver::Queue>> {
        Ok(Box::new(Recording(Vec::new(), self.1.clone())))
    }
}

impl driver::Queue for Recording {
    fn launch(&mut self, _: &Launch) -> Result<Progress> {
        unreachable!("the device loads no kernel")
    }

    fn transfer(&mut self, transfer: &Transfer) -> Result<Option<Progress>> {
        let Transfer::Fill { pattern, .. } = transfer else { return Ok(None) };
        assert_ne!(pattern[0], PANICS);
        self.0.push(pattern[0]);
        Ok(Some(Progress::Recorded))
    }

    fn flush(&mut self) -> Result<Option<Box<dyn Fence>>> {
        self.1.lock().push(self.0.len());
        Ok(Some(Box::new(std::mem::take(&mut self.0))))
    }
}

impl Fence for Vec<u8> {
    fn wait(self: Box<Self>) -> Result<Vec<Range<u64>>> {
        if self.contains(&HANGS) { Err(DriverError::Failed("hung".into())) } else { Ok(Vec::new()) }
    }
}

struct Rig {
    queue: Queue,
    buffer: MemObject,
    batches: Batches,
    reports: Arc<Mutex<Vec<String>>>,
}

impl Rig {
    fn new() -> Self {
        let images = ImageCaps {
            read_formats: Vec::new(),
            write_formats: Vec::new(),
            max_2d: 0,
            max_3d: 0,
            max_layers: 0,
            max_buffer_texels: 0,
            max_row_pitch: 1,
            row_pitch_align: 1,
            slice_rows_align: 1,
            packs_slices: false,
        };
        let caps = Caps {
            kind: DeviceKind::Gpu,
            name: "recorder".into(),
            vendor: String::new(),
            vendor_id: 0,
            target: Isa::Cpu(CpuTarget::Sse2).into(),
            compute_units: 1,
            clock_mhz: 1,
            max_group_size: 1,
            max_global_size: 1,
            global_bytes: 1,
            max_alloc_bytes: 1,
            cache_bytes: 0,
            local_bytes: 0,
            float: FloatCaps { denormals: false, correctly_rounded_divide_sqrt: false },
            images,
            timer_resolution_ns: 1,
        };
        let (batches, reports) = (Batches::default(), Arc::new(Mutex::new(Vec::new())));
        let device = Box::leak(Box::new(Device::new(Box::new(Recorder(caps, batches.clone())))));
        let log = reports.clone();
        let reporter = Box::new(move |message: &str| log.lock().push(message.to_owned()));
        let context = Arc::new(Context::new(vec![device], Some(reporter)).unwrap());
        // SAFETY: no memory is passed.
        let buffer = unsafe { MemObject::buffer(&context, 1, Contents::Undefined) }.unwrap();
        let queue = Queue::new(context, device, QueueMode::default()).unwrap();
        Self { queue, buffer, batches, reports }
    }

    /// Enqueues commands so that all become ready at once. Only the first waits for the gate,
    /// since an event releases those that wait for it one by one.
    fn enqueue(&self, behaviours: &[u8]) -> Vec<Arc<Event>> {
        let gate = Event::user();
        let to = self.buffer.window(self.queue.device(), &Rect::packed(0, [1; 3]).unwrap());
        let enqueue = |(index, &behaviour)| {
            let fill = Transfer::Fill { to: to.clone(), extent: [1; 3], pattern: vec![behaviour] };
            let waits = if index == 0 { smallvec![gate.clone()] } else { smallvec![] };
            self.queue.enqueue(Command::new(Work::Transfer(fill), &[]), waits, false).unwrap()
        };
        let events = behaviours.iter().enumerate().map(enqueue).collect();
        gate.finish(Ok(()));
        events
    }
}

#[test]
fn neighbouring_commands_share_a_batch() {
    let rig = Rig::new();
    let events = rig.enqueue(&[FINE; 70]);
    assert_eq!(rig.queue.finish(), Ok(()));
    assert_eq!(*rig.batches.lock(), [64, 6]);
    assert!(events.iter().all(|event| event.status() == Ok(Stage::Complete)));
}

#[test]
fn a_hang_fails_all_that_follows_until_the_application_knows() {
    let rig = Rig::new();
    assert_eq!(rig.enqueue(&[FINE, HANGS])[0].wait(), Err(Failure::Device));
    assert_eq!(rig.enqueue(&[FINE])[0].wait(), Err(Failure::Device));
    assert_eq!(rig.queue.finish(), Err(Failure::Device));
    assert_eq!(*rig.reports.lock(), ["a command failed on recorder: hung"]);
    assert_eq!(rig.enqueue(&[FINE])[0].wait(), Ok(()));
    assert_eq!(rig.queue.finish(), Ok(()));
}

#[test]
fn a_drivers_panic_fails_its_command_but_not_those_before() {
    let rig = Rig::new();
    let outcomes: Vec<_> = rig.enqueue(&[FINE, PANICS]).iter().map(|event| event.wait()).collect();
    assert_eq!(outcomes, [Ok(()), Err(Failure::Device)]);
}
