//! What an instruction's message does, as far as that shows before it runs.

use cruller_hw::Generation;
use cruller_hw::eu::{Descriptor, Inst, Op, Send, Sfid};
use cruller_hw::message::{Direction, Message, MessageDescriptor, Space, Surface};

fn message(generation: Generation, inst: &Inst) -> Option<(Sfid, Message)> {
    let Op::Send(Send { sfid, descriptor: Descriptor::Imm(bits), .. }) = inst.op else {
        return None;
    };
    Some((sfid, MessageDescriptor::decode(generation, sfid, bits).ok()?.message))
}

/// Whether an instruction stores to shared local memory.
pub fn writes_slm(generation: Generation, inst: &Inst) -> bool {
    matches!(
        message(generation, inst),
        Some((
            _,
            Message::Untyped { direction: Direction::Write, space, .. }
                | Message::ByteScattered { direction: Direction::Write, space, .. }
                | Message::DwordScattered { direction: Direction::Write, space, .. }
                | Message::OwordBlock { direction: Direction::Write, space, .. }
        )) if space == Space::A32(Surface::Slm)
    )
}

/// Whether an instruction writes through the render cache, as only Gen7's image writes do.
pub fn writes_render_cache(generation: Generation, inst: &Inst) -> bool {
    matches!(
        message(generation, inst),
        Some((
            Sfid::RenderCache,
            Message::Typed { direction: Direction::Write, .. }
                | Message::MediaBlock { direction: Direction::Write, .. }
                | Message::TypedAtomic { .. }
        ))
    )
}
