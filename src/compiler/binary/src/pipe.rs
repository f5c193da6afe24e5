//! The memory of a pipe: a header, then a ring of packets. `libocl/src/pipe.cl` has the protocol.

/// The size of the header, which keeps packets of any type aligned.
pub const HEADER_BYTES: usize = 128;

/// The most packets, so that the difference of two positions fits a signed word.
const MAX_PACKETS: u32 = 1 << 30;

/// What a pipe holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pipe {
    /// The size of a packet.
    pub packet_bytes: u32,
    /// How many it has room for.
    pub max_packets: u32,
}

impl Pipe {
    /// The size of its memory, unless it has too many packets.
    pub fn bytes(self) -> Option<usize> {
        let ring = || self.max_packets.next_power_of_two() as usize * self.packet_bytes as usize;
        (self.max_packets <= MAX_PACKETS).then(|| HEADER_BYTES + ring())
    }

    /// The words that an empty one starts with, if it has a size. The rest of the header is zeros.
    pub fn header(self) -> [u32; 4] {
        let (index_mask, writable) = (self.max_packets.next_power_of_two() - 1, self.max_packets);
        [self.packet_bytes, self.max_packets, index_mask, writable]
    }
}
