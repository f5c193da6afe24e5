//! Records what a driver exercises, so that drivers can be compared. `docs/proof.md` lists the forms.
//!
//! Each line of the file is a part's abbreviation, a kind, and a form of that kind. Processes may
//! share a file: each appends whole lines with one write, and a line that is there twice is harmless.

mod instruction;
mod state;

use std::collections::HashSet;
use std::fmt::{Debug, Display};
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use cruller_hw::Platform;
use cruller_hw::cmd::Command;
use cruller_hw::eu::{Descriptor, Inst, Op, Send};
use parking_lot::Mutex;

use crate::eu::Kernel;
use crate::eu::registers::{ADDRESS, CONTROL, Registers};
use crate::report;

/// Where forms are recorded. The default records nothing.
#[derive(Debug, Default)]
pub struct Coverage(Option<Log>);

#[derive(Debug)]
struct Log {
    path: PathBuf,
    platform: &'static Platform,
    /// The lines that the file is known to have.
    lines: Mutex<HashSet<String>>,
}

/// What has been recorded of one instruction of a kernel.
#[derive(Default)]
pub struct Site {
    has_run: AtomicBool,
    /// The last descriptor that it took from the address register. None is 0.
    descriptor: AtomicU32,
}

impl Coverage {
    /// Appends to the file at `path` what is not in it yet.
    pub fn new(path: PathBuf, platform: &'static Platform) -> Self {
        let known = fs::read_to_string(&path).unwrap_or_default();
        let lines = Mutex::new(known.lines().map(str::to_owned).collect());
        Self(Some(Log { path, platform, lines }))
    }

    /// `forms` runs only if anything is recorded.
    fn record(&self, forms: impl FnOnce(&Platform) -> Vec<String>) {
        let Some(log) = &self.0 else { return };
        let (forms, mut known) = (forms(log.platform), log.lines.lock());
        let lines = forms.iter().map(|form| format!("{} {form}", log.platform.short_name));
        let new: Vec<_> = lines.filter(|line| known.insert(line.clone())).collect();
        if !new.is_empty() {
            report::append(&log.path, &new.join("\n"));
        }
    }

    /// A command that the streamer executes, and the dwords that it was decoded from.
    pub fn command(&self, command: &Command, dwords: &[u32]) {
        self.record(|_| state::command_forms(command, dwords));
    }

    /// A descriptor, surface state or sampler state that is used.
    pub fn state(&self, state: &(impl Debug + Display)) {
        self.record(|_| state::field_forms(state));
    }

    /// The `count` instructions from `first` on, which a thread is about to execute.
    #[inline(always)]
    pub fn instructions(&self, kernel: &Kernel, first: usize, count: u32, registers: &Registers) {
        if self.0.is_some()
            && let Some(located) = kernel.instructions.get(first)
            && !located.site.has_run.load(Ordering::Relaxed)
        {
            located.site.has_run.store(true, Ordering::Relaxed);
            self.new_instructions(kernel, first, count as usize, registers.get(CONTROL));
        }
    }

    #[cold]
    fn new_instructions(&self, kernel: &Kernel, first: usize, count: usize, control: u32) {
        self.record(|platform| {
            let mut forms = Vec::new();
            for (index, located) in kernel.instructions.iter().enumerate().skip(first).take(count) {
                let Ok(inst) = &located.inst else { continue };
                let end = kernel.instructions.get(index + 1).map_or(kernel.bytes(), |it| it.offset);
                let is_compact = end - located.offset == Inst::COMPACT_BYTES;
                forms.extend(instruction::forms(inst, is_compact, control));
                if let Op::Send(send @ Send { descriptor: Descriptor::Imm(bits), .. }) = &inst.op {
                    forms.extend(instruction::message_forms(platform, inst, send, *bits));
                }
            }
            forms
        });
    }

    /// The message of instruction `index`, if its descriptor is in the address register.
    pub fn indirect_message(&self, kernel: &Kernel, index: usize, registers: &Registers) {
        let (located, bits) = (&kernel.instructions[index], registers.get(ADDRESS));
        if self.0.is_some()
            && let Ok(inst @ Inst { op: Op::Send(send), .. }) = &located.inst
            && send.descriptor == Descriptor::Address
            && located.site.descriptor.swap(bits, Ordering::Relaxed) != bits
        {
            self.record(|platform| instruction::message_forms(platform, inst, send, bits));
        }
    }
}
