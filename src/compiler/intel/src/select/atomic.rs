//! Atomic updates.

use cruller_hw::message::{self, Message, Simd};
use cruller_ir::{AtomicOp, Value};
use smallvec::smallvec;

use super::address::Location;
use super::message::simd_of;
use super::{Selector, slot_type};
use crate::mir::{Reg, Send, Var};

impl Selector<'_> {
    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        location: Location,
        operand: Value,
        result: Value,
    ) {
        use message::AtomicOp as Hw;
        let op = match (op, self.func.values.as_signed(operand)) {
            (AtomicOp::Add, Some(1)) => Hw::Inc,
            (AtomicOp::Add, Some(-1)) | (AtomicOp::Sub, Some(1)) => Hw::Dec,
            (AtomicOp::Add, _) => Hw::Add,
            (AtomicOp::Sub, _) => Hw::Sub,
            (AtomicOp::And, _) => Hw::And,
            (AtomicOp::Or, _) => Hw::Or,
            (AtomicOp::Xor, _) => Hw::Xor,
            (AtomicOp::MinS, _) => Hw::IMin,
            (AtomicOp::MinU, _) => Hw::UMin,
            (AtomicOp::MaxS, _) => Hw::IMax,
            (AtomicOp::MaxU, _) => Hw::UMax,
            (AtomicOp::Exchange, _) => Hw::Mov,
        };
        self.update(op, location, &[operand][..op.operands()], result);
    }

    pub(super) fn compare_exchange(
        &mut self,
        location: Location,
        operands: [Value; 2],
        result: Value,
    ) {
        self.update(message::AtomicOp::CmpWr, location, &operands, result);
    }

    fn update(
        &mut self,
        op: message::AtomicOp,
        location: Location,
        operands: &[Value],
        result: Value,
    ) {
        let (ty, returns) = (slot_type(self.ty(result), false), self.uses.count(result) > 0);
        let (space, qword) = (location.space, ty.bytes() == 8);
        let all = self.lanes(false);
        let old = self.temp(all, ty);
        self.define(result, old);
        let send = |this: &mut Self, lanes, payload, response: Var| {
            let message = Message::Atomic { space, simd: simd_of(lanes), op, qword, returns };
            let results = returns.then_some(response).into_iter().collect();
            this.send(Send { has_effect: true, ..Send::new(message, lanes, payload, results) });
        };
        if !location.is_flat() || simd_of(all) == Simd::Simd8 {
            let (address, data) = (self.address(location, 0, all), self.parameters(all, operands));
            let payload = self.disjoint_payload(address, data);
            return send(self, all, payload, old.var);
        }
        // With 64-bit addresses, an atomic message serves eight lanes.
        let ptr = location.address.expect("only an offset into a surface can be left out");
        let mut responses = Vec::new();
        for lanes in self.eights() {
            let address = smallvec![self.parameters_of_eight(lanes, &[ptr])];
            let data = (!operands.is_empty()).then(|| self.parameters_of_eight(lanes, operands));
            let response = Reg { var: self.raw(old.stride / 4), ..old };
            send(self, lanes, [address, data.into_iter().collect()], response.var);
            responses.push((lanes, response));
        }
        for (lanes, response) in responses {
            self.mov_to(lanes, old.starting_at(lanes.first), response, lanes.first > 0);
        }
    }
}
