//! Seeded random instructions that iga can spell. They need not obey the rules on regions.

use cruller_hw::Generation::{self, Gen8, Gen9};
use cruller_hw::eu::*;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// The same `count` instructions on every run.
pub fn instructions(generation: Generation, count: usize) -> Vec<Inst> {
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[generation as u8; 32]);
    let mut random = Random { rng, generation, is_plain: false };
    let all = std::iter::repeat_with(|| random.inst());
    all.filter(|inst| encode(generation, inst).is_ok()).take(count).collect()
}

struct Random {
    rng: TestRng,
    generation: Generation,
    /// Whether the current instruction keeps to common values, which the compact form can hold.
    is_plain: bool,
}

impl Random {
    fn below(&mut self, limit: usize) -> u8 {
        (self.rng.next_u32() as usize % limit) as u8
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[usize::from(self.below(choices.len()))]
    }

    fn is_unusual(&mut self) -> bool {
        self.below(if self.is_plain { 24 } else { 3 }) == 0
    }

    /// One of `common`, or sometimes one of `all`.
    fn usually<T: Copy>(&mut self, common: &[T], all: &[T]) -> T {
        let choices = if self.is_unusual() { all } else { common };
        self.pick(choices)
    }

    fn inst(&mut self) -> Inst {
        self.is_plain = self.below(3) != 0;
        let flag = self.usually(&[Flag::F0_0], Flag::ALL);
        let op = match self.below(10) {
            0 => self.send(),
            1 => self.math(),
            _ => self.alu(flag),
        };
        let (is_send, is_ternary) = match op {
            Op::Alu(alu) => (false, alu.sources.len() == 3),
            _ => (matches!(op, Op::Send(_)), false),
        };
        let wide = [ExecSize::Simd8, ExecSize::Simd16];
        // Three-source instructions are Align16, which has few predicates and no single channel.
        let (sizes, controls) = match is_ternary {
            true => (&wide[..], &[PredicateControl::Normal][..]),
            false => (ExecSize::ALL, &PredicateControl::ALL[..13]),
        };
        let exec_size = if self.below(3) == 0 { self.pick(sizes) } else { self.pick(&wide) };
        // For Haswell, iga drops the nibble control.
        let group = exec_size.channels().max(if self.generation < Gen8 { 8 } else { 4 });
        let channel_offset = u8::from(self.is_unusual()) * self.below(32 / group) * group as u8;
        let is_csel = matches!(op, Op::Alu(Alu { op: AluOp::Csel, .. }));
        let predicate = (!is_csel && self.below(4) == 0).then(|| Predicate {
            flag,
            control: self.usually(&controls[..1], controls),
            invert: self.is_unusual(),
        });
        let hints = Hints {
            no_dependency_clear: !is_send && self.is_unusual(),
            no_dependency_check: !is_send && self.is_unusual(),
            thread: (!is_send && self.is_unusual()).then(|| self.pick(ThreadControl::ALL)),
            breakpoint: self.is_unusual(),
        };
        Inst { op, exec_size, channel_offset, no_mask: self.below(3) == 0, predicate, hints }
    }

    fn grf(&mut self) -> Grf {
        Grf(self.below(Grf::COUNT))
    }

    fn ty(&mut self, usual: Type) -> Type {
        use Type::*;
        self.usually(&[usual], &[UB, B, UW, W, UD, D, UQ, Q, HF, F, DF])
    }

    fn place(&mut self, ty: Type) -> Place {
        let is_offset = self.below(4) == 0;
        let offset = u8::from(is_offset) * self.below(Grf::BYTES / ty.bytes()) * ty.bytes() as u8;
        match self.is_unusual().then(|| self.below(3)) {
            Some(0) => {
                Place::Indirect { word: self.below(16), offset: self.rng.next_u32() as i16 >> 6 }
            }
            Some(1) if ty.bytes() == 4 => self
                .pick(&[Arf::Accumulator(0), Arf::Accumulator(1), Arf::Flag(1), Arf::Address])
                .into(),
            _ => Place::Grf { reg: self.grf(), offset },
        }
    }

    fn dst(&mut self, ty: Type) -> Dst {
        Dst::new(self.place(ty), ty, self.usually(&[1], &[1, 2, 4]))
    }

    fn reg_src(&mut self, ty: Type, has_modifiers: bool) -> RegSrc {
        let place = self.place(ty);
        let (width, horizontal) = (self.pick(&[1, 2, 4, 8, 16]), self.pick(&[0, 1, 2, 4]));
        let any = Region::new(self.pick(&[0, 1, 2, 4, 8, 16, 32]), width, horizontal);
        let region = match place {
            Place::Indirect { .. } if self.below(2) == 0 => Region::Rows { width, horizontal },
            _ if self.below(4) == 0 => any,
            _ => self.pick(&[Region::SCALAR, Region::new(8, 8, 1)]),
        };
        let [negate, abs] = [(); 2].map(|()| has_modifiers && self.is_unusual());
        RegSrc { place, ty, region, negate, abs }
    }

