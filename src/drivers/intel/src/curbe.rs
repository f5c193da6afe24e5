//! The constants that a group's threads start with: the kernel's parameters, then the local ids of
//! the thread. From Gen8 the threads share one copy of the parameters. Haswell could too, but
//! Beignet never has it do so.

use cruller_binary::gen_code::{GenCode, PUSHED_BYTES};
use cruller_hw::eu::Grf;
use cruller_hw::{Device as Model, Generation};

/// What the address and length of a CURBE are multiples of.
const ALIGN: usize = 64;
/// The most that leaves room in a batch's state heap for a full binding table and the parameters.
const MAX_REGISTERS: usize = 1184;
const IDS_PER_REGISTER: usize = Grf::BYTES / 2;

/// How a kernel's CURBE is laid out.
#[derive(Clone, Copy)]
pub struct Curbe {
    param_registers: usize,
    shares_params: bool,
    /// The axes whose local ids the kernel reads.
    axes: [bool; 3],
    lanes: usize,
}

impl Curbe {
    pub fn new(generation: Generation, param_bytes: usize, code: &GenCode) -> Self {
        Self {
            param_registers: param_bytes.min(PUSHED_BYTES as usize).div_ceil(Grf::BYTES),
            shares_params: generation >= Generation::Gen8,
            axes: code.local_ids,
            lanes: code.simd as usize,
        }
    }

    pub fn cross_thread_registers(&self) -> usize {
        if self.shares_params { self.param_registers } else { 0 }
    }

    fn axes_read(&self) -> usize {
        self.axes.iter().filter(|&&read| read).count()
    }

    /// Intel's runtime never sends shared data without at least one register for each thread.
    pub fn per_thread_registers(&self) -> usize {
        let ids = self.axes_read() * self.lanes.div_ceil(IDS_PER_REGISTER);
        (self.param_registers - self.cross_thread_registers() + ids).max(1)
    }

    /// The most threads whose data `model` can hold.
    pub fn max_threads(&self, model: &Model) -> usize {
        let room = MAX_REGISTERS.min(model.max_curbe_registers().into());
        room.saturating_sub(self.cross_thread_registers()) / self.per_thread_registers()
    }

    /// The offset of each copy of the parameters.
    pub fn copies(&self, threads: usize) -> impl Iterator<Item = usize> + use<> {
        let step = self.per_thread_registers() * Grf::BYTES;
        (0..if self.shares_params { 1 } else { threads }).map(move |thread| thread * step)
    }

    /// The data for groups of size `local`, in the order of `MEDIA_CURBE_LOAD`.
    pub fn fill(&self, params: &[u8], local: [usize; 3]) -> Vec<u8> {
        let params = &params[..params.len().min(PUSHED_BYTES as usize)];
        let (items, lanes) = (local.iter().product::<usize>(), self.lanes);
        let (threads, per_thread) = (items.div_ceil(lanes), self.per_thread_registers());
        let registers = self.cross_thread_registers() + threads * per_thread;
        let mut data = vec![0; (registers * Grf::BYTES).next_multiple_of(ALIGN)];
        for start in self.copies(threads) {
            data[start..][..params.len()].copy_from_slice(params);
        }
        let axes_read = self.axes_read();
        for (nth, axis) in (0..3).filter(|&axis| self.axes[axis]).enumerate() {
            // An id holds for this many work-items. Counting them is far quicker than dividing.
            let run: usize = local[..axis].iter().product();
            let (mut id, mut held, mut left) = (0, 0, items);
            for thread in 0..threads {
                for first_lane in (0..lanes).step_by(IDS_PER_REGISTER) {
                    let half = first_lane / IDS_PER_REGISTER;
                    let register = self.param_registers + thread * per_thread + half * axes_read;
                    let count = left.min(lanes).min(IDS_PER_REGISTER);
                    let places = data[(register + nth) * Grf::BYTES..].as_chunks_mut().0;
                    for place in &mut places[..count] {
                        *place = (id as u16).to_le_bytes();
                        held += 1;
                        if held == run {
                            (id, held) = (if id + 1 == local[axis] { 0 } else { id + 1 }, 0);
                        }
                    }
                    left -= count;
                }
            }
        }
        data
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const X_AND_Z: Curbe =
        Curbe { param_registers: 2, shares_params: true, axes: [true, false, true], lanes: 8 };
    const PARAMS: [u16; 8] = [0x0707; 8];
    const IDS: [[u16; 8]; 4] = [
        [0, 1, 2, 0, 1, 2, 0, 1],
        [0, 0, 0, 0, 0, 0, 1, 1],
        [2, 0, 1, 2, 0, 0, 0, 0],
        [1, 1, 1, 1, 0, 0, 0, 0],
    ];

    /// The first eight words of each register, for two registers of parameters and 12 work-items.
    fn registers(curbe: Curbe) -> Vec<[u16; 8]> {
        let words = |register: &[u8]| {
            std::array::from_fn(|index| u16::from_le_bytes(register.as_chunks().0[index]))
        };
        curbe.fill(&[7; 48], [3, 2, 2]).chunks(Grf::BYTES).map(words).collect()
    }

    #[test]
    fn each_thread_gets_the_axes_that_are_read() {
        assert_eq!((X_AND_Z.cross_thread_registers(), X_AND_Z.per_thread_registers()), (2, 2));
        assert_eq!(registers(X_AND_Z), [PARAMS, PARAMS, IDS[0], IDS[1], IDS[2], IDS[3]]);
    }

    #[test]
    fn without_shared_data_each_thread_gets_the_parameters() {
        let curbe = Curbe { shares_params: false, ..X_AND_Z };
        assert_eq!((curbe.cross_thread_registers(), curbe.per_thread_registers()), (0, 4));
        let expected = [PARAMS, PARAMS, IDS[0], IDS[1], PARAMS, PARAMS, IDS[2], IDS[3]];
        assert_eq!(registers(curbe), expected);
        assert_eq!(curbe.max_threads(&Model::from_name("byt").unwrap()), 992 / 4);
    }

    #[test]
    fn a_kernel_that_reads_nothing_still_gets_a_register() {
        let curbe = Curbe { param_registers: 0, axes: [false; 3], ..X_AND_Z };
        assert_eq!((curbe.per_thread_registers(), curbe.fill(&[], [1; 3]).len()), (1, ALIGN));
    }
}
