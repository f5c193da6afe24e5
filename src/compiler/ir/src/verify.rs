//! Checks what every pass may assume:
//!
//! - Each value and label is defined once, and used only where it is in scope.
//! - Jumps and loop entries pass as many values as their label takes, of the right types.
//! - Each instruction has the operand and result types that [`crate::op`] gives it.
//! - Launch values, images and samplers name arguments of the right kind.

use cruller_binary::{Access, ArgKind, Binding, ImageDim, Param};

use crate::{
    BinaryOp, BlockAccess, Condition, Conversion, Exit, Function, ImageAccess, Inst, Label,
    MemoryAccess, Op, Region, Space, Stmt, TexelKind, Type, UnaryOp, Value,
};

/// A broken invariant, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}, in {place}")]
pub struct VerifyError {
    /// What is wrong.
    pub problem: &'static str,
    /// The instruction or construct.
    pub place: String,
}

/// Checks `func`.
pub fn verify(func: &Function) -> Result<(), VerifyError> {
    let mut verifier = Verifier {
        func,
        values: vec![Scope::Unseen; func.values.count()],
        labels: vec![Scope::Unseen; func.values.label_count()],
        takes: vec![&[]; func.values.label_count()],
    };
    verifier.region(&func.body, &[])
}

type Check = Result<(), &'static str>;

fn require(holds: bool, problem: &'static str) -> Check {
    if holds { Ok(()) } else { Err(problem) }
}

fn at(place: &str, check: Check) -> Result<(), VerifyError> {
    check.map_err(|problem| VerifyError { problem, place: place.into() })
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Unseen,
    Open,
    Closed,
}

struct Verifier<'a> {
    func: &'a Function,
    values: Vec<Scope>,
    labels: Vec<Scope>,
    /// The values that a jump to each label defines.
    takes: Vec<&'a [Value]>,
}

impl<'a> Verifier<'a> {
    fn ty(&self, value: Value) -> Type {
        self.func.values.ty(value)
    }

    fn define(&mut self, values: &[Value], defined: &mut Vec<Value>) -> Check {
        for &value in values {
            require(self.func.values.as_const(value).is_none(), "a constant is defined")?;
            require(self.values[value.index()] == Scope::Unseen, "a value is defined twice")?;
            self.values[value.index()] = Scope::Open;
            defined.push(value);
        }
        Ok(())
    }

    fn uses(&self, values: &[Value]) -> Check {
        let visible = |value: &Value| {
            self.values[value.index()] == Scope::Open || self.func.values.as_const(*value).is_some()
        };
        require(values.iter().all(visible), "a value is used out of its scope")
    }

    fn passes(&self, args: &[Value], params: &[Value]) -> Check {
        self.uses(args)?;
        let ty = |value: &Value| self.ty(*value);
        require(args.iter().map(ty).eq(params.iter().map(ty)), "the values do not fit the label")
    }

    fn construct(
        &mut self,
        label: Label,
        takes: &'a [Value],
        body: &'a Region,
        params: &[Value],
    ) -> Result<(), VerifyError> {
        let unseen = self.labels[label.index()] == Scope::Unseen;
        at("a block or loop", require(unseen, "a label is defined twice"))?;
        self.labels[label.index()] = Scope::Open;
        self.takes[label.index()] = takes;
        self.region(body, params)?;
        self.labels[label.index()] = Scope::Closed;
        Ok(())
    }

    fn region(&mut self, region: &'a Region, params: &[Value]) -> Result<(), VerifyError> {
        let mut defined = Vec::new();
        at("a loop", self.define(params, &mut defined))?;
        for stmt in &region.stmts {
            match stmt {
                Stmt::Inst(inst) => {
                    let check = self.inst(inst);
                    check.and_then(|()| self.define(&inst.results, &mut defined)).map_err(
                        |problem| VerifyError {
                            problem,
                            place: format!("`{}`", inst.describe(&self.func.values)),
                        },
                    )?;
                }
                Stmt::Block(block) => {
                    self.construct(block.label, &block.results, &block.body, &[])?;
                    at("a block", self.define(&block.results, &mut defined))?;
                }
                Stmt::If(branch) => {
                    at("an if", self.uses(&[branch.cond]))?;
                    let is_bool = self.ty(branch.cond) == Type::Bool;
                    at("an if", require(is_bool, "the condition is not a bool"))?;
                    self.region(&branch.then, &[])?;
                }
            }
        }
        match &region.exit {
            Exit::Jump(jump) => {
                let label = jump.label.index();
                let open = self.labels[label] == Scope::Open;
                at("a jump", require(open, "the label does not enclose it"))?;
                at("a jump", self.passes(&jump.args, self.takes[label]))?;
            }
            Exit::Loop(repeat) => {
                at("a loop", self.passes(&repeat.inits, &repeat.params))?;
                self.construct(repeat.label, &repeat.params, &repeat.body, &repeat.params)?;
            }
            Exit::Return => {}
        }
        for value in defined {
            self.values[value.index()] = Scope::Closed;
        }
        Ok(())
    }

