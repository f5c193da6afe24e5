//! Fences and barriers.

use cruller_binary::Access;
use cruller_binary::gen_code::has_read_write_images;
use cruller_hw::Generation;
use cruller_hw::eu::{AluOp, Imm};
use cruller_hw::message::Message;
use cruller_hw::workaround::code::FENCE_RENDER_CACHE;
use cruller_ir::{BlockAccess, Fences, Op};
use smallvec::smallvec;

use super::Selector;
use super::message::{ONE_REGISTER, dwords};
use super::operand::Invariant;
use crate::fit::group_size;
use crate::mir::{Alu, Inst, Lanes, Send};

/// The dword of r0 that holds the group's barrier, and the bits of it that do.
const BARRIER_DWORD: u32 = 2;
const BARRIER_ID_MASK: u32 = 0x0F00_0000;
const GEN9_BARRIER_ID_MASK: u32 = 0x8F00_0000;

impl Selector<'_> {
    pub(super) fn fence(&mut self, fences: Fences) {
        self.publish_writes(fences);
        self.forget_texels(fences);
    }

    /// Local memory serves messages in order, so only global memory needs one.
    fn publish_writes(&mut self, fences: Fences) {
        let data = Message::Fence { commit: true, flush: 0 };
        let writes_images =
            || self.has_image(|access| access != Access::Read) || self.writes_image_blocks();
        match fences.global {
            true if FENCE_RENDER_CACHE.is_on(self.platform) && writes_images() => {
                self.send_and_wait(&[data, Message::RenderFence { commit: true }]);
            }
            true => self.send_and_wait(&[data]),
            false => {}
        }
    }

    /// A kernel may do that to an image that it declares `read_only`.
    fn writes_image_blocks(&self) -> bool {
        let mut writes = false;
        let is_such = |op: &Op| matches!(op, Op::BlockStore(BlockAccess::Image(..), _));
        self.func.body.for_each_inst(&mut |inst| writes |= is_such(&inst.op));
        writes
    }

    /// Empties the sampler's cache, if it may hold what the kernel has since overwritten.
    fn forget_texels(&mut self, fences: Fences) {
        if fences.global && self.reads_written_images() && has_read_write_images(self.platform) {
            self.send_and_wait(&[Message::SamplerCacheFlush]);
        }
    }

    /// Sends `messages`, whose payload is r0, and waits for their replies.
    fn send_and_wait(&mut self, messages: &[Message]) {
        let replies: Vec<_> = messages.iter().map(|_| self.raw(1)).collect();
        for (&message, &reply) in messages.iter().zip(&replies) {
            let payload = [smallvec![self.payload.header], smallvec![]];
            let send = Send::new(message, ONE_REGISTER, payload, smallvec![reply]);
            self.send(Send { header: true, has_effect: true, ..send });
        }
        for reply in replies {
            self.push(Alu::new(AluOp::Mov, ONE_REGISTER, None, &[dwords(reply, 0).into()]));
        }
    }

    pub(super) fn barrier(&mut self, fences: Fences) {
        // The lanes of one thread run in step.
        let lanes = u32::from(self.program.simd) << u8::from(self.style.for_widening);
        if group_size(self.func).is_some_and(|items| items <= lanes) {
            return self.fence(fences);
        }
        self.publish_writes(fences);
        let is_gen9 = self.platform.generation == Generation::Gen9;
        let mask = if is_gen9 { GEN9_BARRIER_ID_MASK } else { BARRIER_ID_MASK };
        let id = self.pooled(Invariant::BarrierId, |this| {
            let id = dwords(this.raw(1), 0);
            let srcs = [this.payload.header_dword(BARRIER_DWORD).into(), Imm::UD(mask).into()];
            this.push(Alu::new(AluOp::And, ONE_REGISTER, Some(id), &srcs));
            id
        });
        let payload = [smallvec![id.var], smallvec![]];
        self.send(Send::new(Message::Barrier, self.senders(Lanes::ONE), payload, smallvec![]));
        self.program.insts.push(Inst::Wait);
        self.forget_texels(fences);
    }
}
