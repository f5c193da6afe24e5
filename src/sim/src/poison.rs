//! The contents of storage that hardware leaves undefined.

/// Words that differ from lane to lane. As floats they are huge and negative, as addresses
/// unmapped, and as flags neither all set nor all clear.
static PATTERN: [u32; 1280] = {
    let mut words = [0; _];
    let mut index = 0;
    while index < words.len() {
        words[index] = 0xDEAD_8001 ^ ((index as u32).wrapping_mul(0x9E37_79B9) >> 16 & 0x7FFE);
        index += 1;
    }
    words
};

/// The part of the pattern that belongs in a register.
#[inline(always)]
pub fn register(number: usize) -> [u32; 8] {
    PATTERN.as_chunks().0[number]
}

/// Fills `bytes` with the pattern.
pub fn fill(bytes: &mut [u8]) {
    let pattern: &[u8] = bytemuck::cast_slice(&PATTERN);
    for piece in bytes.chunks_mut(pattern.len()) {
        piece.copy_from_slice(&pattern[..piece.len()]);
    }
}