    fn imm(&mut self, ty: Type) -> Imm {
        let bits = self.rng.next_u64();
        let bits = if self.is_plain { (bits as i64 >> 50) as u64 } else { bits };
        match ty {
            Type::UB => Imm::UV(bits as u32),
            Type::B => self.pick(&[Imm::V(bits as u32), Imm::VF(bits as u32)]),
            Type::UW => Imm::UW(bits as u16),
            Type::W => Imm::W(bits as i16),
            Type::UD => Imm::UD(bits as u32),
            Type::D => Imm::D(bits as i32),
            Type::UQ => Imm::UQ(bits),
            Type::Q => Imm::Q(bits as i64),
            Type::HF => Imm::HF(bits as u16),
            Type::F => Imm::F(bits as u32),
            // Haswell has it in `dim`, which iga cannot assemble.
            Type::DF if self.generation < Gen8 => Imm::F(bits as u32),
            Type::DF => Imm::DF(bits),
        }
    }

    fn alu(&mut self, flag: Flag) -> Op {
        use AluOp::*;
        let (op, ty) = match self.below(4) {
            0 => (self.pick(&[Frc, Rndu, Rndd, Rnde, Rndz, Cmpn, Mad, Lrp, Csel, Dp4]), Type::F),
            1 => {
                let ops = [Not, And, Or, Xor, Shr, Shl, Asr, Avg, Mach, Lzd, Fbh, Fbl, Cbit];
                let rare = [Bfrev, Bfe, Bfi1, Bfi2, Addc, Subb];
                (self.pick(&[&ops[..], &rare].concat()), self.pick(&[Type::D, Type::UD]))
            }
            _ => (
                self.pick(&[Mov, Sel, Cmp, Add, Mul, Mac]),
                self.pick(&[Type::D, Type::UD, Type::F]),
            ),
        };
        let is_bitwise = matches!(op, Bfrev | Bfe | Bfi1 | Bfi2 | Fbh | Fbl | Cbit | Addc | Subb);
        let is_numeric = !is_bitwise && !op.is_logic();
        let (dst, sources) = match op.sources() {
            3 if op == Mad && self.is_unusual() => self.ternary_operands(Type::DF, true),
            3 => self.ternary_operands(ty, is_numeric),
            count => {
                let [dst, first, last] = [(); 3].map(|()| self.ty(ty));
                let last = match self.below(3) {
                    0 => self.imm(last).into(),
                    _ => match self.reg_src(last, is_numeric) {
                        // Only src0 can be an architecture register.
                        src @ RegSrc { place: Place::Arf { .. }, .. } if count == 2 => {
                            RegSrc { place: self.grf().into(), ..src }.into()
                        }
                        src => src.into(),
                    },
                };
                let first = self.reg_src(first, is_numeric).into();
                (
                    self.dst(dst),
                    if count == 1 { Sources::One([last]) } else { Sources::Two([first, last]) },
                )
            }
        };
        let has_condition =
            matches!(op, Cmp | Cmpn | Csel) || !is_bitwise && op != Mach && self.is_unusual();
        let condition = self.pick(Condition::ALL);
        Op::Alu(Alu {
            saturate: is_numeric && !matches!(op, Cmp | Cmpn | Frc) && self.is_unusual(),
            cond_mod: has_condition.then_some(CondMod { condition, flag }),
            acc_write: self.is_unusual(),
            ..Alu::new(op, dst, sources)
        })
    }

    fn ternary_operands(&mut self, ty: Type, has_modifiers: bool) -> (Dst, Sources) {
        let dst = Dst::new(self.grf().at(self.usually(&[0], &[16])), ty, 1);
        let sources = [(); 3].map(|()| {
            let (offset, region) = match self.below(3) {
                0 => (usize::from(self.below(8)) * 4, Region::SCALAR),
                _ => (self.pick(&[0, 16]), Region::new(4, 4, 1)),
            };
            let place = self.grf().at(offset);
            RegSrc { place, region, ..self.reg_src(ty, has_modifiers) }.into()
        });
        (dst, Sources::Three(sources))
    }

    fn math(&mut self) -> Op {
        let function = self.pick(&MathFn::ALL[..12]);
        let ty = if function >= MathFn::IntDivBoth { Type::D } else { Type::F };
        let [first, second] = [(); 2].map(|()| {
            let src = self.reg_src(ty, self.generation >= Gen8);
            RegSrc { place: self.grf().into(), region: Region::new(8, 8, 1), ..src }.into()
        });
        let sources = if function.sources() == 1 {
            Sources::One([first])
        } else {
            Sources::Two([first, second])
        };
        let dst = Dst::new(self.grf(), ty, 1);
        Op::Math { function, dst, sources, saturate: self.is_unusual(), early_out: None }
    }

    fn send(&mut self) -> Op {
        let is_split = self.generation >= Gen9 && self.below(2) == 0;
        let bits = Descriptor::Imm(self.rng.next_u32() >> 3);
        Op::Send(Send {
            sfid: self.pick(&[Sfid::Sampler, Sfid::Gateway, Sfid::DataPort0, Sfid::DataPort1]),
            dst: (self.below(4) != 0).then(|| self.grf()),
            payload: self.grf(),
            second_payload: is_split.then(|| self.grf()),
            descriptor: self.usually(&[bits], &[Descriptor::Address]),
            extended: ExtendedDescriptor::with_length(u8::from(is_split) * self.below(16)),
            end_of_thread: self.is_unusual(),
            conditional: self.is_unusual(),
        })
    }
}
