//! The life of a family's events. Kernels make them, count their references and set those that are
//! user events. The host completes the others, and frees each when nothing needs it any more.

use std::ops::Range;

use cruller_binary::ledger::{self, COMPLETE, EVENTS, Ledger as Table};

use super::child::Child;
use super::damaged;
use crate::clock;
use crate::driver::Result;

/// `CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST`.
const FAILED: i32 = -14;

/// How a command or a wait has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Complete,
    Failed,
}

/// What the host knows of an event that exists.
#[derive(Default)]
struct Entry {
    /// The unfinished commands whose [`Child::scope`] it is, and the events whose `ancestor` it is.
    open: usize,
    ancestor: Option<usize>,
    waiters: usize,
    has_failed: bool,
    span: Option<Range<u64>>,
}

#[derive(Default)]
pub struct Events {
    /// One for each place that has ever been used; `None` for a free one.
    entries: Vec<Option<Entry>>,
    /// The places that are in use, and the free ones in the order that kernels take them.
    live: Vec<usize>,
    recycled: Vec<u32>,
    has_failed: bool,
}

impl Events {
    /// Whether any command has failed.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    /// Notes the events that kernels have made since the last [`Self::recycle`].
    pub fn adopt_new(&mut self, table: &Table) -> Result<()> {
        let reused = self.recycled.len().min(table.events_taken as usize);
        let fresh = self.entries.len()..self.entries.len() + (table.events_taken as usize - reused);
        if fresh.end > EVENTS {
            return Err(damaged());
        }
        self.entries.resize_with(fresh.end, || None);
        for place in self.recycled.drain(..reused).map(|place| place as usize).chain(fresh) {
            self.entries[place] = Some(Entry::default());
            self.live.push(place);
        }
        Ok(())
    }

    fn entry(&mut self, place: usize) -> Option<&mut Entry> {
        self.entries.get_mut(place)?.as_mut()
    }

    /// Notes a new command.
    pub fn open(&mut self, child: &Child) -> Result<()> {
        for &place in &child.waits {
            self.entry(place).ok_or_else(damaged)?.waiters += 1;
        }
        if let Some(place) = child.event {
            let entry =
                self.entry(place).filter(|it| it.open == 0 && child.ancestor != Some(place));
            let entry = entry.ok_or_else(damaged)?;
            (entry.open, entry.ancestor) = (1, child.ancestor);
        }
        if let Some(place) = child.ancestor {
            self.entry(place).ok_or_else(damaged)?.open += 1;
        }
        Ok(())
    }

    /// Ends the wait of `child`, if all its events have ended or one has failed.
    pub fn end_wait(&mut self, table: &Table, child: &Child) -> Option<Outcome> {
        let mut statuses = child.waits.iter().map(|&place| table.events[place].status);
        let outcome = match statuses.clone().any(|status| status < COMPLETE) {
            true => Outcome::Failed,
            false => statuses.all(|status| status == COMPLETE).then_some(Outcome::Complete)?,
        };
        for &place in &child.waits {
            self.entry(place)?.waiters -= 1;
        }
        Some(outcome)
    }

    /// Notes when the launch with this event ran.
    pub fn set_span(&mut self, place: usize, span: Range<u64>) {
        if let Some(entry) = self.entry(place) {
            entry.span = Some(span);
        }
    }

    /// Notes the end of a command whose own children have been opened, and completes each event
    /// that was waiting only for it.
    pub fn close(&mut self, table: &mut Table, child: &Child, outcome: Outcome) {
        let (mut scope, mut has_failed) = (child.scope(), outcome == Outcome::Failed);
        self.has_failed |= has_failed;
        while let Some((place, entry)) = scope.and_then(|place| Some((place, self.entry(place)?))) {
            entry.has_failed |= has_failed;
            entry.open -= 1;
            if entry.open > 0 {
                return;
            }
            let event = &mut table.events[place];
            event.status = if entry.has_failed { FAILED } else { COMPLETE };
            let times = |span: Range<u64>| [span.end, clock::now()].map(|end| end - span.start);
            event.times = entry.span.take().map_or([0; 2], times);
            (scope, has_failed) = (entry.ancestor.take(), entry.has_failed);
        }
    }

    /// The complete events whose times have yet to be stored.
    pub fn take_wanted_times(&self, table: &mut Table) -> Vec<ledger::Event> {
        let mut wanted = Vec::new();
        for &place in &self.live {
            let event = &mut table.events[place];
            if event.status == COMPLETE && event.times_to != 0 {
                wanted.push(*event);
                event.times_to = 0;
            }
        }
        wanted
    }

    /// Frees the events that nothing needs, and offers their places to the next round.
    pub fn recycle(&mut self, table: &mut Table) {
        self.live.retain(|&place| {
            let is_needed = |entry: &Entry| entry.open + entry.waiters > 0;
            let stays = table.events[place].references > 0
                || self.entries[place].as_ref().is_some_and(is_needed);
            if !stays {
                self.entries[place] = None;
                self.recycled.push(place as u32);
            }
            stays
        });
        table.recycled[..self.recycled.len()].copy_from_slice(&self.recycled);
        (table.recycled_count, table.first_fresh) =
            (self.recycled.len() as u32, self.entries.len() as u32);
        table.events_taken = 0;
    }
}
