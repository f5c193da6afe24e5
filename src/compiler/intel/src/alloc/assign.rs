//! Gives each virtual register a place.
//!
//! Scalars are packed into registers at the top of the file. The rest go first fit, largest first,
//! each aligned to its size. r0 is kept throughout: spills and the end of the thread need it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::occupancy::Occupancy;
use super::spans::{Span, Spans};
use super::{Allocation, REGISTERS, Reserved};
use crate::mir::{Class, GRF_BYTES, Inst, Program, Var, VarInfo, VarList};

/// Scalars are placed in banks of 128 dwords. They cannot be spilled, so the banks are few.
const BANKS: usize = 2;
const SCALAR_REGISTERS: usize = BANKS * 16;

/// How scalars share registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    /// In as few as possible.
    Tight,
    /// In about this many, at most a bank. The EU tracks whole registers, so using a scalar waits
    /// for a write to any of its neighbours.
    Spread(u32),
}

/// The first half of an allocation.
pub struct Scalars {
    addresses: Vec<u32>,
    /// When each register, from the last downwards, holds scalars.
    pub registers: [Option<Span>; SCALAR_REGISTERS],
}

impl Scalars {
    /// Places the scalars. One that finds no room becomes a whole register, which can be spilled.
    pub fn place(program: &mut Program, spans: &Spans, packing: Packing) -> Self {
        let vars = &mut program.vars;
        let mut placed = Self { addresses: vec![0; vars.count()], registers: Default::default() };
        let mut scalars: Vec<_> =
            spans.iter(vars).filter(|&(var, _)| vars[var].class == Class::Scalar).collect();
        if packing == Packing::Tight {
            // Those that last longest fill the same few registers, which frees the others more.
            scalars.sort_by_key(|(_, span)| Reverse((span.end - span.start + 1).ilog2()));
        }
        let mut banks: [Option<Occupancy>; BANKS] = Default::default();
        let spread = if let Packing::Spread(registers) = packing { registers } else { 0 };
        for (turn, (var, span)) in (0..).zip(scalars) {
            let size = vars[var].bytes / 4;
            let found = (0..).zip(&mut banks).find_map(|(number, bank)| {
                let bank = bank.get_or_insert_with(|| Occupancy::new(spans.points));
                let taken = bank.taken(span);
                let free = starts(!taken, size) & aligned_to(size);
                let registers = (0..spread)
                    .map(|index| run((turn + index) % spread * GRF_BYTES / 4, GRF_BYTES / 4));
                let emptiest = registers
                    .filter(|register| free & register != 0)
                    .min_by_key(|register| (taken & register).count_ones());
                let choice = free & emptiest.unwrap_or(free);
                let dword = (choice != 0).then(|| choice.trailing_zeros())?;
                bank.take(span, run(dword, size));
                Some(number * u128::BITS + dword)
            });
            let Some(dword) = found else {
                vars[var] = VarInfo { class: Class::Raw, bytes: GRF_BYTES };
                continue;
            };
            let (index, offset) = (dword * 4 / GRF_BYTES, dword * 4 % GRF_BYTES);
            placed.addresses[var.index()] = (REGISTERS - 1 - index) * GRF_BYTES + offset;
            let register = &mut placed.registers[index as usize];
            *register = Some(span.cover(*register));
        }
        placed
    }

    /// Places everything else, if it fits.
    pub fn and_vectors(self, program: &Program, spans: &Spans) -> Option<Allocation> {
        let vars = &program.vars;
        let mut addresses = self.addresses;
        let mut fixed = Occupancy::new(spans.points);
        for (index, span) in (0..).zip(self.registers) {
            span.inspect(|&span| fixed.take(span, run(REGISTERS - 1 - index, 1)));
        }
        for (var, span) in spans.iter(vars) {
            if let Class::Payload(grf) = vars[var].class {
                fixed.take(span, run(grf.0.into(), 1));
                addresses[var.index()] = u32::from(grf.0) * GRF_BYTES;
            }
        }

        let reserved = Reserved::of(program);
        let usable = !1 & !run(reserved.all.start, reserved.all.len() as u32);
        let mut groups = groups(program, spans);
        let start = |group: &VarList| group.iter().filter_map(|&var| spans.get(var)).min();
        let size = |group: &VarList| group.iter().map(|&var| vars[var].registers()).sum::<u32>();
        groups.sort_by_cached_key(|group| (Reverse(size(group)), start(group)));
        let bases = first_fit(program, spans, &groups, fixed.clone(), usable).or_else(|| {
            groups.sort_by_cached_key(start);
            first_fit(program, spans, &groups, fixed, usable)
        })?;
        for (address, base) in addresses.iter_mut().zip(bases) {
            *address = base.map_or(*address, |base| base * GRF_BYTES);
        }
        let spill_bytes = place_slots(program, spans, &mut addresses);
        Some(Allocation { addresses, spill_bytes, reserved })
    }
}

