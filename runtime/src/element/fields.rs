//! Walks over the fields of an element. The derive lists the fields once, and the logic is here.
//!
//! A field of a packed struct may lie at any address, so nothing here relies on alignment.

use super::Reducible;

/// Something done to each field of an element.
pub trait FieldVisitor {
    /// Visits the `F` that lies `offset` bytes into the element.
    ///
    /// # Safety
    ///
    /// The element that the visitor was made for has such a field.
    unsafe fn field<F: Reducible>(&mut self, offset: usize);
}

/// Reads the `F` that lies `offset` bytes into an element.
///
/// # Safety
///
/// A value of `F` lies there.
#[inline(always)]
pub unsafe fn read_field<F>(element: *const u8, offset: usize) -> F {
    // SAFETY: the caller's promise.
    unsafe { element.add(offset).cast::<F>().read_unaligned() }
}

/// Writes the `F` that lies `offset` bytes into an element, but not its padding.
///
/// # Safety
///
/// There is writable room for an `F` there.
#[inline(always)]
pub unsafe fn write_field<F: Reducible>(element: *mut u8, offset: usize, value: F) {
    // SAFETY: the caller's promise, and `value` is a local that overlaps nothing.
    unsafe { F::copy_leaves(&value, element.add(offset).cast()) }
}

/// Copies from one element to another.
pub(super) struct CopyLeaves {
    pub from: *const u8,
    pub to: *mut u8,
}

impl FieldVisitor for CopyLeaves {
    #[inline(always)]
    unsafe fn field<F: Reducible>(&mut self, offset: usize) {
        // SAFETY: both elements have this field.
        unsafe { F::copy_leaves(self.from.add(offset).cast(), self.to.add(offset).cast()) }
    }
}

/// Finds whether every field holds a value.
pub(super) struct Validate {
    pub bytes: *const u8,
    pub valid: bool,
}

impl FieldVisitor for Validate {
    #[inline(always)]
    unsafe fn field<F: Reducible>(&mut self, offset: usize) {
        // SAFETY: the element has this field, initialised outside its padding.
        self.valid &= unsafe { F::is_valid(self.bytes.add(offset).cast()) };
    }
}

/// A valid placeholder value: all zeros, except that each enum has its first variant.
#[inline]
pub fn any_value<T: Reducible>() -> T {
    struct FirstVariants(*mut u8);

    impl FieldVisitor for FirstVariants {
        unsafe fn field<F: Reducible>(&mut self, offset: usize) {
            // SAFETY: the element has this field.
            unsafe { write_field(self.0, offset, any_value::<F>()) }
        }
    }

    T::VARIANTS.first().copied().unwrap_or_else(|| {
        let mut value = std::mem::MaybeUninit::<T>::zeroed();
        // SAFETY: a type without variants admits any bits or is made of its fields, which the visit writes.
        unsafe {
            if const { !T::SHAPE.any_bits } {
                T::visit_fields(&mut FirstVariants(value.as_mut_ptr().cast()));
            }
            value.assume_init()
        }
    })
}

/// Whether the bytes are those of one of `T::VARIANTS`.
///
/// # Safety
///
/// `T` is `bool` or a fieldless enum with no padding, and all the bytes are initialised.
#[inline(always)]
pub(super) unsafe fn is_variant<T: Reducible>(bytes: *const T) -> bool {
    // SAFETY: the caller's promise.
    let found = unsafe { tag(bytes) };
    // Tags are distinct, so if all are below their number they are exactly 0, 1, 2 and so on.
    let counts_from_zero = const {
        let (mut all, mut rest) = (true, T::VARIANTS);
        while let [variant, tail @ ..] = rest {
            // SAFETY: a variant has no padding.
            all &= unsafe { tag(variant) } < T::VARIANTS.len() as u128;
            rest = tail;
        }
        all
    };
    if counts_from_zero {
        found < T::VARIANTS.len() as u128
    } else {
        // SAFETY: a variant has no padding.
        T::VARIANTS.iter().any(|variant| unsafe { tag(variant) } == found)
    }
}

/// The bytes of a fieldless enum, as an unsigned number.
///
/// # Safety
///
/// All the bytes are initialised.
#[inline(always)]
const unsafe fn tag<T>(bytes: *const T) -> u128 {
    // SAFETY: each arm reads exactly the size of `T`, and an integer admits any bits.
    unsafe {
        match size_of::<T>() {
            0 => 0,
            1 => bytes.cast::<u8>().read() as u128,
            2 => bytes.cast::<u16>().read_unaligned() as u128,
            4 => bytes.cast::<u32>().read_unaligned() as u128,
            8 => bytes.cast::<u64>().read_unaligned() as u128,
            16 => bytes.cast::<u128>().read_unaligned(),
            _ => panic!("a fieldless enum is as large as an integer"),
        }
    }
}

/// The derive implements this for each element, which conflicts with the impl below if the element
/// has a `Deref`. So `a.field` in an op never runs a user's code.
pub trait ElementsMustNotImplementDeref {}

impl<T: std::ops::Deref> ElementsMustNotImplementDeref for T {}
