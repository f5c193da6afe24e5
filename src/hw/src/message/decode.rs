//! From a descriptor's bits to its meaning. Bits that are only cache hints are ignored.

use super::*;

impl MessageDescriptor {
    /// The meaning of `descriptor` when it is sent to `sfid`.
    pub fn decode(
        generation: Generation,
        sfid: Sfid,
        descriptor: u32,
    ) -> Result<Self, UnknownMessage> {
        let (ty, is_gen7) = (TYPE.get(descriptor), generation == Generation::Gen7);
        // Haswell's render cache still takes media blocks: Beignet sends them there.
        let is_media = |ty| matches!(ty, dc1::MEDIA_READ | dc1::MEDIA_WRITE);
        let is_kept = |ty| is_gen7 || generation == Generation::Gen75 && is_media(ty);
        let moved =
            GEN7_PORTS.iter().find(|entry| is_kept(entry.0) && (entry.1, entry.2) == (sfid, ty));
        let message = match sfid {
            _ if moved.is_some() => {
                moved.and_then(|entry| data_port_1(generation, entry.0, descriptor))
            }
            Sfid::DataPort0 if SCRATCH.is_set(descriptor) => scratch(generation, descriptor),
            Sfid::DataPort0 => data_port_0(descriptor, Space::A32),
            Sfid::ConstantCache if ty <= dc0::DWORD_READ => {
                data_port_0(descriptor, Space::Constant)
            }
            Sfid::DataPort1 if !is_gen7 => data_port_1(generation, ty, descriptor),
            Sfid::RenderCache if is_gen7 && ty == dc0::FENCE => {
                Some(Message::RenderFence { commit: CONTROL.get(descriptor) >> 5 != 0 })
            }
            Sfid::Sampler => sample(descriptor),
            Sfid::MotionEstimation
                if is_gen7 && MOTION_MODE.get(descriptor) == MOTION_INTER_SEARCH =>
            {
                let [source, path] = [SURFACE, MOTION_PATH].map(|it| it.get_byte(descriptor));
                Some(Message::MotionSearch { source, path })
            }
            Sfid::Gateway if GATEWAY_FUNCTION.get(descriptor) == GATEWAY_BARRIER => {
                Some(Message::Barrier)
            }
            Sfid::ThreadSpawner if !SPAWNER_SPAWNS.is_set(descriptor) => Some(Message::EndOfThread),
            _ => None,
        };
        Ok(Self {
            message_length: MESSAGE_LENGTH.get_byte(descriptor),
            response_length: RESPONSE_LENGTH.get_byte(descriptor),
            header: HEADER.is_set(descriptor),
            message: message
                .filter(|message| message.first_generation() <= generation)
                .ok_or(UnknownMessage(sfid, descriptor))?,
        })
    }
}

impl Message {
    /// The first generation that has the message.
    fn first_generation(self) -> Generation {
        let (space, simd) = match self {
            Self::FloatAtomic { .. }
            | Self::Sample { op: SamplerOp::SampleLz | SamplerOp::LdLz, .. } => {
                return Generation::Gen9;
            }
            Self::SamplerCacheFlush
            | Self::Fence { flush: 1.., .. }
            | Self::Sample { half_return: true, .. } => return Generation::Gen8,
            Self::Untyped { space, simd, .. }
            | Self::ByteScattered { space, simd, .. }
            | Self::DwordScattered { space, simd, .. }
            | Self::QwordScattered { space, simd, .. }
            | Self::Atomic { space, simd, .. } => (space, simd),
            Self::OwordBlock { space, .. } => (space, Simd::Simd8),
            _ => return Generation::Gen7,
        };
        match (space, simd) {
            (Space::A64(_), Simd::Simd16) => Generation::Gen9,
            (Space::A64(_), _) => Generation::Gen8,
            _ if space.surface() == Surface::StatelessNonCoherent => Generation::Gen8,
            _ => Generation::Gen7,
        }
    }
}

fn direction(is_write: bool) -> Direction {
    if is_write { Direction::Write } else { Direction::Read }
}

fn simd(is_simd16: bool) -> Simd {
    if is_simd16 { Simd::Simd16 } else { Simd::Simd8 }
}

fn scratch(generation: Generation, descriptor: u32) -> Option<Message> {
    Some(Message::Scratch {
        direction: direction(SCRATCH_WRITE.is_set(descriptor)),
        offset: SCRATCH_OFFSET.get(descriptor) as u16,
        registers: scratch_sizes(generation)[SCRATCH_SIZE.get(descriptor) as usize]?,
        dword_mode: SCRATCH_DWORD_MODE.is_set(descriptor),
    })
}

