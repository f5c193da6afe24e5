//! Copies to and from the addresses that an ioctl's argument holds.

use bytemuck::Pod;

use super::Errno;

/// Copies `size` bytes. A null address is `EFAULT`.
///
/// # Safety
/// Each address is null or has `size` accessible bytes.
pub unsafe fn copy(from: *const u8, to: *mut u8, size: usize) -> Result<(), Errno> {
    match size {
        0 => Ok(()),
        _ if from.is_null() || to.is_null() => Err(Errno(libc::EFAULT)),
        _ => {
            // SAFETY: the caller's promise.
            unsafe { from.copy_to(to, size) };
            Ok(())
        }
    }
}

/// Reads `count` values.
///
/// # Safety
/// As [`copy`].
pub unsafe fn read<T: Pod>(address: u64, count: usize) -> Result<Vec<T>, Errno> {
    let mut values = Vec::new();
    values.try_reserve_exact(count).map_err(|_| Errno(libc::ENOMEM))?;
    values.resize(count, T::zeroed());
    // SAFETY: the caller's promise; any bytes are a valid `T`.
    unsafe { copy(address as _, values.as_mut_ptr().cast(), size_of_val(&*values)) }?;
    Ok(values)
}

/// Writes `values`.
///
/// # Safety
/// As [`copy`].
pub unsafe fn write<T: Pod>(address: u64, values: &[T]) -> Result<(), Errno> {
    // SAFETY: the caller's promise.
    unsafe { copy(values.as_ptr().cast(), address as _, size_of_val(values)) }
}