    fn inst(&self, inst: &Inst) -> Check {
        use Type::{Bool, F32, F64, I32, I64, Ptr};
        let operands = inst.op.operands();
        self.uses(&operands)?;
        let ins: Vec<Type> = operands.iter().map(|&value| self.ty(value)).collect();
        let outs: Vec<Type> = inst.results.iter().map(|&value| self.ty(value)).collect();
        let alike = |ty: Type| ins.iter().all(|&other| other == ty);
        let well_typed = match (&inst.op, &ins[..], &outs[..]) {
            (Op::Param(param), _, &[ty]) => {
                self.param(*param, ty)?;
                ty != Bool
            }
            (Op::LocalId(_) | Op::GroupId(_), _, [I32]) | (Op::GlobalId(_), _, [I64]) => true,
            (Op::SubGroupSize | Op::SubGroupLane | Op::Shuffle(..), _, [I32]) => alike(I32),
            (Op::Ballot(_), [Bool], [I32]) => true,
            (Op::Unary(op, _), _, &[ty]) => alike(ty) && unary_takes(*op, ty),
            (Op::Binary(op, ..), _, &[ty]) => alike(ty) && binary_takes(*op, ty),
            (Op::Fma(..) | Op::Mad(..), _, &[ty @ (F32 | F64)]) => alike(ty),
            (Op::Compare(condition, ..), &[a, b], [Bool]) => a == b && compares(*condition, a),
            (Op::Select(..), &[Bool, a, b], &[ty]) => a == ty && b == ty,
            (Op::Convert(conversion, _), &[from], &[to]) => converts(*conversion, from, to),
            (Op::Join(..), [I32, I32], [F64]) => true,
            (Op::PtrAdd(..), &[ptr @ Ptr(_), offset], &[ty]) => ty == ptr && offset == ptr.as_int(),
            (Op::Load(access), [Ptr(_)], components) => return components_fit(access, components),
            (Op::Store(access, _), [Ptr(space), components @ ..], []) => {
                components_fit(access, components)?;
                *space != Space::Constant
            }
            (
                Op::Atomic(..) | Op::CompareExchange { .. },
                [Ptr(Space::Global | Space::Local), words @ ..],
                &[old @ (I32 | I64)],
            ) => words.iter().all(|&ty| ty == old),
            (Op::Fence(_) | Op::Barrier(_), _, []) => true,
            (Op::ImageRead(access), _, texel) => {
                self.image(access, Access::Read, texel)?;
                alike(I32)
            }
            (Op::ImageSample(access, sampler), _, texel) => {
                self.image(access, Access::Read, texel)?;
                if let Binding::Arg(arg) = sampler {
                    require(self.arg(*arg)? == ArgKind::Sampler, "the argument is no sampler")?;
                }
                access.coords.dim() != ImageDim::D1Buffer && (alike(I32) || alike(F32))
            }
            (Op::ImageWrite(access, _), _, []) => {
                let (coords, texel) = ins.split_at(ins.len() - 4);
                self.image(access, Access::Write, texel)?;
                coords.iter().all(|&ty| ty == I32)
            }
            (Op::BlockLoad(access), place, components) => self.block(access, place, components)?,
            (Op::BlockStore(access, values), _, []) => {
                let (place, components) = ins.split_at(ins.len() - values.len());
                self.block(access, place, components)?
            }
            _ => false,
        };
        require(well_typed, "the types do not fit the operation")
    }