fn data_port_0(descriptor: u32, space: fn(Surface) -> Space) -> Option<Message> {
    let (ty, control) = (TYPE.get(descriptor), CONTROL.get(descriptor));
    let space = space(Surface::from_code(SURFACE.get_byte(descriptor))?);
    let (direction, simd) = (direction(ty >= dc0::BLOCK_WRITE), simd(control & 1 != 0));
    Some(match ty {
        dc0::BLOCK_READ | dc0::UNALIGNED_BLOCK_READ | dc0::BLOCK_WRITE => {
            let size = OwordBlockSize::from_code(control & 7)?;
            let unaligned = ty == dc0::UNALIGNED_BLOCK_READ;
            Message::OwordBlock { direction, space, size, unaligned }
        }
        dc0::DWORD_READ | dc0::DWORD_WRITE => {
            Message::DwordScattered { direction, space, simd, count: 1 }
        }
        dc0::BYTE_READ | dc0::BYTE_WRITE => {
            let bytes = Some(1 << (control >> 2 & 3)).filter(|&bytes| bytes <= 4)?;
            Message::ByteScattered { direction, space, simd, bytes }
        }
        dc0::FENCE => Message::Fence { commit: control >> 5 != 0, flush: control as u8 & 0x1F },
        _ => return None,
    })
}

/// `ty` is the number that data port 1 has for the message.
fn data_port_1(generation: Generation, ty: u32, descriptor: u32) -> Option<Message> {
    use dc1::*;
    let control = CONTROL.get(descriptor);
    let surface = Surface::from_code(SURFACE.get_byte(descriptor))?;
    let is_a64 = ty >= A64_SCATTERED_READ && ty != FLOAT_ATOMIC;
    if is_a64 && matches!(surface, Surface::Bound(_) | Surface::Slm) {
        return None;
    }
    let space = if is_a64 { Space::A64(surface) } else { Space::A32(surface) };
    let direction = direction(matches!(
        ty,
        UNTYPED_WRITE
            | MEDIA_WRITE
            | TYPED_WRITE
            | A64_BLOCK_WRITE
            | A64_UNTYPED_WRITE
            | A64_SCATTERED_WRITE
    ));
    let (low, bit4, returns) = (control & 0xF, control & 0x10 != 0, control & 0x20 != 0);
    // The descriptor names the components that are left out.
    let channels = (low != 0xF).then_some(ChannelMask(!low as u8 & 0xF));
    Some(match ty {
        UNTYPED_READ | UNTYPED_WRITE | A64_UNTYPED_READ | A64_UNTYPED_WRITE => {
            let simd = [None, Some(Simd::Simd16), Some(Simd::Simd8), None][control as usize >> 4]?;
            Message::Untyped { direction, space, simd, channels: channels? }
        }
        TYPED_READ | TYPED_WRITE => {
            let group = slot_groups(generation).iter().position(|&code| code == control >> 4)?;
            let slots = [SlotGroup::Low, SlotGroup::High][group];
            Message::Typed { direction, surface, slots, channels: channels? }
        }
        ATOMIC | A64_ATOMIC => {
            let (simd, qword) = (simd(!is_a64 && !bit4), is_a64 && bit4);
            Message::Atomic { space, simd, op: AtomicOp::from_code(low)?, qword, returns }
        }
        FLOAT_ATOMIC | A64_FLOAT_ATOMIC => {
            let op = FloatAtomicOp::from_code(low)?;
            Message::FloatAtomic { space, simd: simd(!is_a64 && !bit4), op, returns }
        }
        TYPED_ATOMIC => {
            let slots = if bit4 { SlotGroup::High } else { SlotGroup::Low };
            Message::TypedAtomic { surface, slots, op: AtomicOp::from_code(low)?, returns }
        }
        MEDIA_READ | MEDIA_WRITE if control == 0 => Message::MediaBlock { direction, surface },
        A64_SCATTERED_READ | A64_SCATTERED_WRITE => {
            let (simd, count) = (simd(bit4), 1 << (low >> 2));
            match low & 3 {
                0 => Message::ByteScattered { direction, space, simd, bytes: count },
                1 => Message::DwordScattered { direction, space, simd, count },
                2 if count <= 4 => Message::QwordScattered { direction, space, simd, count },
                _ => return None,
            }
        }
        A64_BLOCK_READ | A64_BLOCK_WRITE if !bit4 => {
            let (size, unaligned) = (OwordBlockSize::from_code(low & 7)?, low & 8 != 0);
            if unaligned && direction == Direction::Write {
                return None;
            }
            Message::OwordBlock { direction, space, size, unaligned }
        }
        _ => return None,
    })
}

fn sample(descriptor: u32) -> Option<Message> {
    let (op, mode) = (SAMPLER_OP.get(descriptor), SAMPLER_SIMD.get(descriptor));
    if (op, mode) == SAMPLER_FLUSH {
        return Some(Message::SamplerCacheFlush);
    }
    let (op, surface) =
        (SamplerOp::from_code(op)?, Surface::from_code(SURFACE.get_byte(descriptor))?);
    if (op, mode) == (SamplerOp::Ld, 0) {
        return Some(Message::Ld4x2 { surface });
    }
    let simd = [None, Some(Simd::Simd8), Some(Simd::Simd16), None][mode as usize];
    Some(Message::Sample {
        op,
        surface,
        sampler: SAMPLER_INDEX.get_byte(descriptor),
        simd: simd.filter(|_| !SAMPLER_HALF_INPUT.is_set(descriptor))?,
        half_return: SAMPLER_HALF_RETURN.is_set(descriptor),
    })
}
