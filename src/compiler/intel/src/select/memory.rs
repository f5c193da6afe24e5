//! Loads and stores.
//!
//! An access is cut into [`Piece`]s, one for each message. Components narrower than a dword travel
//! packed, and are read where they arrive.

use cruller_binary::gen_code::Surface;
use cruller_hw::eu::Imm;
use cruller_hw::eu::Type::{UD, UQ};
use cruller_hw::message::{self, ChannelMask, Direction, Message, OwordBlockSize};
use cruller_ir::{MemoryAccess, Space, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::address::{Location, alignment_at};
use super::message::{ONE_REGISTER, simd_of};
use super::{Selector, int_type};
use crate::mir::{GRF_BYTES, Lanes, Reg, Send, Var, VarList};

const BLOCK_SIZES: [OwordBlockSize; 4] =
    [OwordBlockSize::Eight, OwordBlockSize::Four, OwordBlockSize::Two, OwordBlockSize::OneLow];

/// What one message moves for each lane.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// 1, 2 or 4 bytes at any address, as a dword.
    Bytes,
    /// Up to four dwords.
    Dwords,
    /// One or two qwords at a 64-bit address.
    Qwords,
    /// Global memory read once for the whole thread, packed as it is there.
    Block(OwordBlockSize),
}

/// A part of an access.
#[derive(Clone, Copy)]
struct Piece {
    shape: Shape,
    offset: u32,
    bytes: u32,
}

impl Piece {
    fn message(
        self,
        direction: Direction,
        Location { space, .. }: Location,
        lanes: Lanes,
    ) -> Message {
        let (simd, bytes) = (simd_of(lanes), self.bytes as u8);
        match self.shape {
            Shape::Bytes => Message::ByteScattered { direction, space, simd, bytes },
            Shape::Dwords => {
                let channels = ChannelMask::first(usize::from(bytes / 4));
                Message::Untyped { direction, space, simd, channels }
            }
            Shape::Qwords => Message::QwordScattered { direction, space, simd, count: bytes / 8 },
            Shape::Block(size) => Message::OwordBlock { direction, space, size, unaligned: true },
        }
    }

    /// The bytes of memory that each register of the response holds for a lane.
    fn bytes_per_part(self) -> u32 {
        match self.shape {
            Shape::Bytes | Shape::Dwords => 4,
            Shape::Qwords => 8,
            Shape::Block(_) => self.bytes,
        }
    }

    /// The components that it covers.
    fn of(self, components: &[Value], ty: Type) -> &[Value] {
        &components[(self.offset / ty.bytes()) as usize..][..(self.bytes / ty.bytes()) as usize]
    }
}

/// A load or a store, and how it is made.
#[derive(Clone, Copy)]
struct Transfer {
    access: MemoryAccess,
    location: Location,
    lanes: Lanes,
}

