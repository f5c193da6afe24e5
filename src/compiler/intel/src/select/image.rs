//! Image reads, through the sampler, and image writes, as typed surface messages.

use cruller_binary::gen_code::Surface;
use cruller_binary::{Access, ArgKind, Binding, ImageDim, ImageType, SamplerState};
use cruller_hw::eu::Imm;
use cruller_hw::eu::Type::{F, UD};
use cruller_hw::message::{self, ChannelMask, Direction, Message, SamplerOp, SlotGroup};
use cruller_ir::{CompileError, ImageAccess, Value};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use super::message::{ONE_REGISTER, dwords, simd_of};
use super::operand::Invariant;
use crate::mir::{Lanes, Reg, Send, Var};

/// The samplers that a message's descriptor can name.
const MAX_SAMPLERS: usize = 16;

/// The dword of a sampler header that has a bit for each unwanted component, and the first of them.
const CONTROL_DWORD: u32 = 2;
const CHANNEL_DISABLE_SHIFT: u32 = 12;

/// The place of `entry` in `table`, where it is added if need be.
fn index_in<T: PartialEq>(
    table: &mut Vec<T>,
    entry: T,
    capacity: usize,
    what: &str,
) -> Result<u8, CompileError> {
    let index = table.iter().position(|known| *known == entry).unwrap_or(table.len());
    if index == capacity {
        return Err(CompileError::Unsupported(format!(
            "the kernel uses more than {capacity} {what}"
        )));
    }
    if index == table.len() {
        table.push(entry);
    }
    Ok(index as u8)
}

impl Selector<'_> {
    pub(super) fn bind(&mut self, surface: Surface) -> Result<message::Surface, CompileError> {
        let capacity = message::Surface::MAX_BOUND.into();
        index_in(&mut self.surfaces, surface, capacity, "images").map(message::Surface::Bound)
    }

    pub(super) fn read_image(
        &mut self,
        access: ImageAccess,
        sampler: Option<Binding<SamplerState>>,
        results: &[Value],
    ) -> Result<(), CompileError> {
        let kind = self.func.signature.args[access.image as usize].kind;
        if let ArgKind::Image(ImageType { access: Access::ReadWrite, .. }) = kind {
            // The sampler's cache would not see what the kernel writes.
            return Err(CompileError::Unsupported("read_write images are not supported".into()));
        }
        let surface = self.bind(Surface::SampledImage(access.image))?;
        let (op, sampler) = match sampler {
            Some(sampler) => (
                SamplerOp::SampleLz,
                index_in(&mut self.samplers, sampler, MAX_SAMPLERS, "samplers")?,
            ),
            None => (SamplerOp::LdLz, 0),
        };
        let coords = access.coords.values();
        let lanes = self.lanes(coords.iter().all(|&coord| self.is_uniform(coord)));
        let simd = simd_of(lanes);

        // Workaround (early Skylake). Skylake PRM vol. 16, 0752: a response must be longer than one
        // register.
        let used = results.iter().rposition(|&result| self.uses.count(result) > 0);
        let components = used.map_or(0, |last| last + 1).max(16 / simd.channels());
        let mut parameters = self.parameters(lanes, coords);
        if op == SamplerOp::SampleLz && access.coords.dim() == ImageDim::D1 {
            // Even a 1D image is filtered along v, so aim at the middle of its only row.
            let (u, v) = (self.message_slot(lanes, UD), self.message_slot(lanes, F));
            self.copy(lanes, u, coords[0]);
            self.mov_to(lanes, v, Imm::F(0.5f32.to_bits()), false);
            parameters = smallvec![u.var, v.var];
        }
        let payload = [smallvec![self.sampler_header(components)], parameters];
        let texel: SmallVec<[Reg; 4]> =
            (0..components).map(|_| self.message_slot(lanes, UD)).collect();
        let message = Message::Sample { op, surface, sampler, simd, half_return: false };
        let send = Send::new(message, lanes, payload, texel.iter().map(|reg| reg.var).collect());
        self.send(Send { header: true, ..send });
        results.iter().zip(texel).for_each(|(&result, reg)| self.receive(result, reg));
        Ok(())
    }

    /// A copy of r0 that asks for the first `components` of each texel.
    fn sampler_header(&mut self, components: usize) -> Var {
        let header = self.pooled(Invariant::SamplerHeader(components), |this| {
            let header = dwords(this.raw(1), 0);
            this.mov_to(ONE_REGISTER, header, dwords(this.payload.header, 0), false);
            let unwanted = u32::from(ChannelMask::first(4).0 ^ ChannelMask::first(components).0);
            let control = Reg { stride: 0, ..header.part(4 * CONTROL_DWORD, UD) };
            this.mov_to(Lanes::ONE, control, Imm::UD(unwanted << CHANNEL_DISABLE_SHIFT), true);
            header
        });
        header.var
    }

    /// A typed message serves eight lanes. With no header, the execution mask alone says which.
    pub(super) fn write_image(
        &mut self,
        access: ImageAccess,
        texel: [Value; 4],
    ) -> Result<(), CompileError> {
        let message = Message::Typed {
            direction: Direction::Write,
            surface: self.bind(Surface::StorageImage(access.image))?,
            slots: SlotGroup::Low,
            channels: ChannelMask::first(4),
        };
        for lanes in self.eights() {
            let payload = [access.coords.values(), &texel]
                .map(|values| smallvec![self.parameters_of_eight(lanes, values)]);
            self.send(Send::new(message, lanes, payload, smallvec![]));
        }
        Ok(())
    }
}
