//! Elements and ops as MPI's own datatypes and ops.

use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;

use super::calls::UserFunction;
use super::closures::{self, Arguments, Slot};
use super::{Handle, Library};
use crate::Result;
use crate::element::{ElementType, Kind, Leaf, Reducible, Shape};
use crate::error::error;
use crate::op::{Op, Reduction};

/// Elements that a kernel can't use where they lie are copied out in blocks of this size.
const BLOCK_BYTES: usize = 8 << 10;
/// The largest `MPI_MAX_OBJECT_NAME` of the three ABIs.
const MAX_NAME_BYTES: usize = 128;

/// Appends the runs of bytes that are no padding, for an element at `offset`, in ascending order.
fn runs(shape: &Shape, offset: usize, all: &mut Vec<Range<usize>>) {
    match shape.kind {
        Kind::Array { item, len } if shape.padded => {
            (0..len).for_each(|index| runs(item, offset + index * item.size, all));
        }
        Kind::Struct(fields) if shape.padded => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|field| field.offset);
            fields.iter().for_each(|field| runs(field.shape, offset + field.offset, all));
        }
        _ => match all.last_mut() {
            Some(last) if last.end == offset => last.end += shape.size,
            _ => all.push(offset..offset + shape.size),
        },
    }
}

/// The bytes of an element that are no padding.
fn filled_bytes(shape: &Shape) -> usize {
    match shape.kind {
        Kind::Array { item, len } if shape.padded => len * filled_bytes(item),
        Kind::Struct(fields) if shape.padded => {
            fields.iter().map(|field| filled_bytes(field.shape)).sum()
        }
        _ => shape.size,
    }
}

/// A committed datatype that has the element's extent, and leaves out its padding.
///
/// # Safety
///
/// MPI is started, and this thread may call it.
pub unsafe fn export_datatype(library: &Library, element: &ElementType) -> Result<Handle> {
    let size = c_int::try_from(element.size).ok().filter(|&size| size > 0).ok_or_else(|| {
        let (name, size) = ((element.name)(), element.size);
        error!(Limit, "datatype: {name} has {size} bytes, and MPI takes 1 to {}", c_int::MAX)
    })?;
    let mut all = Vec::new();
    runs(element.shape, 0, &mut all);
    let (lengths, offsets): (Vec<_>, Vec<_>) =
        all.iter().map(|run| (run.len() as c_int, run.start as isize)).unzip();
    let (byte, mut filled, mut datatype) = (library.constants.byte, Handle::UNSET, Handle::UNSET);
    // SAFETY: the caller's promise. Both arrays have a place for each run.
    unsafe {
        if element.shape.padded {
            let count = all.len() as c_int;
            library.type_create_hindexed(
                count,
                lengths.as_ptr(),
                offsets.as_ptr(),
                byte,
                &mut filled,
            )?;
            library.type_create_resized(filled, 0, size as isize, &mut datatype)?;
            library.type_free(&mut filled)?;
        } else {
            library.type_contiguous(size, byte, &mut datatype)?;
        }
        library.type_commit(&mut datatype)?;
    }
    Ok(datatype)
}

/// # Safety
///
/// MPI is started, and this thread may call it.
pub unsafe fn export_op<T: Reducible, O: Op<T>>(library: &Library, op: O) -> Result<Handle> {
    Reduction::new(&op).check_rows(&"op", 0)?;
    let (function, slot): (UserFunction, _) = if const { size_of::<O>() == 0 } {
        (without_parameters::<T, O>, None)
    } else {
        // SAFETY: the slot passes on what MPI passes.
        let slot = Slot::fill(move |arguments| unsafe { call(op, arguments) })?;
        (slot.function(), Some(slot))
    };
    let (commutes, mut handle) = (O::LAWS.commutative.is_claimed(), Handle::UNSET);
    // SAFETY: the caller's promise. The function has the signature that MPI asks for.
    unsafe { library.op_create(function, commutes.into(), &mut handle) }?;
    // Open MPI's handles are addresses, which need not come again. Its Fortran handles do.
    let number = match library.functions.op_number.filter(|_| !library.has_narrow_handles()) {
        // SAFETY: the caller's promise, and this is the function's signature.
        Some(number) => unsafe { number(library.raw(handle)) as usize },
        None => library.raw(handle),
    };
    let noted = closures::note_handle(number, slot);
    if noted.is_err() {
        // SAFETY: the caller's promise, and nothing else has the handle.
        unsafe { library.op_free(&mut handle) }?;
    }
    noted.map(|()| handle)
}

