//! Writes a kernel as OpenCL C.

use std::collections::BTreeSet;

use crate::ast::{Block, Expr, Id, Kind, Layout, Object, Place, Program, Space, Statement, Type};
use crate::operators::SUB_GROUP_FUNCTIONS;

fn lane_suffix(ty: Type) -> String {
    if ty.lanes == 1 { String::new() } else { ty.lanes.to_string() }
}

fn type_name(ty: Type) -> String {
    let element = ["char", "short", "int", "long"][(ty.bits / 8).ilog2() as usize];
    format!("{}{element}{}", if ty.signed { "" } else { "u" }, lane_suffix(ty))
}

/// What converts a parenthesised expression to a type.
fn conversion(ty: Type) -> String {
    if ty.lanes == 1 {
        format!("({})", type_name(ty))
    } else {
        format!("convert_{}", type_name(ty))
    }
}

fn qualified_type(object: Object) -> String {
    let space = match object.space {
        Space::Private => "",
        Space::Local => "local ",
        Space::Global => "global ",
        Space::Constant => "constant ",
    };
    format!("{space}{}", type_name(object.ty))
}

fn declaration(object: Object, name: &str, length: usize) -> String {
    let scalar = length == 1 && object.space == Space::Private;
    let size = if scalar { String::new() } else { format!("[{length}]") };
    format!("{} {name}{size};", qualified_type(object))
}

struct Printer<'a> {
    program: &'a Program,
    /// The declarations of what the statements so far have used.
    declarations: BTreeSet<String>,
}

