//! From machine code to instructions.

use super::fields::{self, Fields, OperandFields, SrcFields, imm, opcode, send, ternary};
use super::{
    Alu, AluOp, Arf, Branch, BranchOp, CondMod, Condition, Descriptor, Dst, DstRegion, ExecSize,
    ExtendedDescriptor, Flag, Grf, Hints, Imm, Inst, MacroAcc, MathFn, Op, Place, Predicate,
    PredicateControl, RegSrc, Region, Send, Sfid, Sources, Src, Swizzle, Target, ThreadControl,
    Type, compact, scalar_ternary,
};
use crate::Generation;
use crate::bits::{Field, gather, sign_extend};

/// Why some bytes are not an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// They are too few.
    #[error("the code ends inside an instruction")]
    Truncated,
    /// The named field holds a number that means nothing.
    #[error("{0} {1:#x} is reserved")]
    Reserved(&'static str, u32),
    /// The hardware may take it, but an [`Inst`] cannot express it.
    #[error("{0} is not supported")]
    Unsupported(&'static str),
}

type Result<T> = std::result::Result<T, DecodeError>;

/// The instruction at the start of `code`, and its size in bytes.
pub fn decode(generation: Generation, code: &[u8]) -> Result<(Inst, usize)> {
    let first = u64::from_le_bytes(*code.first_chunk().ok_or(DecodeError::Truncated)?);
    let (word, size) = if fields::COMPACT.is_set(first) {
        (compact::expand(generation, first)?, Inst::COMPACT_BYTES)
    } else {
        (u128::from_le_bytes(*code.first_chunk().ok_or(DecodeError::Truncated)?), Inst::BYTES)
    };
    let inst = Decoder { generation, fields: Fields::of(generation), word, size }.inst()?;
    Ok((scalar_ternary::narrow(generation, &inst).unwrap_or(inst), size))
}

/// How an instruction's operands spend their region bits.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Align1,
    Align16,
    Macro,
}

struct Decoder {
    generation: Generation,
    fields: &'static Fields,
    word: u128,
    size: usize,
}

impl Decoder {
    fn inst(&self) -> Result<Inst> {
        let word = self.word;
        Ok(Inst {
            op: self.op()?,
            exec_size: self.code(fields::EXEC_SIZE, "execution size", ExecSize::from_code)?,
            channel_offset: gather(&self.fields.channel_group, word) as u8 * 4,
            no_mask: self.fields.no_mask.is_set(word),
            predicate: self.predicate()?,
            hints: Hints {
                no_dependency_clear: self.fields.no_dd_clear.is_set(word),
                no_dependency_check: self.fields.no_dd_check.is_set(word),
                thread: self.optional_code(
                    fields::THREAD_CONTROL,
                    "thread control",
                    ThreadControl::from_code,
                )?,
                breakpoint: fields::BREAKPOINT.is_set(word),
            },
        })
    }

    fn code<T>(
        &self,
        field: Field,
        name: &'static str,
        meaning: impl FnOnce(u32) -> Option<T>,
    ) -> Result<T> {
        let code = field.get(self.word);
        meaning(code).ok_or(DecodeError::Reserved(name, code))
    }

    /// Like [`Self::code`], for a field in which 0 stands for nothing.
    fn optional_code<T>(
        &self,
        field: Field,
        name: &'static str,
        meaning: impl FnOnce(u32) -> Option<T>,
    ) -> Result<Option<T>> {
        field.is_set(self.word).then(|| self.code(field, name, meaning)).transpose()
    }

    fn ty(&self, field: Field, types: &[Type]) -> Result<Type> {
        self.code(field, "type", |code| types.get(code as usize).copied())
    }

    fn flag(&self) -> Flag {
        Flag::ALL[self.fields.flag_in(self.word).get(self.word) as usize]
    }

    fn mode(&self) -> Mode {
        if fields::ALIGN16.is_set(self.word) { Mode::Align16 } else { Mode::Align1 }
    }