unsafe extern "C" fn without_parameters<T: Reducible, O: Op<T>>(
    earlier: *mut c_void,
    later: *mut c_void,
    len: *mut c_int,
    datatype: *mut c_void,
) {
    // SAFETY: only an op with no bytes is exported so, and it passes on what MPI passes.
    unsafe { call::<T, O>(std::mem::zeroed(), (earlier, later, len, datatype)) }
}

/// Computes `later = op(earlier, later)`. It can return no error, so a mistake ends the application.
///
/// # Safety
///
/// The arguments are two buffers, and a count of a datatype that each holds.
unsafe fn call<T: Reducible, O: Op<T>>(op: O, (earlier, later, len, datatype): Arguments) {
    // SAFETY: the caller's promise.
    let outcome = unsafe {
        elements_in(datatype, ElementType::of::<T>()).and_then(|each| {
            // MPI may cut a buffer between any two items of its datatype.
            Reduction::new(&op).check_rows(&"its datatype", each)?;
            reduce(&op, earlier.cast(), later.cast(), each * *len as usize)
        })
    };
    if let Err(error) = outcome {
        eprintln!("reducible: the exported op {}: {error}", std::any::type_name::<O>());
        std::process::abort();
    }
}

/// Whether every leaf of an element is `wanted`.
fn is_made_of(shape: &Shape, wanted: &impl Fn(Leaf) -> bool) -> bool {
    match shape.kind {
        Kind::Leaf(leaf) => wanted(leaf),
        Kind::Array { item, .. } => is_made_of(item, wanted),
        Kind::Struct(fields) => fields.iter().all(|field| is_made_of(field.shape, wanted)),
        Kind::Enum(_) => wanted(Leaf::Isize),
    }
}

/// Whether the predefined datatype with this name and size can hold an element's numbers. Its size alone
/// does not tell a `long double` or a complex `double` from a `Quad`.
fn can_hold(name: &str, size: usize, shape: &Shape) -> bool {
    let float_bytes = |leaf| match leaf {
        Leaf::F32 | Leaf::ComplexF32 => Some(4),
        Leaf::F64 | Leaf::ComplexF64 => Some(8),
        Leaf::Quad | Leaf::ComplexQuad => Some(16),
        _ => None,
    };
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let is_float = has(&["FLOAT", "DOUBLE", "REAL", "COMPLEX"]);
    let is_mixed = is_float && name.ends_with("_INT");
    let numbers = (1 + usize::from(has(&["COMPLEX"]))) * (1 + usize::from(has(&["MPI_2"])));
    if !name.starts_with("MPI_") || is_mixed {
        return true;
    }
    // On x86 a `long double` has 80 bits.
    let is_foreign =
        has(&["LONG_DOUBLE"]) && cfg!(any(target_arch = "x86", target_arch = "x86_64"));
    !is_foreign
        && is_made_of(shape, &|leaf| float_bytes(leaf) == is_float.then_some(size / numbers))
}

