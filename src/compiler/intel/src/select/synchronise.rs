//! Fences and barriers.

use cruller_binary::{Access, ArgKind};
use cruller_hw::Generation;
use cruller_hw::eu::{AluOp, Imm};
use cruller_hw::message::Message;
use cruller_hw::workaround::code::FENCE_RENDER_CACHE;
use cruller_ir::Fences;
use smallvec::smallvec;

use super::Selector;
use super::message::{ONE_REGISTER, dwords};
use crate::mir::{Alu, Inst, Lanes, Send, Var};

/// The dword of r0 that holds the group's barrier, and the bits of it that do.
const BARRIER_DWORD: u32 = 2;
const BARRIER_ID_MASK: u32 = 0x0F00_0000;
const GEN9_BARRIER_ID_MASK: u32 = 0x8F00_0000;

impl Selector<'_> {
    /// Local memory serves messages in order, so only global memory needs one.
    pub(super) fn fence(&mut self, fences: Fences) {
        if !fences.global {
            return;
        }
        let writes_images =
            self.func.signature.args.iter().any(
                |arg| matches!(arg.kind, ArgKind::Image(image) if image.access != Access::Read),
            );
        let mut replies = vec![self.ask_for_commit(Message::Fence { commit: true, flush: 0 })];
        if writes_images && FENCE_RENDER_CACHE.is_on(self.platform) {
            replies.push(self.ask_for_commit(Message::RenderFence { commit: true }));
        }
        for reply in replies {
            self.push(Alu::new(AluOp::Mov, ONE_REGISTER, None, &[dwords(reply, 0).into()]));
        }
    }

    /// Sends a fence, and gives the register of its reply.
    fn ask_for_commit(&mut self, fence: Message) -> Var {
        let reply = self.raw(1);
        let payload = [smallvec![self.payload.header], smallvec![]];
        let send = Send::new(fence, ONE_REGISTER, payload, smallvec![reply]);
        self.send(Send { header: true, has_effect: true, ..send });
        reply
    }

    pub(super) fn barrier(&mut self, fences: Fences) {
        self.fence(fences);
        let is_gen9 = self.platform.generation == Generation::Gen9;
        let mask = if is_gen9 { GEN9_BARRIER_ID_MASK } else { BARRIER_ID_MASK };
        let id = self.raw(1);
        let srcs = [self.payload.header_dword(BARRIER_DWORD).into(), Imm::UD(mask).into()];
        self.push(Alu::new(AluOp::And, ONE_REGISTER, Some(dwords(id, 0)), &srcs));
        let payload = [smallvec![id], smallvec![]];
        self.send(Send::new(Message::Barrier, Lanes::ONE, payload, smallvec![]));
        self.program.insts.push(Inst::Wait);
    }
}
