//! Steps: the small vector operations that an arithmetic instruction is lowered to.
//!
//! A step reads packed values, works on eight channels at a time, and writes packed values. Each
//! is a closure specialised for its types, which the Rust compiler turns into vector code. Other
//! layouts, conversions and source modifiers are steps of their own, so the usual instruction,
//! with packed or scalar operands of one type, is a single step.

use bytemuck::{Pod, Zeroable};
use cruller_hw::Platform;
use cruller_hw::eu::{Dst, Inst, Type};

use super::operand::{destination_registers, destination_stride};
use super::registers::{
    ChannelGroup, FlagBits, FlagTest, Registers, TEMPORARY_BYTES, first_lanes, temporary,
};
use crate::host::has_avx2;

/// Takes the mask of channels and the offset of the result.
type Code = Box<dyn Fn(&mut Registers, u32, usize) + Send + Sync>;

/// One operation on the registers.
pub struct Step {
    code: Code,
    out: usize,
    /// The channels of its instruction.
    pub channels: ChannelGroup,
    /// Channels that run even when disabled: a temporary is quicker to fill than to merge.
    always: u32,
}

impl Step {
    /// Runs the step for the channels in `mask`.
    #[inline(always)]
    pub fn run(&self, registers: &mut Registers, mask: u32) {
        (self.code)(registers, mask | self.always, self.out);
    }
}

/// Where packed elements are.
#[derive(Clone)]
pub enum Slot {
    /// At an offset in the registers.
    Registers(usize),
    /// The same for every channel, at an offset in the registers.
    Scalar(usize),
    /// In the program.
    Constant(Box<[u8; TEMPORARY_BYTES]>),
}

impl Slot {
    /// The elements of channels `first` to `first + 7`.
    #[inline(always)]
    fn chunk<T: Pod>(&self, registers: &Registers, first: usize) -> [T; 8] {
        let (offset, length) = ((first & 24) * size_of::<T>(), 8 * size_of::<T>());
        bytemuck::pod_read_unaligned(match self {
            Self::Registers(start) => registers.bytes(start + offset, length),
            Self::Scalar(offset) => return [registers.get(*offset); 8],
            Self::Constant(bytes) => &bytes[offset..][..length],
        })
    }
}

/// Packed elements, one for each channel.
#[derive(Clone)]
pub struct Value {
    pub slot: Slot,
    pub ty: Type,
}

impl Value {
    /// The elements at `offset` in the registers.
    pub fn at(offset: usize, ty: Type) -> Self {
        Self { slot: Slot::Registers(offset), ty }
    }

    /// A constant with the given bits in each channel.
    pub fn constant(ty: Type, bits: impl Fn(usize) -> u64) -> Self {
        let mut bytes = Box::new([0; TEMPORARY_BYTES]);
        for (channel, element) in bytes.chunks_mut(ty.bytes()).take(32).enumerate() {
            element.copy_from_slice(&bits(channel).to_le_bytes()[..ty.bytes()]);
        }
        Self { slot: Slot::Constant(bytes), ty }
    }

    /// Whether the elements are the program's own registers, and not a copy.
    pub fn is_in_place(&self) -> bool {
        matches!(self.slot, Slot::Registers(at) | Slot::Scalar(at) if at < temporary(0))
    }

    /// The same bits as another type of the same size.
    pub fn retype(self, ty: Type) -> Self {
        Self { ty, ..self }
    }
}

/// Calls `body` with the first channel and the mask of each group of eight, up to the last
/// enabled channel.
#[inline(always)]
fn for_chunks(mut mask: u32, mut body: impl FnMut(usize, u8)) {
    let mut first = 0;
    while mask != 0 {
        body(first, mask as u8);
        mask >>= 8;
        first += 8;
    }
}

