//! Enqueuing kernels, and the events of that. Each instruction becomes the call that clang makes.

use spirv::Op;

use super::types::{Kind, Type, space};
use super::value::Value;
use super::{Operation, Translator};
use crate::module::Words;
use crate::{Result, require};

/// OpenCL C's `ndrange_t`: the axes, then the offset, the global size and the local size.
const RANGE: &str = "{ i32, [3 x i64], [3 x i64], [3 x i64] }";
const RANGE_BYTES: u64 = 80;

impl<'a> Translator<'a> {
    pub(super) fn enqueue(&mut self, operation: &mut Operation<'a>) -> Result<Option<Value>> {
        let (int, generic) = (Type::int(32), Type::pointer(space::GENERIC));
        let (event, queue) = (Type::from(Kind::DeviceEvent), Type::from(Kind::Queue));
        let (name, result, params) = match operation.op {
            Op::GetDefaultQueue => ("_Z17get_default_queuev", queue, vec![]),
            Op::CreateUserEvent => ("_Z17create_user_eventv", event, vec![]),
            Op::IsValidEvent => ("_Z14is_valid_event12ocl_clkevent", Type::int(1), vec![event]),
            Op::EnqueueMarker => (
                "_Z14enqueue_marker9ocl_queuejPU3AS4K12ocl_clkeventPU3AS4S0_",
                int.clone(),
                vec![queue, int, generic.clone(), generic],
            ),
            Op::BuildNDRange => return self.build_range(operation).map(Some),
            Op::EnqueueKernel => return self.enqueue_kernel(operation).map(Some),
            _ => return self.block_query(operation),
        };
        let args = self.values(operation.operands.rest())?;
        self.checked_call(name, &result, &args, &params).map(Some)
    }

    pub(super) fn change_event(&mut self, op: Op, mut operands: Words) -> Result<()> {
        let all = [Kind::DeviceEvent.into(), Type::int(32), Type::pointer(space::GLOBAL)];
        let (name, count) = match op {
            Op::RetainEvent => ("_Z12retain_event12ocl_clkevent", 1),
            Op::ReleaseEvent => ("_Z13release_event12ocl_clkevent", 1),
            Op::SetUserEventStatus => ("_Z21set_user_event_status12ocl_clkeventi", 2),
            _ => ("_Z28capture_event_profiling_info12ocl_clkeventiPU3AS1v", 3),
        };
        let args = self.values(operands.rest())?;
        self.checked_call(name, &Kind::Void.into(), &args, &all[..count]).map(drop)
    }

    fn enqueue_kernel(&mut self, operation: &mut Operation) -> Result<Value> {
        let mut args = self.values(&operation.operands.array::<2>()?)?;
        args.push(self.range_operand(operation)?);
        args.extend(self.values(&operation.operands.array::<3>()?)?);
        args.extend(self.block_operands(operation)?);
        // The Khronos translator passes a pointer to each size.
        let ids = operation.operands.rest();
        let sizes = self.temporary(format_args!("[{} x i64]", ids.len()));
        for (index, mut size) in self.values(ids)?.into_iter().enumerate() {
            if size.ty.space().is_ok() {
                size = self.emit(&Type::int(64), format_args!("load i64, {size}"));
            }
            let size = self.resize(&size, 64, false)?;
            let place =
                self.emit(&sizes.ty, format_args!("getelementptr i64, {sizes}, i32 {index}"));
            self.effect(format_args!("store {size}, {place}"));
        }
        args.extend([Value::int(32, ids.len() as u64), sizes]);
        let [int, private, generic] =
            &[Type::int(32), Type::pointer(space::PRIVATE), Type::pointer(space::GENERIC)];
        let queue = &Kind::Queue.into();
        let params = [queue, int, private, int, generic, generic, generic, generic, int, private];
        self.checked_call("__enqueue_kernel_events_varargs", int, &args, &params.map(Type::clone))
    }

    fn block_query(&mut self, operation: &mut Operation) -> Result<Option<Value>> {
        let (name, takes_range) = match operation.op {
            Op::GetKernelWorkGroupSize => ("work_group_size", false),
            Op::GetKernelPreferredWorkGroupSizeMultiple => {
                ("preferred_work_group_size_multiple", false)
            }
            Op::GetKernelNDrangeSubGroupCount => ("sub_group_count_for_ndrange", true),
            Op::GetKernelNDrangeMaxSubGroupSize => ("max_sub_group_size_for_ndrange", true),
            _ => return Ok(None),
        };
        let range = takes_range.then(|| self.range_operand(operation)).transpose()?;
        let block = self.block_operands(operation)?;
        let args: Vec<_> = range.iter().chain(&block).collect();
        Ok(Some(self.external(&format!("__get_kernel_{name}_impl"), &Type::int(32), &args)))
    }

    /// The function and the literal of a block. The type of the literal gives its size.
    fn block_operands(&mut self, operation: &mut Operation) -> Result<[Value; 2]> {
        let [function, literal, _size, _alignment] = operation.operands.array()?;
        let ((result, params), literal) = (self.signature(function)?, self.value(literal)?);
        let generic = Type::pointer(space::GENERIC);
        let is_block = matches!(result.kind(), Kind::Void)
            && params.first() == Some(&generic)
            && params[1..].iter().all(|param| param.space() == Ok(space::LOCAL));
        require(is_block && literal.ty == generic, "its function is not that of a block")?;
        let (symbol, _) = self.function_symbol(function)?;
        Ok([
            Value::new(&generic, format_args!("addrspacecast (ptr {symbol} to {generic})")),
            literal,
        ])
    }

    /// The next operand as a pointer to a range. The Khronos translator passes one already.
    fn range_operand(&mut self, operation: &mut Operation) -> Result<Value> {
        let range = self.operand(operation)?;
        if range.ty.space() == Ok(space::PRIVATE) {
            return Ok(range);
        }
        require(range.ty.size() == RANGE_BYTES, "its range is no ndrange_t")?;
        let copy = self.temporary(RANGE);
        self.effect(format_args!("store {range}, {copy}"));
        Ok(copy)
    }

    fn build_range(&mut self, operation: &mut Operation) -> Result<Value> {
        let operands = self.values(&operation.operands.array::<3>()?)?;
        let axes = operands[0].ty.member_count().unwrap_or(1);
        require(axes <= 3 && operation.ty.size() == RANGE_BYTES, "it makes no ndrange_t")?;
        let range = self.temporary(RANGE);
        self.effect(format_args!("store {RANGE} zeroinitializer, {range}"));
        self.effect(format_args!("store i32 {axes}, {range}"));
        for (sizes, field) in operands.iter().zip([2, 3, 1]) {
            let is_sizes = sizes.ty == operands[0].ty && sizes.ty.size() == 8 * axes;
            require(is_sizes, "its sizes are not of 64 bits")?;
            let place = self.emit(
                &range.ty,
                format_args!("getelementptr {RANGE}, {range}, i32 0, i32 {field}"),
            );
            self.effect(format_args!("store {sizes}, {place}, align 8"));
        }
        Ok(self.emit(&operation.ty, format_args!("load {}, {range}", operation.ty)))
    }

    /// Private memory for a value of the type that LLVM spells `ty`.
    fn temporary(&mut self, ty: impl std::fmt::Display) -> Value {
        self.in_prologue(|this| this.allocate(ty, 8))
    }
}
