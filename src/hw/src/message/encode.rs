//! From a message to its descriptor's bits.

use super::*;

impl MessageDescriptor {
    /// Who gets the message, and its descriptor.
    pub fn encode(&self, generation: Generation) -> Result<(Sfid, u32), NoSuchMessage> {
        let lengths = MESSAGE_LENGTH.place(self.message_length)
            | RESPONSE_LENGTH.place(self.response_length)
            | HEADER.place(self.header);
        function(generation, self.message)
            .map(|(sfid, function)| (sfid, (lengths | function) as u32))
            // The decoder alone knows which combinations exist, and which values fit.
            .filter(|&(sfid, bits)| Self::decode(generation, sfid, bits) == Ok(*self))
            .ok_or(NoSuchMessage(generation, *self))
    }
}

impl Direction {
    fn pick(self, read: u32, write: u32) -> u32 {
        if self == Self::Read { read } else { write }
    }
}

fn function(generation: Generation, message: Message) -> Option<(Sfid, u128)> {
    let port_1 = |surface, ty, control| {
        if generation > Generation::Gen7 {
            return data_port(Sfid::DataPort1, surface, ty, control);
        }
        let &(_, sfid, ty) = GEN7_PORTS.iter().find(|entry| entry.0 == ty)?;
        data_port(sfid, surface, ty, control)
    };
    match message {
        Message::Untyped { direction, space, simd, channels } => {
            let ty = match space {
                Space::A64(_) => direction.pick(dc1::A64_UNTYPED_READ, dc1::A64_UNTYPED_WRITE),
                _ => direction.pick(dc1::UNTYPED_READ, dc1::UNTYPED_WRITE),
            };
            let mode = if simd == Simd::Simd16 { 1 } else { 2 };
            port_1(space.surface(), ty, mode << 4 | left_out(channels))
        }
        Message::ByteScattered { direction, space: Space::A64(surface), simd, bytes } => {
            a64_scattered(direction, surface, simd, 0, bytes)
        }
        Message::DwordScattered { direction, space: Space::A64(surface), simd, count } => {
            a64_scattered(direction, surface, simd, 1, count)
        }
        Message::QwordScattered { direction, space, simd, count } => {
            a64_scattered(direction, space.surface(), simd, 2, count)
        }
        Message::ByteScattered { direction, space, simd, bytes } => {
            let control = bytes.checked_ilog2()? << 2 | u32::from(simd == Simd::Simd16);
            port_0(space, direction.pick(dc0::BYTE_READ, dc0::BYTE_WRITE), control)
        }
        Message::DwordScattered { direction, space, simd, .. } => {
            let control = if simd == Simd::Simd16 { 3 } else { 2 };
            port_0(space, direction.pick(dc0::DWORD_READ, dc0::DWORD_WRITE), control)
        }
        Message::OwordBlock { direction, space: Space::A64(surface), size, unaligned } => {
            let ty = direction.pick(dc1::A64_BLOCK_READ, dc1::A64_BLOCK_WRITE);
            port_1(surface, ty, u32::from(unaligned) << 3 | size.code())
        }
        Message::OwordBlock { direction, space, size, unaligned } => {
            let read = if unaligned { dc0::UNALIGNED_BLOCK_READ } else { dc0::BLOCK_READ };
            port_0(space, direction.pick(read, dc0::BLOCK_WRITE), size.code())
        }
        Message::Atomic { space: Space::A64(surface), op, qword, returns, .. } => {
            port_1(surface, dc1::A64_ATOMIC, atomic(op.code(), qword, returns))
        }
        Message::Atomic { space, simd, op, returns, .. } => {
            port_1(space.surface(), dc1::ATOMIC, atomic(op.code(), simd == Simd::Simd8, returns))
        }
        Message::FloatAtomic { space: Space::A64(surface), op, returns, .. } => {
            port_1(surface, dc1::A64_FLOAT_ATOMIC, atomic(op.code(), false, returns))
        }
        Message::FloatAtomic { space, simd, op, returns } => {
            let control = atomic(op.code(), simd == Simd::Simd8, returns);
            port_1(space.surface(), dc1::FLOAT_ATOMIC, control)
        }
        Message::Typed { direction, surface, slots, channels } => {
            let group = slot_groups(generation)[usize::from(slots == SlotGroup::High)];
            let ty = direction.pick(dc1::TYPED_READ, dc1::TYPED_WRITE);
            port_1(surface, ty, group << 4 | left_out(channels))
        }
        Message::TypedAtomic { surface, slots, op, returns } => {
            port_1(surface, dc1::TYPED_ATOMIC, atomic(op.code(), slots == SlotGroup::High, returns))
        }
        Message::MediaBlock { direction, surface } => {
            port_1(surface, direction.pick(dc1::MEDIA_READ, dc1::MEDIA_WRITE), 0)
        }
        Message::Scratch { direction, offset, registers, dword_mode } => {
            let size = scratch_sizes(generation).iter().position(|&it| it == Some(registers))?;
            let function = SCRATCH.place(true)
                | SCRATCH_WRITE.place(direction == Direction::Write)
                | SCRATCH_DWORD_MODE.place(dword_mode)
                | SCRATCH_SIZE.place(size as u32)
                | SCRATCH_OFFSET.place(offset);
            Some((Sfid::DataPort0, function))
        }
        Message::Fence { commit, flush } => {
            let control = u32::from(commit) << 5 | u32::from(flush);
            Some((Sfid::DataPort0, TYPE.place(dc0::FENCE) | CONTROL.place(control)))
        }
        Message::RenderFence { commit } => {
            data_port(Sfid::RenderCache, Surface::Bound(0), dc0::FENCE, u32::from(commit) << 5)
        }
        Message::Ld4x2 { surface } => {
            let function = SURFACE.place(surface.code()?) | SAMPLER_OP.place(SamplerOp::Ld.code());
            Some((Sfid::Sampler, function))
        }
        Message::SamplerCacheFlush => {
            let (op, mode) = SAMPLER_FLUSH;
            Some((Sfid::Sampler, SAMPLER_OP.place(op) | SAMPLER_SIMD.place(mode)))
        }
        Message::Sample { op, surface, sampler, simd, half_return } => {
            let function = SURFACE.place(surface.code()?)
                | SAMPLER_INDEX.place(sampler)
                | SAMPLER_OP.place(op.code())
                | SAMPLER_SIMD.place(simd as u8 / 8)
                | SAMPLER_HALF_RETURN.place(half_return);
            Some((Sfid::Sampler, function))
        }
        Message::MotionSearch { source, path } => {
            let mode = MOTION_MODE.place(MOTION_INTER_SEARCH);
            Some((Sfid::MotionEstimation, mode | MOTION_PATH.place(path) | SURFACE.place(source)))
        }
        Message::Barrier => {
            // Beignet and Mesa ask for a notification. NEO, from Gen8 on, gets one without.
            let notify = GATEWAY_NOTIFY.place(generation < Generation::Gen8);
            Some((Sfid::Gateway, GATEWAY_FUNCTION.place(GATEWAY_BARRIER) | notify))
        }
        Message::EndOfThread => Some((Sfid::ThreadSpawner, SPAWNER_END_OF_THREAD.into())),
    }
}