impl Printer<'_> {
    fn declare_structures(&mut self) {
        let fields = self.program.structure_copies(0).enumerate().map(|(field, (id, _))| {
            let object = self.program.objects[id];
            declaration(object, &format!("f{field}"), object.length)
        });
        self.declarations
            .insert(format!("struct {{ {} }} s0, s1;", Vec::from_iter(fields).join(" ")));
    }

    fn pointer(&mut self, pointer: usize) -> String {
        let pointee = self.program.objects[self.program.pointers[pointer]];
        let ty =
            if self.program.is_modern { type_name(pointee.ty) } else { qualified_type(pointee) };
        self.declarations.insert(format!("{ty} *p{pointer};"));
        format!("p{pointer}")
    }

    fn element(&mut self, id: usize, index: &str) -> String {
        let object = self.program.objects[id];
        let (item, items) = match object.space {
            Space::Local => ("member", self.program.group_items()),
            Space::Private => ("", 1),
            Space::Global | Space::Constant => ("item", self.program.items()),
        };
        let mut name = format!("o{id}");
        if let Layout::Field { structure, field } = object.layout {
            self.declare_structures();
            name = format!("s{structure}.f{field}");
        } else if matches!(object.space, Space::Private | Space::Local) {
            self.declarations.insert(declaration(object, &name, object.length * items));
        }
        match object.layout {
            Layout::ByItem => format!("{name}[{item} * {} + {index}]", object.length),
            Layout::ByCell => format!("{name}[{index} * {items} + {item}]"),
            Layout::Variable | Layout::Field { .. } if object.length == 1 => name,
            _ => format!("{name}[{index}]"),
        }
    }

    fn place(&mut self, place: &Place) -> String {
        match place {
            Place::Pointee(pointer) => format!("(*{})", self.pointer(*pointer)),
            Place::Element(id, index) => {
                let index = self.expr(index);
                self.element(*id, &index)
            }
        }
    }

    /// Text that binds as tightly as a cast.
    fn expr(&mut self, expr: &Expr) -> String {
        let operands = Vec::from_iter(expr.operands.iter().map(|operand| self.expr(operand)));
        let (ty, name) = (expr.ty, type_name(expr.ty));
        let operation = |text: &str| {
            // Narrow scalars would be promoted to `int`, which may not overflow.
            let bits = if ty.lanes == 1 { ty.bits.max(32) } else { ty.bits };
            let text = text.replace("$U", &conversion(Type { bits, signed: false, ..ty }));
            let text = text.replace("$F", "convert_float$N").replace("$D", "convert_double$N");
            let text = text.replace("$N", &lane_suffix(ty)).replace("$a", &operands[0]);
            format!("{}({})", conversion(ty), text.replace("$b", &operands[operands.len() - 1]))
        };
        match &expr.kind {
            Kind::Constant(value @ 0..) if ty == Type::INT => value.to_string(),
            Kind::Constant(value) if ty.lanes == 1 => format!("({name}){:#x}", *value as u64),
            Kind::Constant(value) => {
                format!("({name})({})", self.expr(&Expr::constant(ty.scalar(), *value)))
            }
            Kind::Id(Id::Global(axis)) => format!("(int)get_global_id({axis})"),
            Kind::Id(Id::Local(axis)) => format!("(int)get_local_id({axis})"),
            Kind::Id(Id::Group(axis)) => format!("(int)get_group_id({axis})"),
            Kind::Id(Id::Item) => "item".into(),
            Kind::Argument(index) => format!("a{index}"),
            Kind::Load(place) => self.place(place),
            Kind::Unary(op) => operation(op.text),
            Kind::Binary(op) => operation(op.text),
            Kind::Cast => operation("$a"),
            Kind::Reinterpret => format!("as_{name}({})", operands[0]),
            Kind::Select => {
                format!("({name})({} ? {} : {})", operands[0], operands[1], operands[2])
            }
            Kind::Swizzle(lanes) => {
                format!(
                    "({}).s{}",
                    operands[0],
                    String::from_iter(lanes.iter().map(usize::to_string))
                )
            }
            Kind::Lane => format!("({})[{}]", operands[0], operands[1]),
            Kind::Vector => format!("({name})({})", operands.join(", ")),
        }
    }

    fn block(&mut self, block: &Block) -> String {
        let text =
            Vec::from_iter(block.iter().map(|statement| self.statement(statement))).join("\n");
        text.lines().map(|line| format!("  {line}\n")).collect()
    }

    fn statement(&mut self, statement: &Statement) -> String {
        match statement {
            Statement::Assign(place, value) => {
                format!("{} = {};", self.place(place), self.expr(value))
            }
            Statement::AssignLane(place, lane, value) => {
                format!("{}.s{lane} = {};", self.place(place), self.expr(value))
            }
            Statement::Point(pointer, place) => {
                format!("{} = &{};", self.pointer(*pointer), self.place(place))
            }
            Statement::CopyStructure(to) => {
                self.declare_structures();
                format!("s{to} = s{};", 1 - to)
            }
            Statement::AtomicAdd(place, value) => {
                format!("atomic_add(&{}, {});", self.place(place), self.expr(value))
            }
            Statement::Exchange { to, value, from } => {
                let (name, items) = (type_name(value.ty), self.program.group_items());
                self.declarations.insert(format!("local {name} shared_{name}[{items}];"));
                let (to, value, from) = (self.place(to), self.expr(value), self.expr(from));
                format!(
                    "shared_{name}[member] = {value};\nbarrier(CLK_LOCAL_MEM_FENCE);\n\
                     {to} = shared_{name}[{from}];\nbarrier(CLK_LOCAL_MEM_FENCE);"
                )
            }
            Statement::Collective(to, function, value) => {
                format!("{} = work_group_{}({});", self.place(to), function.name, self.expr(value))
            }
            Statement::If(condition, then, otherwise) => {
                let text = format!("if ({}) {{\n{}}}", self.expr(condition), self.block(then));
                if otherwise.is_empty() {
                    text
                } else {
                    format!("{text} else {{\n{}}}", self.block(otherwise))
                }
            }
            Statement::For { counter, bound, body } => {
                let (i, bound) = (self.element(*counter, "0"), self.expr(bound));
                format!("for ({i} = 0; {i} < {bound}; {i}++) {{\n{}}}", self.block(body))
            }
            Statement::Switch(selector, cases) => {
                let arms = String::from_iter(cases.iter().enumerate().map(|(index, case)| {
                    let label = if index + 1 == cases.len() {
                        "default".into()
                    } else {
                        format!("case {index}")
                    };
                    format!("{label}:;\n{}", self.block(case))
                }));
                format!("switch ({}) {{\n{arms}}}", self.expr(selector))
            }
            Statement::Break => "break;".into(),
            Statement::Continue => "continue;".into(),
            Statement::Return => "return;".into(),
            Statement::Label(label) => format!("label{label}:;"),
            Statement::Goto(label) => format!("goto label{label};"),
        }
    }
}

/// The options that a program is built with.
pub fn options(program: &Program) -> &'static str {
    if program.is_modern { "-cl-std=CL3.0" } else { "" }
}

/// The source of a program, whose kernel is called `test`.
pub fn source(program: &Program) -> String {
    let mut printer = Printer { program, declarations: BTreeSet::new() };
    let body = printer.block(&program.body);
    let declarations =
        String::from_iter(printer.declarations.iter().map(|line| format!("  {line}\n")));
    let buffers =
        program.buffers().map(|id| format!("{} *o{id}", qualified_type(program.objects[id])));
    let scalars = (0..program.arguments.len()).map(|index| format!("uint a{index}"));
    let halves =
        if body.contains("half") { "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" } else { "" };
    let functions = if body.contains("own_") { SUB_GROUP_FUNCTIONS } else { "" };
    format!(
        "// Global size {:?}, group size {:?}, scalar arguments {:?}, options {:?}.\n\
         {halves}{functions}kernel void test({}) {{\n  \
           int item = get_global_id(1) * get_global_size(0) + get_global_id(0);\n  \
           int member = get_local_id(1) * get_local_size(0) + get_local_id(0);\n\
         {declarations}{body}}}\n",
        program.global_size(),
        program.group_size,
        program.arguments,
        options(program),
        Vec::from_iter(buffers.chain(scalars)).join(", "),
    )
}
