//! Atomic updates.

use cruller_hw::eu::Type::UD;
use cruller_hw::message::{self, Message, Simd};
use cruller_ir::{AtomicOp, Value};
use smallvec::smallvec;

use super::Selector;
use super::message::{dwords, simd_of};
use crate::mir::{Send, Var};

impl Selector<'_> {
    pub(super) fn atomic(&mut self, op: AtomicOp, ptr: Value, operand: Value, result: Value) {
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
        self.update(op, ptr, &[operand][..op.operands()], result);
    }

    pub(super) fn compare_exchange(&mut self, ptr: Value, operands: [Value; 2], result: Value) {
        self.update(message::AtomicOp::CmpWr, ptr, &operands, result);
    }

    fn update(&mut self, op: message::AtomicOp, ptr: Value, operands: &[Value], result: Value) {
        let (location, returns) = (self.locate(ptr), self.uses.count(result) > 0);
        let space = location.space;
        let all = self.lanes(false);
        let old = self.temp(all, UD);
        self.define(result, old);
        let send = |this: &mut Self, lanes, payload, response: Var| {
            let message =
                Message::Atomic { space, simd: simd_of(lanes), op, qword: false, returns };
            let results = returns.then_some(response).into_iter().collect();
            this.send(Send { has_effect: true, ..Send::new(message, lanes, payload, results) });
        };
        if !location.is_flat() || simd_of(all) == Simd::Simd8 {
            let (address, data) = (self.address(location, 0, all), self.parameters(all, operands));
            let payload = self.disjoint_payload(address, data);
            return send(self, all, payload, old.var);
        }
        // With 64-bit addresses, an atomic message serves eight lanes.
        let mut responses = Vec::new();
        for lanes in self.eights() {
            let address = smallvec![self.parameters_of_eight(lanes, &[ptr])];
            let data = (!operands.is_empty()).then(|| self.parameters_of_eight(lanes, operands));
            let response = self.raw(1);
            send(self, lanes, [address, data.into_iter().collect()], response);
            responses.push((lanes, response));
        }
        for (lanes, response) in responses {
            self.mov_to(lanes, old.starting_at(lanes.first), dwords(response, 0), lanes.first > 0);
        }
    }
}
