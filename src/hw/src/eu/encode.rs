//! From instructions to machine code. It refuses what the encoding cannot hold, and leaves the
//! hardware's rules on regions and types to the caller.

use super::fields::{self, Fields, OperandFields, SrcFields, imm, opcode, send, ternary};
use super::{
    Alu, AluOp, Arf, Branch, BranchOp, Descriptor, Dst, DstRegion, ExecSize, ExtendedDescriptor,
    Flag, Grf, Imm, Inst, MacroAcc, Op, Place, Predicate, PredicateControl, RegSrc, Region, Send,
    Sources, Src, Swizzle, Target, Type, scalar_ternary,
};
use crate::Generation;
use crate::bits::{Field, scatter, sign_extend};

/// What an instruction has that no encoding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot encode {0}")]
pub struct EncodeError(pub &'static str);

/// The bits that a part of an instruction sets.
type Bits = Result<u128, EncodeError>;

/// The full form of an instruction.
pub fn encode(generation: Generation, inst: &Inst) -> Result<[u8; Inst::BYTES], EncodeError> {
    let inst = &scalar_ternary::widen(generation, inst).unwrap_or(*inst);
    let op = operation(generation, inst)?;
    Ok((op | controls(Fields::of(generation), inst, op)?).to_le_bytes())
}

fn require(condition: bool, what: &'static str) -> Result<(), EncodeError> {
    if condition { Ok(()) } else { Err(EncodeError(what)) }
}

fn checked(field: Field, value: impl Into<u64>, what: &'static str) -> Bits {
    field.try_place(value).ok_or(EncodeError(what))
}

/// `op` is the rest of the instruction.
fn controls(layout: &Fields, inst: &Inst, op: u128) -> Bits {
    let offset = inst.channel_offset;
    require(offset.is_multiple_of(4) && offset < 32, "this channel offset")?;
    let written = match inst.op {
        Op::Alu(alu) => alu.cond_mod.map(|cond_mod| cond_mod.flag),
        Op::Math { early_out, .. } => early_out,
        _ => None,
    };
    let read = inst.predicate.map(|predicate| predicate.flag);
    require(read.zip(written).is_none_or(|(a, b)| a == b), "two different flags")?;
    let hints = inst.hints;
    Ok(scatter(&layout.channel_group, (offset / 4).into())
        | inst.predicate.map_or(Ok(0), |test| predicate(test, fields::ALIGN16.is_set(op)))?
        | layout.flag_in(op).place(read.or(written).map_or(0, Flag::code))
        | fields::EXEC_SIZE.place(inst.exec_size.code())
        | layout.no_mask.place(inst.no_mask)
        | layout.no_dd_clear.place(hints.no_dependency_clear)
        | layout.no_dd_check.place(hints.no_dependency_check)
        | fields::THREAD_CONTROL.place(hints.thread.map_or(0, |control| control.code()))
        | fields::BREAKPOINT.place(hints.breakpoint))
}

fn predicate(predicate: Predicate, align16: bool) -> Bits {
    use PredicateControl::{All4H, Any4H, Normal};
    let code = predicate.control.code();
    let in_both_modes = matches!(predicate.control, Normal | Any4H | All4H);
    let in_this_mode = align16 == (code >= fields::ALIGN16_PREDICATE);
    require(in_both_modes || in_this_mode, "this predicate in this access mode")?;
    Ok(fields::PREDICATE_CONTROL.place(code % fields::ALIGN16_PREDICATE)
        | fields::PREDICATE_INVERT.place(predicate.invert))
}

fn operation(generation: Generation, inst: &Inst) -> Bits {
    let layout = Fields::of(generation);
    let link_region = Region::new(2, 2, 1);
    let (code, operands) = match inst.op {
        Op::Alu(alu @ Alu { sources: Sources::One([Src::Imm(Imm::DF(value))]), .. })
            if generation == Generation::Gen75 =>
        {
            (opcode::DIM, dim_operands(inst, &alu, value)?)
        }
        Op::Alu(alu) => (alu.op.code(), alu_operands(generation, &alu, inst.exec_size)?),
        Op::Math { function, dst, sources, saturate, early_out } => {
            require(sources.len() == function.sources(), "this number of sources")?;
            require(function.exists_on(generation), "this function on this generation")?;
            require(early_out.is_some() == function.is_macro(), "this early-out flag")?;
            let modifiers =
                fields::FUNCTION.place(function.code()) | fields::SATURATE.place(saturate);
            (opcode::MATH, modifiers | operands(layout, &dst, &sources, function.is_macro())?)
        }
        Op::Send(send) => message(generation, &send)?,
        Op::Branch(branch) => (branch.op.code(), branch_operands(generation, &branch)?),
        Op::Jump(target) => {
            let ip = RegSrc::new(Arf::Ip, Type::UD, Region::SCALAR);
            let sources = [ip.into(), jump(generation, target, Inst::BYTES as i32)?];
            (opcode::JMPI, operands(layout, &Dst::new(Arf::Ip, Type::UD, 1), &sources, false)?)
        }
        Op::Call { link, target, absolute } => {
            // As iga has it: only Gen8's `call` goes without the link's region in src0.
            let is_scalar = generation == Generation::Gen8 && !absolute;
            let region = if is_scalar { Region::SCALAR } else { link_region };
            let sources =
                [RegSrc::new(Place::Null, Type::UD, region).into(), jump(generation, target, 0)?];
            require(!absolute || generation > Generation::Gen7, "calla before Haswell")?;
            let code = if absolute { opcode::CALLA } else { opcode::CALL };
            (code, operands(layout, &Dst::new(link, Type::D, 1), &sources, false)?)
        }
        Op::Return { link } => {
            let link = RegSrc::new(link, Type::D, link_region);
            (
                opcode::RET,
                operands(layout, &Dst::new(Place::Null, Type::UD, 1), &[link.into()], false)?,
            )
        }
        Op::Wait { notification } => {
            let n0 = Place::Arf { reg: Arf::Notification, offset: notification.saturating_mul(4) };
            let src = RegSrc::new(n0, Type::UD, Region::SCALAR);
            (opcode::WAIT, operands(layout, &Dst::new(n0, Type::UD, 1), &[src.into()], false)?)
        }
        Op::Nop => (opcode::NOP, 0),
    };
    Ok(fields::OPCODE.place(code) | operands)
}

/// A distance of `bytes`, as steps of `unit` that fit `field`.
fn distance(field: Field, unit: i32, bytes: i32) -> Result<u32, EncodeError> {
    require(bytes % unit == 0, "a jump into the middle of an instruction")?;
    let steps = i64::from(bytes / unit);
    require(sign_extend(steps as u64, field.width()) == steps, "a jump this far")?;
    Ok((steps as u64 & field.max()) as u32)
}

/// `origin` is where the encoded distance counts from.
fn jump(generation: Generation, target: Target, origin: i32) -> Result<Src, EncodeError> {
    let (field, unit) = (fields::jump_distance(generation), fields::jump_unit(generation));
    Ok(match target {
        Target::Offset(to) => Imm::D(distance(field, unit, to.wrapping_sub(origin))? as i32).into(),
        Target::Reg(src) => src.into(),
    })
}

/// Haswell's move of a 64-bit immediate, which is typed as a float and covers the flag's number.
fn dim_operands(inst: &Inst, alu: &Alu, value: u64) -> Bits {
    let is_plain = alu.op == AluOp::Mov && alu.cond_mod.is_none() && inst.predicate.is_none();
    require(is_plain && alu.dst.ty == Type::DF, "this use of a 64-bit immediate")?;
    let as_float = Alu { sources: Sources::One([Imm::F(0).into()]), ..*alu };
    Ok(alu_operands(Generation::Gen75, &as_float, inst.exec_size)?
        | fields::GEN7.src[1].operand.ty.place(imm::F)
        | fields::IMM64.place(value))
}

fn alu_operands(generation: Generation, alu: &Alu, exec_size: ExecSize) -> Bits {
    require(alu.op.exists_on(generation), "this opcode on this generation")?;
    require(alu.sources.len() == alu.op.sources(), "this number of sources")?;
    let layout = Fields::of(generation);
    let operands = if alu.op.sources() == 3 {
        ternary_operands(&layout.ternary, alu, exec_size)?
    } else {
        operands(layout, &alu.dst, &alu.sources, false)?
    };
    Ok(operands
        | fields::FUNCTION.place(alu.cond_mod.map_or(0, |cond_mod| cond_mod.condition.code()))
        | fields::SATURATE.place(alu.saturate)
        | fields::ACC_WRITE.place(alu.acc_write))
}

fn branch_operands(generation: Generation, branch: &Branch) -> Bits {
    let (layout, is_gen8) = (Fields::of(generation), generation >= Generation::Gen8);
    require(branch.op.exists_on(generation), "this opcode on this generation")?;
    require(branch.uip.is_some() == branch.op.has_uip(), "this number of branch targets")?;
    let has_control = is_gen8 && branch.op.has_branch_control();
    require(!branch.branch_control || has_control, "this branch control")?;
    let lacks_uip = branch.op == BranchOp::Else && !is_gen8;
    require(!lacks_uip || branch.uip == Some(branch.jip), "an else with two targets")?;

    let is_divergent = matches!(branch.op, BranchOp::Brd | BranchOp::Brc);
    let names_ip = is_divergent && generation > Generation::Gen7;
    let dst =
        if names_ip { Dst::new(Arf::Ip, Type::D, 1) } else { Dst::new(Place::Null, Type::UD, 1) };
    let null = RegSrc::new(Place::Null, Type::UD, Region::new(8, 8, 1));
    let operands = match generation {
        // The manual asks for a word in src1. This is what Beignet sends.
        _ if !is_gen8 && !names_ip => {
            operands(layout, &dst, &[null.into(), Imm::D(0).into()], false)
        }
        Generation::Gen75 => operands(layout, &dst, &[Imm::W(0).into()], false),
        // A UIP overlaps the type and file of src1, so the immediate then counts as src0.
        _ if names_ip || branch.uip.is_some() => operands(layout, &dst, &[Imm::D(0).into()], false),
        _ => Ok(destination(&layout.dst, &dst)? | immediate(&layout.src[1].operand, Imm::D(0))?),
    };
    let place = |field: Field, bytes| {
        distance(field, fields::branch_unit(generation), bytes).map(|steps| field.place(steps))
    };
    Ok(operands?
        | place(layout.jip, branch.jip)?
        | place(layout.uip, branch.uip.filter(|_| !lacks_uip).unwrap_or(0))?
        | fields::ACC_WRITE.place(branch.branch_control))
}

/// The opcode and operands of a `send` or `sends`.
fn message(generation: Generation, send: &Send) -> Result<(u32, u128), EncodeError> {
    let layout = Fields::of(generation);
    let (descriptor, in_address) = match send.descriptor {
        Descriptor::Imm(value) => (checked(send::DESCRIPTOR, value, "this descriptor")?, false),
        Descriptor::Address => (0, true),
    };
    let dst = send.dst.map_or(Place::Null, Place::from);
    let common = descriptor
        | fields::FUNCTION.place(send.sfid.code())
        | send::END_OF_THREAD.place(send.end_of_thread)
        | place(&layout.dst, dst)?
        | type_bits(layout.dst.ty, layout.dst.types, Type::UW)?;
    let is_gen9 = generation >= Generation::Gen9;

    if let (None, ExtendedDescriptor::Imm { length, function }) =
        (send.second_payload, send.extended)
    {
        require(length == 0, "the length of a payload that is not there")?;
        require(is_gen9 || function == 0, "an extended function before Gen9")?;
        let src1 = if in_address {
            place(&layout.src[1].operand, Arf::Address.into())?
        } else {
            layout.src[1].operand.file.place(fields::FILE_IMM)
        };
        let operands = layout.dst.horizontal.place(1u8)
            | place(&layout.src[0].operand, send.payload.into())?
            | scatter(&send::FUNCTION, function.into())
            | src1;
        let code = if send.conditional { opcode::SENDC } else { opcode::SEND };
        return Ok((code, common | operands));
    }

    require(is_gen9, "a split message before Gen9")?;
    let extended = match send.extended {
        ExtendedDescriptor::Imm { length, function } => {
            checked(send::SPLIT_LENGTH, length, "a second payload this long")?
                | send::SPLIT_FUNCTION.place(function)
        }
        ExtendedDescriptor::Address { dword } => {
            checked(send::SPLIT_ADDRESS_DWORD, dword, "this address register")?
                | send::SPLIT_EXTENDED_IN_ADDRESS.place(true)
        }
    };
    let operands = grf(layout.src[0].operand.reg, send.payload)?
        | send.second_payload.map_or(Ok(0), |reg| grf(send::SPLIT_SECOND_REG, reg))?
        | send::SPLIT_SECOND_IS_GRF.place(send.second_payload.is_some())
        | send::SPLIT_DESCRIPTOR_IN_ADDRESS.place(in_address);
    let code = if send.conditional { opcode::SENDSC } else { opcode::SENDS };
    Ok((code, common | operands | extended))
}

fn operands(layout: &Fields, dst: &Dst, sources: &[Src], is_macro: bool) -> Bits {
    require(matches!(dst.region, DstRegion::Macro(_)) == is_macro, "this destination region")?;
    let mut word = destination(&layout.dst, dst)?;
    for (index, (src, fields)) in sources.iter().zip(&layout.src).enumerate() {
        word |= match src {
            Src::Reg(src) => source(fields, src, dst.region)?,
            Src::Imm(imm) => {
                require(index + 1 == sources.len(), "an immediate before the last source")?;
                require(index == 0 || !src.is_wide_immediate(), "a 64-bit immediate in src1")?;
                immediate(&fields.operand, *imm)?
            }
        };
    }
    Ok(word)
}

fn destination(fields: &OperandFields, dst: &Dst) -> Bits {
    let align16 = |channels: u8| -> Bits {
        require_row_aligned(dst.place)?;
        Ok(checked(fields.channels, channels, "this write mask")?
            | fields.horizontal.place(matches!(dst.region, DstRegion::Mask(_)))
            | fields::ALIGN16.place(true))
    };
    let region = match dst.region {
        DstRegion::Stride(0) => return Err(EncodeError("a destination stride of 0")),
        DstRegion::Stride(elements) => stride(fields.horizontal, elements, 4)?,
        DstRegion::Mask(mask) => align16(mask)?,
        DstRegion::Macro(acc) => align16(macro_acc(acc)?)?,
    };
    Ok(region | place(fields, dst.place)? | type_bits(fields.ty, fields.types, dst.ty)?)
}

fn source(fields: &SrcFields, src: &RegSrc, dst: DstRegion) -> Bits {
    let row = |width: u8, horizontal| -> Bits {
        require(width.is_power_of_two() && width <= 16, "this width")?;
        Ok(fields.width.place(width.ilog2()) | stride(fields.operand.horizontal, horizontal, 4)?)
    };
    let is_indirect = matches!(src.place, Place::Indirect { .. });
    let region = match (src.region, dst) {
        (Region::Strided { vertical, width, horizontal }, DstRegion::Stride(_)) => {
            stride(fields.vertical, vertical, 32)? | row(width, horizontal)?
        }
        (Region::Rows { width, horizontal }, DstRegion::Stride(_)) if is_indirect => {
            fields.vertical.place(fields::VERTICAL_ROWS) | row(width, horizontal)?
        }
        (Region::Swizzled { vertical, swizzle }, DstRegion::Mask(_)) => {
            require_row_aligned(src.place)?;
            stride(fields.vertical, vertical, 32)? | scatter(&fields.swizzle, swizzle.code().into())
        }
        (Region::Macro(acc), DstRegion::Macro(_)) => {
            require_row_aligned(src.place)?;
            stride(fields.vertical, (16 / src.ty.bytes()) as u8, 32)?
                | fields.operand.channels.place(macro_acc(acc)?)
        }
        _ => return Err(EncodeError("this source region with this operand and destination")),
    };
    Ok(region
        | place(&fields.operand, src.place)?
        | type_bits(fields.operand.ty, fields.operand.types, src.ty)?
        | fields.negate.place(src.negate)
        | fields.abs.place(src.abs))
}

fn immediate(fields: &OperandFields, value: Imm) -> Bits {
    let narrow = |bits: u32| fields::IMM32.place(bits);
    // The hardware may read a word from either half.
    let word = |bits: u16| narrow(u32::from(bits) * 0x1_0001);
    let (ty, bits) = match value {
        Imm::UW(bits) => (imm::UW, word(bits)),
        Imm::W(value) => (imm::W, word(value as u16)),
        Imm::HF(bits) => (imm::HF, word(bits)),
        Imm::UD(bits) => (imm::UD, narrow(bits)),
        Imm::D(value) => (imm::D, narrow(value as u32)),
        Imm::F(bits) => (imm::F, narrow(bits)),
        Imm::UV(bits) => (imm::UV, narrow(bits)),
        Imm::V(bits) => (imm::V, narrow(bits)),
        Imm::VF(bits) => (imm::VF, narrow(bits)),
        Imm::UQ(bits) => (imm::UQ, fields::IMM64.place(bits)),
        Imm::Q(value) => (imm::Q, fields::IMM64.place(value as u64)),
        Imm::DF(bits) => (imm::DF, fields::IMM64.place(bits)),
    };
    Ok(fields.file.place(fields::FILE_IMM) | checked(fields.ty, ty, "this immediate")? | bits)
}

fn place(fields: &OperandFields, place: Place) -> Bits {
    let in_register = |offset: u8| checked(fields.offset, offset, "an offset past its register");
    let in_grf = fields.file.place(fields::FILE_GRF);
    Ok(match place {
        Place::Null => 0,
        Place::Grf { reg, offset } => in_grf | grf(fields.reg, reg)? | in_register(offset)?,
        Place::Arf { reg, offset } => {
            let number = reg.number().ok_or(EncodeError("this architecture register"))?;
            fields.reg.place(number) | in_register(offset)?
        }
        Place::Indirect { word, offset } => {
            require((-512..512).contains(&offset), "this indirect offset")?;
            in_grf
                | fields.indirect.place(true)
                | checked(fields.address_word, word, "this address register")?
                | scatter(&fields.address_offset, offset as u64)
        }
    })
}

fn require_row_aligned(place: Place) -> Result<(), EncodeError> {
    let offset = match place {
        Place::Null => 0,
        Place::Grf { offset, .. } | Place::Arf { offset, .. } => offset.into(),
        Place::Indirect { offset, .. } => offset,
    };
    require(offset % 16 == 0, "an Align16 operand that is not 16-byte aligned")
}

fn grf(field: Field, reg: Grf) -> Bits {
    require(usize::from(reg.0) < Grf::COUNT, "a register past r127")?;
    Ok(field.place(reg.0))
}

fn type_bits(field: Field, types: &[Type], ty: Type) -> Bits {
    let code = types.iter().position(|&listed| listed == ty).ok_or(EncodeError("this type"))?;
    Ok(field.place(code as u64))
}

fn stride(field: Field, elements: u8, max: u8) -> Bits {
    require(elements <= max && elements.count_ones() <= 1, "this stride")?;
    Ok(field.place(elements.checked_ilog2().map_or(0, |log| log + 1)))
}

fn macro_acc(acc: Option<MacroAcc>) -> Result<u8, EncodeError> {
    require(acc.is_none_or(|acc| acc.0 < fields::NO_MACRO_ACC), "this macro accumulator")?;
    Ok(acc.map_or(fields::NO_MACRO_ACC, |acc| acc.0))
}

fn ternary_operands(layout: &ternary::Fields, alu: &Alu, exec_size: ExecSize) -> Bits {
    let is_macro = alu.op == AluOp::Madm;
    let Place::Grf { reg, offset } = alu.dst.place else {
        return Err(EncodeError("a three-source destination outside the general registers"));
    };
    require(usize::from(offset) < Grf::BYTES, "an offset past its register")?;
    require_row_aligned(alu.dst.place)?;
    let mask = match (alu.dst.region, is_macro) {
        (DstRegion::Stride(1), false) => 0xF,
        (DstRegion::Mask(mask), false) => mask,
        (DstRegion::Macro(acc), true) => macro_acc(acc)?,
        _ => return Err(EncodeError("this three-source destination region")),
    };
    let first = alu.sources[0].ty();
    let mut word = fields::ALIGN16.place(true)
        | grf(ternary::DST_REG, reg)?
        | ternary::DST_DWORD.place(offset / 4)
        | checked(ternary::DST_MASK, mask, "this write mask")?
        | type_bits(layout.dst_type, layout.types, alu.dst.ty)?
        | type_bits(layout.src_type, layout.types, first)?;
    let may_mix = |ty| matches!(ty, Type::F | Type::HF) && !layout.is_half.is_empty();
    let agrees = |src: &Src| src.ty() == first || may_mix(first) && may_mix(src.ty());
    require(alu.sources.iter().all(agrees), "three sources of these different types")?;
    for (src, is_half) in alu.sources[1..].iter().zip(layout.is_half) {
        word |= is_half.place(src.ty() == Type::HF);
    }
    for (src, fields) in alu.sources.iter().zip(&layout.src) {
        word |= ternary_source(fields, src, exec_size, is_macro)?;
    }
    Ok(word)
}

fn ternary_source(
    fields: &ternary::SrcFields,
    src: &Src,
    exec_size: ExecSize,
    is_macro: bool,
) -> Bits {
    let Src::Reg(src @ RegSrc { place: Place::Grf { reg, offset }, .. }) = *src else {
        return Err(EncodeError("a three-source operand outside the general registers"));
    };
    require(usize::from(offset) < Grf::BYTES, "an offset past its register")?;
    require(usize::from(offset).is_multiple_of(src.ty.bytes()), "a misaligned operand")?;
    let replicate = src.region == Region::SCALAR && !is_macro;
    let swizzle = match (src.region, is_macro) {
        (Region::SCALAR, false) => Swizzle::XYZW.code(),
        (region, false) if region.is_packed(exec_size) => Swizzle::XYZW.code(),
        (Region::Swizzled { swizzle, .. }, false) => swizzle.code(),
        (Region::Macro(acc), true) => macro_acc(acc)?,
        _ => return Err(EncodeError("this three-source region")),
    };
    if replicate {
        require(src.ty.bytes() < 8, "a scalar double in a three-source instruction")?;
    } else {
        require_row_aligned(src.place)?;
    }
    Ok(grf(fields.reg, reg)?
        | scatter(&fields.word, (offset / 2).into())
        | fields.swizzle.place(swizzle)
        | fields.replicate.place(replicate)
        | fields.negate.place(src.negate)
        | fields.abs.place(src.abs))
}