impl Selector<'_> {
    fn pieces(
        &self,
        Transfer { access, location, lanes }: Transfer,
        components: &[Value],
    ) -> Vec<Piece> {
        let size = self.ty(components[0]).bytes();
        let has_blocks = lanes == Lanes::ONE && self.space(access.ptr) != Space::Local;
        let (total, mut offset) = (size * components.len() as u32, 0);
        let mut pieces = Vec::new();
        while offset < total {
            let align = alignment_at(access, offset);
            let left = match self.private_layout(access.ptr) {
                Some(layout) => (total - offset).min(align).min(layout.cell),
                None => total - offset,
            };
            let block = BLOCK_SIZES.into_iter().find(|it| has_blocks && it.bytes() as u32 <= left);
            let (shape, bytes) = match block {
                _ if align < 4 || left < 4 => (Shape::Bytes, 1 << left.min(4).ilog2()),
                Some(block) => (Shape::Block(block), block.bytes() as u32),
                None if size == 8 && location.is_flat() => (Shape::Qwords, left.min(16)),
                None => (Shape::Dwords, left.min(16) / 4 * 4),
            };
            pieces.push(Piece { shape, offset, bytes });
            offset += bytes;
        }
        pieces
    }

    fn piece_address(
        &mut self,
        Transfer { access, location, lanes }: Transfer,
        piece: Piece,
    ) -> Var {
        match (self.private_layout(access.ptr), piece.shape) {
            (Some(layout), _) => self.private_address(layout, access, piece.offset),
            (None, Shape::Block(_)) => self.block_header(location, piece.offset),
            (None, _) => self.address(location, piece.offset, self.senders(lanes)),
        }
    }

    pub(super) fn load(&mut self, access: MemoryAccess, location: Location, results: &[Value]) {
        let ty = self.ty(results[0]);
        let lanes =
            self.lanes(self.is_uniform(access.ptr) && self.space(access.ptr) != Space::Private);
        let transfer = Transfer { access, location, lanes };
        // Each dword costs a scattered message more, as the padding of a `float3` would.
        let is_spare = |&it: &Value| {
            self.uses.count(it) == 0 && ty.bytes() >= 4 && lanes.masked && !access.volatile
        };
        let results = &results[..=results.iter().rposition(|it| !is_spare(it)).unwrap_or(0)];
        let mut pieces = self.pieces(transfer, results);
        let is_used =
            |piece: &Piece| piece.of(results, ty).iter().any(|&it| self.uses.count(it) > 0);
        pieces.retain(|piece| access.volatile || is_used(piece));
        // Nothing touches a response until all the messages are under way.
        let responses: Vec<_> = pieces.iter().map(|&piece| self.request(transfer, piece)).collect();
        for (piece, parts) in pieces.into_iter().zip(responses) {
            let span = piece.bytes_per_part();
            let find = |at: u32| parts[(at / span) as usize].part(at % span, UD);
            for (at, &result) in (0..).step_by(ty.bytes() as usize).zip(piece.of(results, ty)) {
                if ty.bytes() <= span {
                    self.receive(result, find(at));
                } else {
                    let whole = self.temp(lanes, UQ);
                    self.mov_to(lanes, whole.part(0, UD), find(at), false);
                    self.mov_to(lanes, whole.part(4, UD), find(at + 4), true);
                    self.define(result, whole);
                }
            }
        }
    }

    /// Sends the message that reads `piece`, and gives the registers of the response.
    fn request(&mut self, transfer: Transfer, piece: Piece) -> SmallVec<[Reg; 4]> {
        let Transfer { access, location, lanes } = transfer;
        let payload = [smallvec![self.piece_address(transfer, piece)], smallvec![]];
        let part = |_| match piece.shape {
            Shape::Block(_) => {
                Reg { var: self.raw(piece.bytes.div_ceil(GRF_BYTES)), offset: 0, stride: 0, ty: UD }
            }
            Shape::Qwords => self.message_slot(lanes, UQ),
            Shape::Bytes | Shape::Dwords => self.message_slot(lanes, UD),
        };
        let parts: SmallVec<[Reg; 4]> =
            (0..piece.bytes.div_ceil(piece.bytes_per_part())).map(part).collect();
        let message = |lanes| piece.message(Direction::Read, location, lanes);
        let header = matches!(piece.shape, Shape::Block(_));
        let lanes = if header { ONE_REGISTER } else { self.senders(lanes) };
        let results = parts.iter().map(|part| part.var).collect();
        let send = Send::new(message(lanes), lanes, payload, results);
        self.send_access(Send { header, has_effect: access.volatile, ..send }, message);
        parts
    }

    /// A register's worth of `surface`, from `offset` on.
    pub(super) fn read_register(&mut self, surface: Surface, offset: u32) -> Var {
        let space = message::Space::A32(self.tables.memory(surface));
        let location = Location { space, address: None };
        let piece = Piece { shape: Shape::Block(OwordBlockSize::Two), offset, bytes: GRF_BYTES };
        let message = piece.message(Direction::Read, location, ONE_REGISTER);
        let (header, var) = (self.block_header(location, offset), self.raw(1));
        let payload = [smallvec![header], smallvec![]];
        self.send(Send {
            header: true,
            ..Send::new(message, ONE_REGISTER, payload, smallvec![var])
        });
        var
    }

    /// Emits `send`. Gen8's messages with 64-bit addresses serve only eight lanes.
    fn send_access(&mut self, send: Send, message: impl Fn(Lanes) -> Message) {
        match send.message.exists_on(self.platform.generation) {
            true => self.send(send),
            false => self.send_in_eights(&send, message(Lanes::active(0, 8))),
        }
    }

    pub(super) fn store(&mut self, access: MemoryAccess, location: Location, values: &[Value]) {
        let (ty, lanes) = (self.ty(values[0]), self.lanes(false));
        let transfer = Transfer { access, location, lanes };
        for piece in self.pieces(transfer, values) {
            let address = self.piece_address(transfer, piece);
            let components = piece.of(values, ty);
            let data = match ty.bytes() {
                8 if piece.shape == Shape::Dwords => self.split_into_dwords(lanes, components),
                size if size < 4 && components.len() > 1 => (components.chunks(4 / size as usize))
                    .map(|parts| self.pack_into_dword(lanes, parts).var)
                    .collect(),
                _ => self.parameters(lanes, components),
            };
            let payload = self.disjoint_payload(address, data);
            let message = |lanes| piece.message(Direction::Write, transfer.location, lanes);
            self.send_access(Send::new(message(lanes), lanes, payload, smallvec![]), message);
        }
    }

    /// The two parts of a payload must not overlap, even if an address is stored at itself.
    pub(super) fn disjoint_payload(&mut self, address: Var, mut data: VarList) -> [VarList; 2] {
        if data.first() == Some(&address) {
            data[0] = self.duplicate(address);
        }
        [smallvec![address], data]
    }

    fn split_into_dwords(&mut self, lanes: Lanes, values: &[Value]) -> VarList {
        let halves = values.iter().flat_map(|&value| [(value, 0), (value, 4)]);
        let copy = |(value, offset)| {
            let (half, dword) = (self.reg(value, UD).part(offset, UD), self.temp(lanes, UD));
            self.mov_to(lanes, dword, half, false);
            dword.var
        };
        halves.map(copy).collect()
    }

    pub(super) fn pack_into_dword(&mut self, lanes: Lanes, parts: &[Value]) -> Reg {
        let ty = self.ty(parts[0]);
        let (narrow, dword) = (int_type(ty, false), self.temp(lanes, UD));
        let placed = || (0..).step_by(ty.bytes() as usize).zip(parts.iter().copied());
        let constants = placed()
            .filter_map(|(at, part)| Some((self.constant(part)? as u32) << (8 * at)))
            .reduce(|a, b| a | b);
        if let Some(bits) = constants {
            self.mov_to(lanes, dword, Imm::UD(bits), false);
        }
        for (at, part) in placed() {
            if self.constant(part).is_none() {
                let (src, merges) = (self.reg(part, narrow), at > 0 || constants.is_some());
                self.mov_to(
                    lanes,
                    if merges { dword.part(at, narrow) } else { dword },
                    src,
                    merges,
                );
            }
        }
        dword
    }
}