    fn predicate(&self) -> Result<Option<Predicate>> {
        let meaning = |code| match (self.mode(), code) {
            (Mode::Align1, _) | (_, 1 | 6 | 7) => PredicateControl::from_code(code),
            _ => PredicateControl::from_code(code + fields::ALIGN16_PREDICATE),
        };
        let control = self.optional_code(fields::PREDICATE_CONTROL, "predicate", meaning)?;
        let invert = fields::PREDICATE_INVERT.is_set(self.word);
        Ok(control.map(|control| Predicate { flag: self.flag(), control, invert }))
    }

    fn op(&self) -> Result<Op> {
        let code = fields::OPCODE.get(self.word);
        if let Some(op) = AluOp::from_code(code).filter(|op| op.exists_on(self.generation)) {
            return self.alu(op).map(Op::Alu);
        }
        if let Some(op) = BranchOp::from_code(code).filter(|op| op.exists_on(self.generation)) {
            return self.branch(op).map(Op::Branch);
        }
        Ok(match code {
            opcode::DIM if self.generation == Generation::Gen75 => Op::Alu(self.dim()?),
            opcode::MATH => self.math()?,
            opcode::SEND | opcode::SENDC => Op::Send(self.send(code == opcode::SENDC)?),
            opcode::SENDS | opcode::SENDSC if self.generation >= Generation::Gen9 => {
                Op::Send(self.split_send(code == opcode::SENDSC)?)
            }
            opcode::JMPI => Op::Jump(self.target(self.size as i32)?),
            opcode::CALLA if self.generation == Generation::Gen7 => {
                return Err(DecodeError::Reserved("opcode", code));
            }
            opcode::CALL | opcode::CALLA => Op::Call {
                link: self.place(&self.fields.dst, Mode::Align1)?,
                target: self.target(0)?,
                absolute: code == opcode::CALLA,
            },
            opcode::RET => {
                Op::Return { link: self.place(&self.fields.src[0].operand, Mode::Align1)? }
            }
            opcode::WAIT => {
                Op::Wait { notification: self.fields.src[0].operand.offset.get_byte(self.word) / 4 }
            }
            opcode::NOP => Op::Nop,
            _ => return Err(DecodeError::Reserved("opcode", code)),
        })
    }

    fn alu(&self, op: AluOp) -> Result<Alu> {
        let (dst, sources) = match op.sources() {
            3 => self.ternary_operands(op == AluOp::Madm)?,
            count => self.operands(count, self.mode())?,
        };
        let condition = self.optional_code(fields::FUNCTION, "condition", Condition::from_code)?;
        Ok(Alu {
            op,
            dst,
            sources,
            saturate: fields::SATURATE.is_set(self.word),
            cond_mod: condition.map(|condition| CondMod { condition, flag: self.flag() }),
            acc_write: fields::ACC_WRITE.is_set(self.word),
        })
    }

    fn dim(&self) -> Result<Alu> {
        if self.predicate()?.is_some() || fields::FUNCTION.is_set(self.word) {
            return Err(DecodeError::Unsupported("a dim that uses a flag"));
        }
        let value = Imm::DF(fields::IMM64.get_wide(self.word));
        Ok(Alu { sources: Sources::One([value.into()]), ..self.alu(AluOp::Mov)? })
    }

    fn math(&self) -> Result<Op> {
        let meaning = |code| MathFn::from_code(code).filter(|it| it.exists_on(self.generation));
        let function = self.code(fields::FUNCTION, "math function", meaning)?;
        let mode = if function.is_macro() { Mode::Macro } else { self.mode() };
        let (dst, sources) = self.operands(function.sources(), mode)?;
        let saturate = fields::SATURATE.is_set(self.word);
        let early_out = function.is_macro().then(|| self.flag());
        Ok(Op::Math { function, dst, sources, saturate, early_out })
    }

