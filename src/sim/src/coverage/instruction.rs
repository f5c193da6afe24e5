//! The forms of instructions and messages. They leave out register numbers and immediates' values.

use cruller_hw::Platform;
use cruller_hw::eu::{
    Alu, Arf, Descriptor, Dst, DstRegion, Imm, Inst, Op, Place, RegSrc, Region, Send, Src, Target,
    Type,
};
use cruller_hw::message::{Message, MessageDescriptor};
use cruller_hw::state::RoundingMode;

use super::state::fields;
use crate::eu::FloatMode;

/// The forms of an instruction that runs with `control` in `cr0.0`.
pub fn forms(inst: &Inst, is_compact: bool, control: u32) -> Vec<String> {
    let (name, class) = name_and_class(&inst.op);
    let (width, offset) = (inst.exec_size, inst.channel_offset);
    let mask = if inst.no_mask { " NoMask" } else { "" };
    let mut forms =
        vec![format!("opcode {name}"), format!("channels {class} ({width}|M{offset}){mask}")];
    if let Some(predicate) = inst.predicate {
        let invert = if predicate.invert { "~" } else { "" };
        forms.push(format!("predicate {class} {invert}{}", predicate.control));
        forms.push(format!("flag read {}", predicate.flag));
    }
    let hints = [
        inst.hints.no_dependency_check.then_some("NoDDChk"),
        inst.hints.no_dependency_clear.then_some("NoDDClr"),
        inst.hints.thread.map(|control| control.name()),
        is_compact.then_some("Compacted"),
    ];
    forms.extend(hints.into_iter().flatten().map(|hint| format!("option {class} {hint}")));
    if let Op::Alu(Alu { dst, sources, saturate, .. }) | Op::Math { dst, sources, saturate, .. } =
        &inst.op
    {
        forms.extend(operand_forms(inst, &name, dst, sources));
        forms.extend(saturate.then(|| format!("modifier {name} sat {}", dst.ty)));
        forms.extend(float_mode_forms(dst, sources, control));
    }
    if let Op::Alu(alu) = &inst.op {
        if let Some(test) = alu.cond_mod {
            forms.push(format!("modifier {name} {} {}", test.condition, alu.sources[0].ty()));
            forms.push(format!("flag write {}", test.flag));
        }
        forms.extend(alu.acc_write.then(|| format!("modifier {name} AccWrEn {}", alu.dst.ty)));
    }
    forms
}

/// The mnemonic, and the class of the instructions whose controls work alike.
fn name_and_class(op: &Op) -> (String, String) {
    let name = match op {
        Op::Alu(alu) => {
            let class = if alu.sources.len() == 3 { "ternary" } else { "alu" };
            return (alu.op.to_string(), class.into());
        }
        Op::Math { function, .. } => return (format!("math.{function}"), "math".into()),
        Op::Send(send) => {
            let name = if send.second_payload.is_some() { "sends" } else { "send" };
            let source = if send.descriptor == Descriptor::Address { " a0" } else { "" };
            return (format!("{name}{source}"), "send".into());
        }
        Op::Branch(branch) if branch.branch_control => format!("{}.b", branch.op),
        Op::Branch(branch) => branch.op.to_string(),
        Op::Jump(Target::Offset(_)) => "jmpi".into(),
        Op::Jump(Target::Reg(_)) => "jmpi register".into(),
        Op::Call { absolute, .. } => if *absolute { "calla" } else { "call" }.into(),
        Op::Return { .. } => "ret".into(),
        Op::Wait { .. } => "wait".into(),
        Op::Nop => "nop".into(),
    };
    (name.clone(), name)
}

fn operand_forms(inst: &Inst, name: &str, dst: &Dst, sources: &[Src]) -> Vec<String> {
    let types: Vec<_> = sources.iter().map(|src| src.ty().to_string()).collect();
    let widest = sources.iter().map(|src| src.ty().bytes()).fold(dst.ty.bytes(), usize::max);
    let mut forms = vec![
        format!("types {name} {} <- {}", dst.ty, types.join(" ")),
        format!("width {name} ({}) {}-bit", inst.exec_size, widest * 8),
    ];
    forms.extend(register(dst.place, dst.ty).map(|it| format!("register write {it}")));
    let ternary = if sources.len() == 3 { " ternary" } else { "" };
    let region = format!("region{ternary} ({}) {}", inst.exec_size, destination(dst));
    for src in sources {
        match src {
            Src::Imm(imm) => {
                forms.push(format!("immediate {}", immediate_type(*imm)));
                forms.extend((sources.len() == 1).then(|| format!("{region} <- immediate")));
            }
            Src::Reg(src) => {
                forms.push(format!("{region} <- {}", source(src)));
                forms.extend(register(src.place, src.ty).map(|it| format!("register read {it}")));
                forms.extend(src.negate.then(|| format!("modifier {name} negate {}", src.ty)));
                forms.extend(src.abs.then(|| format!("modifier {name} abs {}", src.ty)));
            }
        }
    }
    forms
}

