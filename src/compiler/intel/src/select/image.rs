//! Image reads, through the sampler, and image writes, as typed surface messages.

use cruller_binary::gen_code::{Surface, has_read_write_images};
use cruller_binary::{Access, ArgKind, Binding, ImageDim, SamplerState};
use cruller_hw::Generation;
use cruller_hw::eu::Imm;
use cruller_hw::eu::Type::UD;
use cruller_hw::message::{ChannelMask, Direction, Message, SamplerOp, SlotGroup};
use cruller_hw::workaround::code::{
    CENTRE_1D_SAMPLES, LOAD_1D_ARRAY_AS_ROWS, LONG_SAMPLER_RESPONSE,
};
use cruller_ir::{CompileError, ImageAccess, Value};
use smallvec::{SmallVec, smallvec};

use super::Selector;
use super::message::{ONE_REGISTER, dwords, simd_of};
use super::operand::Invariant;
use crate::mir::{Lanes, Reg, Send, Var, VarList};

/// The dword of a sampler header that has a bit for each unwanted component, and the first of them.
const CONTROL_DWORD: u32 = 2;
const CHANNEL_DISABLE_SHIFT: u32 = 12;

/// The dword of a typed message's header that has a bit for each lane that may write.
const PIXEL_MASK_DWORD: u32 = 7;

/// A parameter of a sampler message.
#[derive(Clone, Copy)]
enum Parameter {
    Coord(Value),
    Bits(u32),
}