    fn branch(&self, op: BranchOp) -> Result<Branch> {
        let may_use_register = matches!(op, BranchOp::Brd | BranchOp::Brc);
        if may_use_register && self.fields.src[0].operand.file.get(self.word) == fields::FILE_GRF {
            return Err(DecodeError::Unsupported("a divergent branch through a register"));
        }
        let is_gen8 = self.generation >= Generation::Gen8;
        let distance = |field| self.distance(field, fields::branch_unit(self.generation));
        let uip = if op == BranchOp::Else && !is_gen8 { self.fields.jip } else { self.fields.uip };
        Ok(Branch {
            op,
            jip: distance(self.fields.jip),
            uip: op.has_uip().then(|| distance(uip)),
            branch_control: is_gen8
                && op.has_branch_control()
                && fields::ACC_WRITE.is_set(self.word),
        })
    }

    /// The bytes that `field` stands for, when it counts steps of `unit`.
    fn distance(&self, field: Field, unit: i32) -> i32 {
        sign_extend(field.get_wide(self.word), field.width()) as i32 * unit
    }

    /// `origin` is where the encoded distance counts from.
    fn target(&self, origin: i32) -> Result<Target> {
        let (field, unit) =
            (fields::jump_distance(self.generation), fields::jump_unit(self.generation));
        Ok(match self.src(&self.fields.src[1], Mode::Align1)? {
            Src::Imm(_) => Target::Offset(self.distance(field, unit).wrapping_add(origin)),
            Src::Reg(src) => Target::Reg(src),
        })
    }

    fn send(&self, conditional: bool) -> Result<Send> {
        let register = |fields| match self.place(fields, self.mode())? {
            Place::Null => Ok(None),
            Place::Grf { reg, .. } => Ok(Some(reg)),
            _ => Err(DecodeError::Unsupported("a message outside directly named registers")),
        };
        // Beignet's fences leave src1 as the null register and put the descriptor in its bits.
        let names_null = self.fields.src[1].operand.reg.get(self.word) < 0x10;
        let in_address =
            self.fields.src[1].operand.file.get(self.word) != fields::FILE_IMM && !names_null;
        let has_function = self.generation >= Generation::Gen9;
        let function = if has_function { gather(&send::FUNCTION, self.word) as u16 } else { 0 };
        Ok(Send {
            sfid: self.code(fields::FUNCTION, "shared function", Sfid::from_code)?,
            dst: register(&self.fields.dst)?,
            payload: register(&self.fields.src[0].operand)?
                .ok_or(DecodeError::Unsupported("a message with no payload"))?,
            second_payload: None,
            descriptor: self.descriptor(in_address),
            extended: ExtendedDescriptor::Imm { length: 0, function },
            end_of_thread: send::END_OF_THREAD.is_set(self.word),
            conditional,
        })
    }

    fn split_send(&self, conditional: bool) -> Result<Send> {
        let word = self.word;
        if self.fields.dst.indirect.is_set(word) || self.fields.src[0].operand.indirect.is_set(word)
        {
            return Err(DecodeError::Unsupported("a message outside directly named registers"));
        }
        let register = |is_grf: Field, reg| is_grf.is_set(word).then(|| self.grf(reg)).transpose();
        Ok(Send {
            sfid: self.code(fields::FUNCTION, "shared function", Sfid::from_code)?,
            dst: register(send::SPLIT_DST_IS_GRF, self.fields.dst.reg)?,
            payload: self.grf(self.fields.src[0].operand.reg)?,
            second_payload: register(send::SPLIT_SECOND_IS_GRF, send::SPLIT_SECOND_REG)?,
            descriptor: self.descriptor(send::SPLIT_DESCRIPTOR_IN_ADDRESS.is_set(word)),
            extended: if send::SPLIT_EXTENDED_IN_ADDRESS.is_set(word) {
                ExtendedDescriptor::Address { dword: send::SPLIT_ADDRESS_DWORD.get_byte(word) }
            } else {
                ExtendedDescriptor::Imm {
                    length: send::SPLIT_LENGTH.get_byte(word),
                    function: send::SPLIT_FUNCTION.get(word) as u16,
                }
            },
            end_of_thread: send::END_OF_THREAD.is_set(word),
            conditional,
        })
    }

