//! The constants that a group's threads start with: the kernel's parameters, which they share, then
//! the local ids of each.

use cruller_hw::eu::Grf;

/// The data of one launch, in the order of `MEDIA_CURBE_LOAD`.
pub struct Curbe {
    pub data: Vec<u8>,
    pub cross_thread_registers: usize,
    pub per_thread_registers: usize,
}

impl Curbe {
    /// The URB space that is set aside: enough for a register file of parameters, and three
    /// registers for each thread of the largest group.
    pub const ALLOCATION_REGISTERS: u16 = 256;
    /// What its address and length are multiples of.
    pub const ALIGN: usize = 64;

    /// Data with the local ids of the `axes` that the kernel reads, and zeros for its parameters.
    pub fn new(param_bytes: usize, axes: [bool; 3], local: [usize; 3], lanes: usize) -> Self {
        let cross_thread_registers = param_bytes.div_ceil(Grf::BYTES);
        // Intel's runtime never sends shared data without at least one register for each thread.
        let per_thread_registers = axes.iter().filter(|&&read| read).count().max(1);
        let items = local.iter().product::<usize>();
        let registers = cross_thread_registers + items.div_ceil(lanes) * per_thread_registers;
        let mut data = vec![0; (registers * Grf::BYTES).next_multiple_of(Self::ALIGN)];
        for item in 0..items {
            let ids = [item % local[0], item / local[0] % local[1], item / (local[0] * local[1])];
            let first = cross_thread_registers + item / lanes * per_thread_registers;
            let wanted = ids.into_iter().zip(axes).filter_map(|(id, read)| read.then_some(id));
            for (register, id) in (first..).zip(wanted) {
                let place = &mut data[register * Grf::BYTES + item % lanes * 2..];
                place[..2].copy_from_slice(&(id as u16).to_le_bytes());
            }
        }
        Self { data, cross_thread_registers, per_thread_registers }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn register(curbe: &Curbe, index: usize) -> Vec<u16> {
        let bytes = &curbe.data[index * Grf::BYTES..][..16];
        bytes.as_chunks().0.iter().map(|&word| u16::from_le_bytes(word)).collect()
    }

    #[test]
    fn each_thread_gets_the_axes_that_are_read() {
        let curbe = Curbe::new(40, [true, false, true], [3, 2, 2], 8);
        assert_eq!((curbe.cross_thread_registers, curbe.per_thread_registers), (2, 2));
        assert_eq!(register(&curbe, 2), [0, 1, 2, 0, 1, 2, 0, 1]);
        assert_eq!(register(&curbe, 3), [0, 0, 0, 0, 0, 0, 1, 1]);
        assert_eq!(register(&curbe, 4), [2, 0, 1, 2, 0, 0, 0, 0]);
        assert_eq!(register(&curbe, 5), [1, 1, 1, 1, 0, 0, 0, 0]);
        assert_eq!(curbe.data.len(), 6 * Grf::BYTES);
    }

    #[test]
    fn a_kernel_that_reads_nothing_still_gets_a_register() {
        let curbe = Curbe::new(0, [false; 3], [1, 1, 1], 16);
        assert_eq!((curbe.per_thread_registers, curbe.data.len()), (1, Curbe::ALIGN));
    }
}