impl Selector<'_> {
    /// Whether some image argument is `read_write`.
    pub(super) fn reads_written_images(&self) -> bool {
        self.has_image(|access| access == Access::ReadWrite)
    }

    /// Whether the access qualifier of some image argument passes `test`.
    pub(super) fn has_image(&self, test: fn(Access) -> bool) -> bool {
        let mut kinds = self.func.signature.args.iter().map(|arg| arg.kind);
        kinds.any(|kind| matches!(kind, ArgKind::Image(image) if test(image.access)))
    }

    pub(super) fn read_image(
        &mut self,
        access: ImageAccess,
        sampler: Option<Binding<SamplerState>>,
        results: &[Value],
    ) -> Result<(), CompileError> {
        if self.reads_written_images() && !has_read_write_images(self.platform) {
            // The sampler's cache would not see what the kernel writes.
            return Err(CompileError::Unsupported("this GPU has no read_write images".into()));
        }
        let is_gen9 = self.platform.generation == Generation::Gen9;
        let op = match (sampler.is_some(), is_gen9) {
            (true, true) => SamplerOp::SampleLz,
            (true, false) => SamplerOp::Sample,
            (false, true) => SamplerOp::LdLz,
            (false, false) => SamplerOp::Ld,
        };
        let (coords, dim) = (access.coords.values(), access.coords.dim());
        let mut parameters: Vec<_> = coords.iter().copied().map(Parameter::Coord).collect();
        let mut surface = Surface::SampledImage(access.image);
        match (sampler, dim) {
            (Some(_), ImageDim::D1) if !CENTRE_1D_SAMPLES.is_switched_off() => {
                parameters.push(Parameter::Bits(0.5f32.to_bits()));
            }
            (None, ImageDim::D1Array) if LOAD_1D_ARRAY_AS_ROWS.is_on(self.platform) => {
                surface = Surface::SampledRows(access.image);
                parameters.insert(1, Parameter::Bits(0));
            }
            _ => {}
        }
        if op == SamplerOp::Ld {
            // The level of detail comes between u and v.
            parameters.insert(1, Parameter::Bits(0));
        }
        let surface = self.tables.image(surface)?;
        let sampler = sampler.map_or(Ok(0), |sampler| self.tables.sampler(sampler))?;
        let lanes = self.lanes(coords.iter().all(|&coord| self.is_uniform(coord)));
        let (simd, senders) = (simd_of(lanes), self.senders(lanes));

        let parameters = self.sampler_parameters(senders, &parameters);
        // Before Gen9 a header would have to be copied in front of the parameters of each message.
        let (payload, components) = if is_gen9 {
            let is_long = LONG_SAMPLER_RESPONSE.is_on(self.platform);
            let fewest = if is_long { 16 / simd.channels() } else { 1 };
            let used = results.iter().rposition(|&result| self.uses.count(result) > 0);
            let components = used.map_or(0, |last| last + 1).max(fewest);
            ([smallvec![self.sampler_header(components)], parameters], components)
        } else {
            ([parameters, smallvec![]], results.len())
        };
        let texel: SmallVec<[Reg; 4]> =
            (0..components).map(|_| self.message_slot(lanes, UD)).collect();
        let message = Message::Sample { op, surface, sampler, simd, half_return: false };
        let send = Send::new(message, senders, payload, texel.iter().map(|reg| reg.var).collect());
        self.send(Send { header: is_gen9, ..send });
        results.iter().zip(texel).for_each(|(&result, reg)| self.receive(result, reg));
        Ok(())
    }

    fn sampler_parameters(&mut self, lanes: Lanes, parameters: &[Parameter]) -> VarList {
        if let &[Parameter::Coord(only)] = parameters {
            return self.parameters(lanes, &[only]);
        }
        let own = |parameter: &Parameter| match *parameter {
            Parameter::Coord(value) if lanes.masked && !self.style.thrifty => {
                self.regs[value.index()].filter(|&reg| self.is_whole(reg)).map(|reg| reg.var)
            }
            _ => None,
        };
        // Coordinates stay in their own registers unless those already have other neighbours.
        let own: SmallVec<[Option<Var>; 4]> = parameters.iter().map(own).collect();
        if let Some(whole) = own.iter().copied().collect::<Option<VarList>>()
            && self.tuples.get(&whole[0]) == Some(&whole)
        {
            return whole;
        }
        let place = |(index, &parameter): (usize, &Parameter)| {
            if let Some(var) = own[index]
                && !self.tuples.contains_key(&var)
                && !own[..index].contains(&Some(var))
            {
                return var;
            }
            let slot = self.message_slot(lanes, UD);
            match parameter {
                Parameter::Coord(value) => self.copy(lanes, slot, value),
                Parameter::Bits(bits) => self.mov_to(lanes, slot, Imm::UD(bits), false),
            }
            slot.var
        };
        parameters.iter().enumerate().map(place).collect()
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

    /// A typed message serves eight lanes. The execution mask says which.
    pub(super) fn write_image(
        &mut self,
        access: ImageAccess,
        texel: [Value; 4],
    ) -> Result<(), CompileError> {
        let message = Message::Typed {
            direction: Direction::Write,
            surface: self.tables.image(Surface::StorageImage(access.image))?,
            slots: SlotGroup::Low,
            channels: ChannelMask::first(4),
        };
        let (coords, header) =
            (access.coords.values(), self.platform.generation < Generation::Gen9);
        for lanes in self.eights() {
            let place = match header {
                true => self.typed_header_and_coords(lanes, coords),
                false => smallvec![self.parameters_of_eight(lanes, coords)],
            };
            let payload = [place, smallvec![self.parameters_of_eight(lanes, &texel)]];
            self.send(Send { header, ..Send::new(message, lanes, payload, smallvec![]) });
        }
        Ok(())
    }

    /// The start of a typed message before Gen9, which needs a header.
    fn typed_header_and_coords(&mut self, lanes: Lanes, coords: &[Value]) -> VarList {
        let header = dwords(self.raw(1), 0);
        self.mov_to(ONE_REGISTER, header, Imm::UD(0), false);
        let mask = Reg { stride: 0, ..header.part(4 * PIXEL_MASK_DWORD, UD) };
        self.mov_to(Lanes::ONE, mask, Imm::UD(0xFFFF), true);
        smallvec![header.var, self.parameters_of_eight(lanes, coords)]
    }
}