    fn block(
        &self,
        access: &BlockAccess,
        place: &[Type],
        components: &[Type],
    ) -> Result<bool, &'static str> {
        let count = components.len();
        require(count.is_power_of_two() && count <= Op::MAX_COMPONENTS, "no block has so many")?;
        let ty = components[0];
        let is_placed = match *access {
            BlockAccess::Buffer(_) => {
                place == [Type::Ptr(Space::Global)] && components != [Type::I8]
            }
            BlockAccess::Image(image, _) => {
                matches!(self.arg(image)?, ArgKind::Image(image) if image.dim == ImageDim::D2)
                    && place == [Type::I32; 4]
            }
        };
        Ok(is_placed && ty.is_int() && ty.bits() <= 32 && components.iter().all(|&it| it == ty))
    }

    fn arg(&self, index: u32) -> Result<ArgKind, &'static str> {
        let arg = self.func.signature.args.get(index as usize);
        arg.map(|arg| arg.kind).ok_or("there is no such argument")
    }

    fn param(&self, param: Param, ty: Type) -> Check {
        let fits = match param {
            Param::Value { arg, offset } => {
                let end = offset.saturating_add(ty.bytes());
                match self.arg(arg)? {
                    ArgKind::Value { size } => end <= size,
                    kind => kind == ArgKind::Queue && end <= 8,
                }
            }
            Param::Buffer { arg } => {
                matches!(self.arg(arg)?, ArgKind::Global | ArgKind::Constant | ArgKind::Pipe(_))
            }
            Param::LocalOffset { arg } => matches!(self.arg(arg)?, ArgKind::Local { .. }),
            Param::ValueBytes { arg } => {
                matches!(self.arg(arg)?, ArgKind::Value { size } if size % 4 == 0)
            }
            Param::Image { arg, .. } | Param::ImageData { arg } => {
                matches!(self.arg(arg)?, ArgKind::Image(_))
            }
            Param::Sampler { arg } => self.arg(arg)? == ArgKind::Sampler,
            _ => true,
        };
        require(fits, "the argument has no such value")
    }

    fn image(&self, access: &ImageAccess, needs: Access, texel: &[Type]) -> Check {
        let ArgKind::Image(image) = self.arg(access.image)? else {
            return Err("the argument is no image");
        };
        require(image.dim == access.coords.dim(), "the image has another dimension")?;
        require([needs, Access::ReadWrite].contains(&image.access), "the image forbids it")?;
        let component = if access.kind == TexelKind::Float { Type::F32 } else { Type::I32 };
        require(texel == [component; 4], "the texel is not four components of its kind")
    }
}

fn components_fit(access: &MemoryAccess, components: &[Type]) -> Check {
    require((1..=Op::MAX_COMPONENTS).contains(&components.len()), "too few or many components")?;
    let ty = components[0];
    let alike = components.iter().all(|&other| other == ty);
    require(alike && ty != Type::Bool, "the components are mixed, or bools")?;
    require(access.align.is_power_of_two() && access.align >= ty.bytes(), "a bad alignment")
}

fn has_arithmetic(ty: Type) -> bool {
    matches!(ty, Type::F32 | Type::F64)
}

fn unary_takes(op: UnaryOp, ty: Type) -> bool {
    use UnaryOp as U;
    match op {
        U::Clz | U::Ctz | U::Popcount | U::Abs => ty.is_int(),
        U::FNeg | U::FAbs | U::Floor | U::Ceil | U::RoundToZero | U::RoundToEven | U::Sqrt => {
            has_arithmetic(ty)
        }
        U::NativeRecip
        | U::NativeRsqrt
        | U::NativeExp2
        | U::NativeLog2
        | U::NativeSin
        | U::NativeCos => ty == Type::F32,
    }
}

fn binary_takes(op: BinaryOp, ty: Type) -> bool {
    match op {
        _ if op.is_float() => has_arithmetic(ty),
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor => ty.is_int() || ty == Type::Bool,
        _ => ty.is_int(),
    }
}

fn compares(condition: Condition, ty: Type) -> bool {
    if condition.is_float() { has_arithmetic(ty) } else { ty.is_int() || ty.space().is_some() }
}

fn converts(conversion: Conversion, from: Type, to: Type) -> bool {
    use Conversion as C;
    match conversion {
        C::Truncate => from.is_int() && to.is_int() && to.bits() < from.bits(),
        C::ZeroExtend | C::SignExtend => {
            (from.is_int() || from == Type::Bool) && to.is_int() && to.bits() > from.bits()
        }
        C::FloatToSigned | C::FloatToUnsigned => has_arithmetic(from) && to.is_int(),
        C::SignedToFloat | C::UnsignedToFloat => from.is_int() && has_arithmetic(to),
        C::FloatResize => {
            from.is_float() && to.is_float() && (from == Type::F32) != (to == Type::F32)
        }
        C::Bitcast => from != to && from.bits() == to.bits(),
    }
}