/// Evaluates `$body` with `$T` naming the Rust type that the arms give for `$value`.
macro_rules! with_type {
    ($value:expr, { $($pattern:pat => $type:ty),* }, $T:ident => $body:expr) => {
        match $value {
            $($pattern => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(super) use with_type;

/// [`with_type`] for the unsigned integer as wide as an EU type.
macro_rules! with_bits {
    ($ty:expr, $T:ident => $body:expr) => {
        with_type!($ty.bytes(), { 1 => u8, 2 => u16, 4 => u32, _ => u64 }, $T => $body)
    };
}
pub(super) use with_bits;

/// [`with_type`] for `F` and `DF`.
macro_rules! with_float {
    ($ty:expr, $T:ident => $body:expr) => {
        with_type!($ty, { Type::F => f32, _ => f64 }, $T => $body)
    };
}
pub(super) use with_float;

/// [`with_type`] for `D`, `UD`, `Q` and `UQ`.
macro_rules! with_integer {
    ($ty:expr, $T:ident => $body:expr) => {
        with_type!($ty, { Type::D => i32, Type::UD => u32, Type::Q => i64, _ => u64 }, $T => $body)
    };
}
pub(super) use with_integer;

/// Collects the steps of one instruction.
pub struct Builder {
    steps: Vec<Step>,
    pub platform: &'static Platform,
    /// The instruction's execution size.
    pub channels: usize,
    /// The bytes between the elements of its destination.
    pub destination_step: usize,
    pub writes_two_registers: bool,
    /// Whether operations on constants may be done now, under the default rounding mode.
    pub folds: bool,
    /// The temporaries in use, as a mask. One is free again once its value has been read.
    busy: u32,
}

impl Builder {
    /// Starts an instruction that writes `dst`.
    pub fn new(platform: &'static Platform, inst: &Inst, dst: &Dst) -> Self {
        let channels = inst.exec_size.channels();
        Self {
            steps: Vec::new(),
            platform,
            channels,
            destination_step: destination_stride(dst) * dst.ty.bytes(),
            writes_two_registers: destination_registers(dst, channels) > 1,
            folds: true,
            busy: 0,
        }
    }

    /// The steps, in order.
    pub fn finish(self) -> Vec<Step> {
        self.steps
    }

    /// Lets a later step overwrite the temporary of `value`, if it has one.
    fn release(&mut self, value: &Value) {
        if let Slot::Registers(offset) = value.slot
            && let Some(offset) = offset.checked_sub(temporary(0))
        {
            self.busy &= !(1 << (offset / TEMPORARY_BYTES));
        }
    }

    /// Adds a step that runs for exactly the enabled channels and makes no value.
    ///
    /// Only code that is inlined into `code` gets AVX2 instructions.
    pub fn effect(&mut self, code: impl Fn(&mut Registers, u32, usize) + Send + Sync + 'static) {
        #[target_feature(enable = "avx2,fma,f16c,bmi2")]
        fn wide(code: impl Fn(&mut Registers, u32, usize) + Send + Sync + 'static) -> Code {
            // A closure has the features of the function that it is written in.
            Box::new(move |registers, mask, out| code(registers, mask, out))
        }
        // SAFETY: the processor has the features.
        let code = if has_avx2() { unsafe { wide(code) } } else { Box::new(code) };
        self.steps.push(Step { code, out: 0, channels: ChannelGroup::default(), always: 0 });
    }

    /// Adds a step that stores a value for exactly the enabled channels, at the offset it is given.
    pub fn exact(
        &mut self,
        ty: Type,
        code: impl Fn(&mut Registers, u32, usize) + Send + Sync + 'static,
    ) -> Value {
        self.effect(code);
        self.allocate(ty, 0)
    }

    /// Gives the last step a temporary for its result.
    fn allocate(&mut self, ty: Type, always: u32) -> Value {
        let index = self.busy.trailing_ones();
        self.busy |= 1 << index;
        let out = temporary(index as usize);
        if let Some(step) = self.steps.last_mut() {
            (step.out, step.always) = (out, always);
        }
        Value::at(out, ty)
    }

    /// Adds a step that computes eight channels at a time, given the first of them.
    pub fn produce<R: Pod>(
        &mut self,
        ty: Type,
        compute: impl Fn(&Registers, usize) -> [R; 8] + Send + Sync + 'static,
    ) -> Value {
        self.effect(
            #[inline(always)]
            move |registers, mask, out| {
                if mask == 0xFFFF {
                    let (low, high) = (compute(registers, 0), compute(registers, 8));
                    return registers.set(out, [low, high]);
                }
                for_chunks(
                    mask,
                    #[inline(always)]
                    |first, mask| {
                        let values = compute(registers, first);
                        registers.set_masked(out + first * size_of::<R>(), values, mask);
                    },
                );
            },
        );
        self.allocate(ty, first_lanes(self.channels.max(8)))
    }

    /// Applies `function` to each channel of the inputs, which later steps may still read.
    pub fn map_keeping<A: Pod, R: Pod, const N: usize>(
        &mut self,
        inputs: [&Value; N],
        ty: Type,
        function: impl Fn([A; N]) -> R + Send + Sync + 'static,
    ) -> Value {
        let slots = inputs.map(|input| input.slot.clone());
        let result = self.produce(
            ty,
            #[inline(always)]
            move |registers, first| {
                let mut chunks = [[A::zeroed(); 8]; N];
                for input in 0..N {
                    chunks[input] = slots[input].chunk(registers, first);
                }
                let mut results = <[R; 8]>::zeroed();
                for (lane, result) in results.iter_mut().enumerate() {
                    let mut arguments = [A::zeroed(); N];
                    for input in 0..N {
                        arguments[input] = chunks[input][lane];
                    }
                    *result = function(arguments);
                }
                results
            },
        );
        self.fold(&inputs, result)
    }

    /// Applies `function` to each channel of the inputs, and uses them up.
    pub fn map<A: Pod, R: Pod, const N: usize>(
        &mut self,
        inputs: [&Value; N],
        ty: Type,
        function: impl Fn([A; N]) -> R + Send + Sync + 'static,
    ) -> Value {
        let result = self.map_keeping(inputs, ty, function);
        inputs.iter().for_each(|input| self.release(input));
        result
    }

    /// Replaces the last step by its result if it reads only constants.
    fn fold(&mut self, inputs: &[&Value], result: Value) -> Value {
        let constant = inputs.iter().all(|input| matches!(input.slot, Slot::Constant(_)));
        let Some(step) = self.steps.pop_if(|_| constant && self.folds) else { return result };
        let mut registers = Registers::new();
        step.run(&mut registers, 0);
        self.release(&result);
        let mut bytes = Box::new([0; TEMPORARY_BYTES]);
        bytes.copy_from_slice(registers.bytes(step.out, TEMPORARY_BYTES));
        Value { slot: Slot::Constant(bytes), ty: result.ty }
    }

    /// Sets the enabled channels' flag bits to the outcome of `test`.
    pub fn test<T: Pod>(
        &mut self,
        [a, b]: [&Value; 2],
        flag: FlagBits,
        test: impl Fn(T, T) -> bool + Send + Sync + 'static,
    ) {
        let (a, b) = (a.slot.clone(), b.slot.clone());
        self.effect(
            #[inline(always)]
            move |registers, mask, _| {
                let mut outcome = 0;
                for_chunks(
                    mask,
                    #[inline(always)]
                    |first, _| {
                        let (a, b) = (a.chunk(registers, first), b.chunk(registers, first));
                        let mut bits = 0;
                        for lane in 0..8 {
                            bits |= if test(a[lane], b[lane]) { 1u32 << lane } else { 0 };
                        }
                        outcome |= bits << first;
                    },
                );
                registers.set_flag(flag, outcome, mask);
            },
        );
    }

    /// Takes each channel from `yes` if it passes `test`, and otherwise from `no`.
    pub fn select(&mut self, test: FlagTest, yes: &Value, no: &Value) -> Value {
        let (ty, yes, no) = (yes.ty, yes.slot.clone(), no.slot.clone());
        with_bits!(ty, T => self.produce::<T>(
            ty,
            #[inline(always)]
            move |registers, first| {
                let passed = test.evaluate(registers) >> first;
                let (yes, mut result) = (yes.chunk(registers, first), no.chunk(registers, first));
                for lane in 0..8 {
                    let passed = passed & (1 << lane) != 0;
                    result[lane] = std::hint::select_unpredictable(passed, yes[lane], result[lane]);
                }
                result
            },
        ))
    }

    /// Stores the enabled channels of `value`, packed, at `offset`.
    ///
    /// With `in_place`, the step that computes the value may store it there itself.
    pub fn store(&mut self, value: &Value, offset: usize, in_place: bool) -> Value {
        let is_last = |step: &Step| matches!(value.slot, Slot::Registers(at) if at == step.out);
        if !(in_place
            && self.steps.last().is_some_and(|step| !value.is_in_place() && is_last(step)))
        {
            self.copy(value);
        }
        if let Some(step) = self.steps.last_mut() {
            (step.out, step.always) = (offset, 0);
        }
        Value::at(offset, value.ty)
    }

    /// Copies `value` to a new temporary.
    pub fn copy(&mut self, value: &Value) -> Value {
        let slot = value.slot.clone();
        with_bits!(value.ty, T => self.produce::<T>(
            value.ty,
            #[inline(always)]
            move |registers, first| slot.chunk(registers, first),
        ))
    }

    /// Stores each enabled channel of `value` at the offset that `place` gives for it.
    pub fn scatter(
        &mut self,
        value: &Value,
        place: impl Fn(&mut Registers, usize) -> usize + Send + Sync + 'static,
    ) {
        let slot = value.slot.clone();
        with_bits!(value.ty, T => self.effect(
            #[inline(always)]
            move |registers, mask, _| {
                for_chunks(
                    mask,
                    #[inline(always)]
                    |first, mask| {
                        let values: [T; 8] = slot.chunk(registers, first);
                        for (lane, value) in values.into_iter().enumerate() {
                            if mask & (1 << lane) != 0 {
                                let offset = place(registers, first + lane);
                                registers.set(offset, value);
                            }
                        }
                    },
                );
            },
        ));
    }
}