/// `count` places from `first` on.
fn run(first: u32, count: u32) -> u128 {
    ((1 << count) - 1) << first
}

/// The places at which `count` of the `free` ones follow each other.
fn starts(free: u128, count: u32) -> u128 {
    (0..count).fold(free, |starts, shift| starts & free >> shift)
}

/// The places at which something of `size` may start.
fn aligned_to(size: u32) -> u128 {
    if size.is_power_of_two() { u128::MAX / run(0, size) } else { u128::MAX }
}

/// The lists that messages need side by side, and each other whole register on its own.
fn groups(program: &Program, spans: &Spans) -> Vec<VarList> {
    let mut groups = Vec::new();
    let mut is_grouped = vec![false; program.vars.count()];
    for tuple in program.insts.iter().flat_map(Inst::tuples) {
        if !is_grouped[tuple[0].index()] {
            tuple.iter().for_each(|var| is_grouped[var.index()] = true);
            groups.push(tuple.clone());
        }
    }
    for (var, _) in spans.iter(&program.vars) {
        if matches!(program.vars[var].class, Class::Varying | Class::Raw)
            && !is_grouped[var.index()]
        {
            groups.push(smallvec![var]);
        }
    }
    groups
}

/// The first register of each member of `groups`, among the `usable` ones.
fn first_fit(
    program: &Program,
    spans: &Spans,
    groups: &[VarList],
    mut occupancy: Occupancy,
    usable: u128,
) -> Option<Vec<Option<u32>>> {
    let vars = &program.vars;
    let mut partners = FxHashMap::default();
    for (dst, src) in program.insts.iter().filter_map(|inst| inst.as_copy(vars)) {
        partners.extend([(dst, src), (src, dst)]);
    }
    let mut bases: Vec<Option<u32>> = vec![None; vars.count()];
    for group in groups {
        let size = |var| vars[var].registers();
        let members = || {
            group
                .iter()
                .scan(0, |next, &var| Some((std::mem::replace(next, *next + size(var)), var)))
        };
        let span = |var| spans.get(var).expect("the program mentions each member");
        let is_even = group.iter().all(|&var| size(var) == size(group[0]));
        let free = members().fold(u128::MAX, |free, (offset, var)| {
            // In a payload of mixed sizes, only the varying registers need their alignment.
            let is_aligned = vars[var].class == Class::Varying || is_even;
            let places = if is_aligned { aligned_to(size(var)) } else { u128::MAX };
            free & (starts(usable & !occupancy.taken(span(var)), size(var)) & places) >> offset
        });
        // Where a copy has the same place at both ends, it is left out.
        let base = members()
            .filter_map(|(offset, var)| bases[partners.get(&var)?.index()]?.checked_sub(offset))
            .find(|&base| free >> base & 1 == 1)
            .or((free != 0).then(|| free.trailing_zeros()))?;
        for (offset, var) in members() {
            occupancy.take(span(var), run(base + offset, size(var)));
            bases[var.index()] = Some(base + offset);
        }
    }
    Some(bases)
}

/// Places the slots, and gives the scratch space that they take.
fn place_slots(program: &Program, spans: &Spans, addresses: &mut [u32]) -> u32 {
    let vars = &program.vars;
    let mut slots: Vec<(Var, Span)> =
        spans.iter(vars).filter(|&(var, _)| vars[var].class == Class::Slot).collect();
    slots.sort_by_key(|&(_, span)| span);
    // For each size, the places by the point at which they come free.
    let mut places: FxHashMap<u32, BinaryHeap<Reverse<(u32, u32)>>> = FxHashMap::default();
    let mut total = 0;
    for (slot, span) in slots {
        let places = places.entry(vars[slot].bytes).or_default();
        let address = match places.peek() {
            Some(&Reverse((end, address))) if end < span.start => {
                places.pop();
                address
            }
            _ => {
                total += vars[slot].bytes;
                total - vars[slot].bytes
            }
        };
        places.push(Reverse((span.end, address)));
        addresses[slot.index()] = address;
    }
    total
}