fn left_out(channels: ChannelMask) -> u32 {
    u32::from(!channels.0 & 0xF)
}

/// `variant` is the bit that each kind of atomic gives its own meaning.
fn atomic(op: u32, variant: bool, returns: bool) -> u32 {
    u32::from(returns) << 5 | u32::from(variant) << 4 | op
}

fn a64_scattered(
    direction: Direction,
    surface: Surface,
    simd: Simd,
    element: u32,
    count: u8,
) -> Option<(Sfid, u128)> {
    let control = u32::from(simd == Simd::Simd16) << 4 | count.checked_ilog2()? << 2 | element;
    let ty = direction.pick(dc1::A64_SCATTERED_READ, dc1::A64_SCATTERED_WRITE);
    data_port(Sfid::DataPort1, surface, ty, control)
}

fn port_0(space: Space, ty: u32, control: u32) -> Option<(Sfid, u128)> {
    let is_constant = matches!(space, Space::Constant(_));
    let sfid = if is_constant { Sfid::ConstantCache } else { Sfid::DataPort0 };
    data_port(sfid, space.surface(), ty, control)
}

fn data_port(sfid: Sfid, surface: Surface, ty: u32, control: u32) -> Option<(Sfid, u128)> {
    Some((sfid, TYPE.place(ty) | CONTROL.place(control) | SURFACE.place(surface.code()?)))
}