    fn descriptor(&self, in_address: bool) -> Descriptor {
        if in_address {
            Descriptor::Address
        } else {
            Descriptor::Imm(send::DESCRIPTOR.get(self.word))
        }
    }

    fn operands(&self, count: usize, mode: Mode) -> Result<(Dst, Sources)> {
        let region = match mode {
            Mode::Align1 => DstRegion::Stride(stride(self.fields.dst.horizontal.get(self.word))),
            Mode::Align16 => DstRegion::Mask(self.fields.dst.channels.get_byte(self.word)),
            Mode::Macro => DstRegion::Macro(self.macro_acc(self.fields.dst.channels)?),
        };
        let dst = Dst {
            place: self.place(&self.fields.dst, mode)?,
            ty: self.ty(self.fields.dst.ty, self.fields.dst.types)?,
            region,
        };
        let src0 = self.src(&self.fields.src[0], mode)?;
        if count == 1 {
            return Ok((dst, Sources::One([src0])));
        }
        let src1 = self.src(&self.fields.src[1], mode)?;
        match (src0, src1) {
            (Src::Imm(_), _) => Err(DecodeError::Reserved("src0 register file", fields::FILE_IMM)),
            _ if src1.is_wide_immediate() => Err(DecodeError::Reserved(
                "src1 immediate type",
                self.fields.src[1].operand.ty.get(self.word),
            )),
            _ => Ok((dst, Sources::Two([src0, src1]))),
        }
    }

    fn grf(&self, field: Field) -> Result<Grf> {
        self.code(field, "register", |n| ((n as usize) < Grf::COUNT).then_some(Grf(n as u8)))
    }

    fn macro_acc(&self, field: Field) -> Result<Option<MacroAcc>> {
        match field.get_byte(self.word) & 0xF {
            number @ ..fields::NO_MACRO_ACC => Ok(Some(MacroAcc(number))),
            fields::NO_MACRO_ACC => Ok(None),
            number => Err(DecodeError::Reserved("macro accumulator", number.into())),
        }
    }

    fn place(&self, fields: &OperandFields, mode: Mode) -> Result<Place> {
        let word = self.word;
        let offset_mask = if mode == Mode::Align1 { !0 } else { !0xF };
        if fields.indirect.is_set(word) {
            let offset = sign_extend(gather(&fields.address_offset, word), 10) as i16;
            let word = fields.address_word.get_byte(word);
            return Ok(Place::Indirect { word, offset: offset & offset_mask });
        }
        let offset = fields.offset.get_byte(word) & offset_mask as u8;
        match fields.file.get(word) {
            fields::FILE_GRF => Ok(Place::Grf { reg: self.grf(fields.reg)?, offset }),
            fields::FILE_ARF if fields.reg.get(word) < 0x10 => Ok(Place::Null),
            fields::FILE_ARF => {
                let meaning = |number| Arf::from_number(number as u8);
                let reg = self.code(fields.reg, "architecture register", meaning)?;
                Ok(Place::Arf { reg, offset })
            }
            file => Err(DecodeError::Reserved("register file", file)),
        }
    }

    fn src(&self, fields: &SrcFields, mode: Mode) -> Result<Src> {
        let word = self.word;
        if fields.operand.file.get(word) == fields::FILE_IMM {
            return self.immediate(fields.operand.ty).map(Src::Imm);
        }
        Ok(Src::Reg(RegSrc {
            place: self.place(&fields.operand, mode)?,
            ty: self.ty(fields.operand.ty, fields.operand.types)?,
            region: self.region(fields, mode)?,
            negate: fields.negate.is_set(word),
            abs: fields.abs.is_set(word),
        }))
    }