/// How many elements one item of a datatype holds. A code may pass its own datatype for them.
///
/// # Safety
///
/// `datatype` points to a datatype's handle.
unsafe fn elements_in(datatype: *const c_void, element: &ElementType) -> Result<usize> {
    let library = Library::in_process()?.expect("the op was made with a library");
    let (mut size, mut lower, mut extent, mut name) = (0, 0, 0, [0u8; MAX_NAME_BYTES]);
    // SAFETY: the caller's promise. A user function may call MPI, except to communicate.
    unsafe {
        let datatype = if library.has_narrow_handles() {
            Handle::from_narrow(*datatype.cast())
        } else {
            Handle::from_wide(*datatype.cast())
        };
        library.type_size(datatype, &mut size)?;
        library.type_get_extent(datatype, &mut lower, &mut extent)?;
        library.type_get_name(datatype, name.as_mut_ptr().cast(), &mut 0)?;
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
    if !can_hold(&name, size as usize, element.shape) {
        return Err(error!(InvalidArgument, "{name} does not hold {}", (element.name)()));
    }
    let count = (extent as usize).checked_div(element.size).unwrap_or(0);
    let sizes = [element.size, filled_bytes(element.shape)].map(|each| count.wrapping_mul(each));
    if lower == 0 && extent as usize == sizes[0] && sizes.contains(&(size as usize)) {
        return Ok(count);
    }
    Err(error!(
        InvalidArgument,
        "a datatype of size {size} and extent {extent} is no run of {}, which has {} bytes",
        (element.name)(),
        element.size
    ))
}

/// # Safety
///
/// They are disjoint runs of `count` elements, initialised outside the padding, and `later` is
/// writable. MPI's own buffers need not be aligned, and may end before the last element's padding.
unsafe fn reduce<T: Reducible, O: Op<T>>(
    op: &O,
    earlier: *const T,
    later: *mut T,
    count: usize,
) -> Result<()> {
    let element = ElementType::of::<T>();
    let run_kernel = |earlier: *const T, later: *mut T, count| {
        let runs = [earlier, later.cast_const()];
        // SAFETY: both are aligned runs of `count` elements, which are checked before they are used.
        unsafe {
            if !T::SHAPE.any_bits && !runs.iter().all(|run| element.all_valid(run.cast(), count)) {
                return Err(error!(
                    InvalidArgument,
                    "a buffer holds bytes that are no {}",
                    (element.name)()
                ));
            }
            crate::op::run(op, later, earlier, later, count);
        }
        Ok(())
    };
    if earlier.is_aligned() && later.is_aligned() && !T::SHAPE.padded {
        return run_kernel(earlier, later, count);
    }
    let block = Reduction::new(op).whole_rows((BLOCK_BYTES / element.size.max(1)).min(count));
    let mut staging = Box::<[T]>::new_uninit_slice(2 * block);
    let (left, right) = staging.split_at_mut(block);
    let [left, right] =
        [left, right].map(|half: &mut [MaybeUninit<T>]| half.as_mut_ptr().cast::<T>());
    for first in (0..count).step_by(block) {
        let len = block.min(count - first);
        // SAFETY: every run has `len` elements here, and `copy_leaves` needs no alignment.
        let copy = |from: *const T, to: *mut T| unsafe {
            (0..len).for_each(|at| T::copy_leaves(from.wrapping_add(at), to.wrapping_add(at)));
        };
        copy(earlier.wrapping_add(first), left);
        copy(later.wrapping_add(first), right);
        run_kernel(left, right, len)?;
        copy(right, later.wrapping_add(first));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Complex, Loc, Quad};

    #[test]
    fn a_predefined_datatype_must_hold_the_elements_numbers() {
        for (name, size, shape, expected) in [
            ("MPI_REAL16", 16, Quad::SHAPE, true),
            ("MPI_C_DOUBLE_COMPLEX", 16, Complex::<f64>::SHAPE, true),
            ("MPI_2DOUBLE_PRECISION", 16, <[f64; 2]>::SHAPE, true),
            ("MPI_DOUBLE_INT", 12, Loc::<f64, i32>::SHAPE, true),
            ("MPI_INT64_T", 8, i64::SHAPE, true),
            ("", 16, Quad::SHAPE, true),
            ("MPI_C_DOUBLE_COMPLEX", 16, Quad::SHAPE, false),
            ("MPI_LONG", 8, f64::SHAPE, false),
            ("MPI_DOUBLE", 8, i64::SHAPE, false),
            ("MPI_DOUBLE", 8, f32::SHAPE, false),
        ] {
            assert_eq!(can_hold(name, size, shape), expected, "{name} for {}", shape.name);
        }
        assert!(!cfg!(target_arch = "x86_64") || !can_hold("MPI_LONG_DOUBLE", 16, Quad::SHAPE));
    }
}