fn immediate_type(imm: Imm) -> String {
    match imm {
        Imm::UV(_) => "uv".into(),
        Imm::V(_) => "v".into(),
        Imm::VF(_) => "vf".into(),
        _ => imm.ty().to_string(),
    }
}

/// An architecture register. The dwords of the state and control registers have nothing in common.
fn register(place: Place, ty: Type) -> Option<String> {
    match place {
        Place::Arf { reg: reg @ (Arf::State(_) | Arf::Control), offset } => {
            Some(format!("{reg}.{}", offset / 4))
        }
        Place::Arf { reg: reg @ Arf::Accumulator(_), .. } => Some(format!("{reg}:{ty}")),
        Place::Arf { reg, .. } => Some(format!("{reg}:{}", ty.bytes() * 8)),
        _ => None,
    }
}

fn addressing(place: Place) -> &'static str {
    if matches!(place, Place::Indirect { .. }) { "[a0]" } else { "" }
}

fn destination(dst: &Dst) -> String {
    let region = match dst.region {
        DstRegion::Stride(stride) => format!("<{stride}>"),
        DstRegion::Mask(0xF) => ".xyzw".into(),
        DstRegion::Mask(_) => ".masked".into(),
        DstRegion::Macro(_) => ".mme".into(),
    };
    format!("{}{region}:{}", addressing(dst.place), dst.ty.bytes() * 8)
}

fn source(src: &RegSrc) -> String {
    let region = match src.region {
        Region::Strided { vertical, width, horizontal } => {
            format!("<{vertical};{width},{horizontal}>")
        }
        Region::Rows { width, horizontal } => format!("<{width},{horizontal}>"),
        Region::Swizzled { vertical, .. } => format!("<{vertical}>.swizzled"),
        Region::Macro(_) => ".mme".into(),
    };
    format!("{}{region}:{}", addressing(src.place), src.ty.bytes() * 8)
}

/// The rounding and the treatment of denormals that each type of float in an instruction gets.
fn float_mode_forms(dst: &Dst, sources: &[Src], control: u32) -> Vec<String> {
    let rounding = RoundingMode::ALL[(control >> FloatMode::ROUNDING_SHIFT & 3) as usize];
    let mut forms = Vec::new();
    for ty in sources.iter().map(Src::ty).chain([dst.ty]) {
        let bit = match ty {
            Type::DF => 6,
            Type::F => 7,
            Type::HF => 10,
            _ => continue,
        };
        forms.push(format!("mode {ty} rounding={rounding}"));
        forms.push(format!("mode {ty} denormals={}", control >> bit & 1));
    }
    forms
}

/// The forms of the message that `send`, the operation of `inst`, makes with `descriptor`.
pub fn message_forms(
    platform: &Platform,
    inst: &Inst,
    send: &Send,
    descriptor: u32,
) -> Vec<String> {
    let Ok(decoded) = MessageDescriptor::decode(platform.generation, send.sfid, descriptor) else {
        return Vec::new();
    };
    let text = format!("{:?}", decoded.message);
    let name = text.split(' ').next().unwrap_or_default();
    let mut form = format!("message {name}");
    let mut forms = Vec::new();
    for (field, value) in fields(&text) {
        match field {
            "offset" | "sampler" => {}
            // An atomic's operation is independent of its addressing.
            "op" if !matches!(decoded.message, Message::Sample { .. }) => {
                forms.push(format!("message {name} op={value}"));
            }
            _ => form += &format!(" {field}={}", without_index(value)),
        }
    }
    form += if decoded.header { " header" } else { "" };
    let split = if send.second_payload.is_some() { "sends" } else { "send" };
    forms.push(format!("message {name} by {split} ({})", inst.exec_size));
    if matches!(decoded.message, Message::Sample { .. }) {
        forms.push(format!("{form} response={}", decoded.response_length));
    }
    forms.push(form);
    forms
}

/// Takes the index out of a binding table entry such as `A32(Bound(7))`.
fn without_index(value: &str) -> String {
    let Some((before, index)) = value.split_once("Bound(") else { return value.into() };
    format!("{before}Bound{}", index.split_once(')').map_or("", |(_, after)| after))
}