    fn region(&self, fields: &SrcFields, mode: Mode) -> Result<Region> {
        let vertical =
            || self.code(fields.vertical, "vertical stride", |n| (n <= 6).then(|| stride(n)));
        Ok(match mode {
            Mode::Align1 => {
                let width = self.code(fields.width, "width", |n| (n <= 4).then(|| 1 << n))?;
                let horizontal = stride(fields.operand.horizontal.get(self.word));
                let indirect = fields.operand.indirect.is_set(self.word);
                if indirect && fields.vertical.get(self.word) == fields::VERTICAL_ROWS {
                    Region::Rows { width, horizontal }
                } else {
                    Region::Strided { vertical: vertical()?, width, horizontal }
                }
            }
            Mode::Align16 => Region::Swizzled {
                vertical: vertical()?,
                swizzle: Swizzle::from_code(gather(&fields.swizzle, self.word) as u8),
            },
            Mode::Macro => Region::Macro(self.macro_acc(fields.operand.channels)?),
        })
    }

    fn immediate(&self, ty: Field) -> Result<Imm> {
        let (narrow, wide) = (fields::IMM32.get(self.word), fields::IMM64.get_wide(self.word));
        self.code(ty, "immediate type", |code| {
            Some(match code {
                imm::UD => Imm::UD(narrow),
                imm::D => Imm::D(narrow as i32),
                imm::UW => Imm::UW(narrow as u16),
                imm::W => Imm::W(narrow as i16),
                imm::UV => Imm::UV(narrow),
                imm::VF => Imm::VF(narrow),
                imm::V => Imm::V(narrow),
                imm::F => Imm::F(narrow),
                imm::UQ => Imm::UQ(wide),
                imm::Q => Imm::Q(wide as i64),
                imm::DF => Imm::DF(wide),
                imm::HF => Imm::HF(narrow as u16),
                _ => return None,
            })
        })
    }

    fn ternary_operands(&self, is_macro: bool) -> Result<(Dst, Sources)> {
        if self.mode() == Mode::Align1 {
            return Err(DecodeError::Reserved("three-source access mode", 0));
        }
        let region = match ternary::DST_MASK.get_byte(self.word) {
            _ if is_macro => DstRegion::Macro(self.macro_acc(ternary::DST_MASK)?),
            0xF => DstRegion::Stride(1),
            mask => DstRegion::Mask(mask),
        };
        let place = self.grf(ternary::DST_REG)?.at(ternary::DST_DWORD.get(self.word) as usize * 4);
        let dst = Dst {
            place,
            ty: self.ty(self.fields.ternary.dst_type, self.fields.ternary.types)?,
            region,
        };
        let src = |index| self.ternary_src(index, is_macro).map(Src::Reg);
        Ok((dst, Sources::Three([src(0)?, src(1)?, src(2)?])))
    }

    fn ternary_src(&self, index: usize, is_macro: bool) -> Result<RegSrc> {
        let (word, shared) = (self.word, &self.fields.ternary);
        let fields = &shared.src[index];
        let is_half = index.checked_sub(1).and_then(|index| shared.is_half.get(index));
        let ty = match (self.ty(shared.src_type, shared.types)?, is_half) {
            (Type::F | Type::HF, Some(is_half)) if is_half.is_set(word) => Type::HF,
            (Type::HF, Some(_)) => Type::F,
            (ty, _) => ty,
        };
        let region = match Swizzle::from_code(fields.swizzle.get_byte(word)) {
            _ if is_macro => Region::Macro(self.macro_acc(fields.swizzle)?),
            _ if fields.replicate.is_set(word) => Region::SCALAR,
            Swizzle::XYZW => Region::new(4, 4, 1),
            swizzle => Region::Swizzled { vertical: (16 / ty.bytes().max(4)) as u8, swizzle },
        };
        Ok(RegSrc {
            place: self.grf(fields.reg)?.at(gather(&fields.word, word) as usize * 2),
            ty,
            region,
            negate: fields.negate.is_set(word),
            abs: fields.abs.is_set(word),
        })
    }
}

fn stride(code: u32) -> u8 {
    (1 << code) >> 1
}
