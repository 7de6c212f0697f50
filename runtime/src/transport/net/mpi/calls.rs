//! The MPI functions that are used, in one form for every ABI.

use std::ffi::{c_char, c_int, c_void};

use super::Library;
use crate::Result;

/// An MPI object: an `int` in the MPICH family, and a pointer otherwise. A function may write either.
#[derive(Clone, Copy)]
#[repr(C)]
pub union Handle {
    narrow: c_int,
    wide: usize,
}

impl Handle {
    pub const UNSET: Self = Self { wide: 0 };

    #[inline(always)]
    pub(super) fn narrow(self) -> c_int {
        // SAFETY: every handle starts with all its bytes set, and any bits are a number.
        unsafe { self.narrow }
    }

    #[inline(always)]
    pub(super) fn wide(self) -> usize {
        // SAFETY: as in `narrow`.
        unsafe { self.wide }
    }

    pub(super) fn from_narrow(narrow: c_int) -> Self {
        let mut handle = Self::UNSET;
        handle.narrow = narrow;
        handle
    }

    pub(super) fn from_wide(wide: usize) -> Self {
        Self { wide }
    }
}

/// Room for the `MPI_Status` of any ABI.
pub(super) type Status = [u64; 4];

pub(super) type UserFunction =
    unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_int, *mut c_void);

/// How an argument is passed to a library with `int` handles, and to one with pointers.
pub(super) trait Argument {
    type Narrow;
    type Wide;

    fn narrow(self) -> Self::Narrow;
    fn wide(self) -> Self::Wide;
}

impl Argument for Handle {
    type Narrow = c_int;
    type Wide = usize;

    #[inline(always)]
    fn narrow(self) -> c_int {
        self.narrow()
    }

    #[inline(always)]
    fn wide(self) -> usize {
        self.wide()
    }
}

macro_rules! passed_alike {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> Argument for $type {
            type Narrow = Self;
            type Wide = Self;

            #[inline(always)]
            fn narrow(self) -> Self {
                self
            }

            #[inline(always)]
            fn wide(self) -> Self {
                self
            }
        }
    )*};
}

passed_alike!([] c_int, [] isize, [] UserFunction, [T] *const T, [T] *mut T);

type Function = unsafe extern "C" fn();

macro_rules! calls {
    ($($method:ident = $symbol:ident($($argument:ident: $type:ty),*);)*) => {
        pub(super) struct Functions {
            $($method: Function,)*
            pub error_string: unsafe extern "C" fn(c_int, *mut c_char, *mut c_int) -> c_int,
            /// `MPI_Op_c2f`, where handles are pointers.
            pub op_number: Option<unsafe extern "C" fn(usize) -> c_int>,
        }

        impl Functions {
            pub fn find(library: &libloading::os::unix::Library) -> Result<Self, libloading::Error> {
                // SAFETY: the symbols are functions, which are called only with their own signatures.
                unsafe {
                    Ok(Self {
                        $($method: *library.get(concat!(stringify!($symbol), "\0").as_bytes())?,)*
                        error_string: *library.get(b"MPI_Error_string\0")?,
                        op_number: library.get(b"MPI_Op_c2f\0").ok().map(|function| *function),
                    })
                }
            }
        }

        impl Library {$(
            /// # Safety
            ///
            #[doc = concat!("As the MPI standard says for `", stringify!($symbol), "`.")]
            #[inline]
            #[allow(clippy::too_many_arguments)]
            pub(super) unsafe fn $method(&self, $($argument: $type),*) -> Result<()> {
                type Narrow = unsafe extern "C" fn($(<$type as Argument>::Narrow),*) -> c_int;
                type Wide = unsafe extern "C" fn($(<$type as Argument>::Wide),*) -> c_int;
                let function = self.functions.$method;
                // SAFETY: this is the function's signature in the library's ABI, and the caller keeps
                // its contract.
                let code = unsafe {
                    if self.has_narrow_handles() {
                        std::mem::transmute::<Function, Narrow>(function)($(Argument::narrow($argument)),*)
                    } else {
                        std::mem::transmute::<Function, Wide>(function)($(Argument::wide($argument)),*)
                    }
                };
                if code == 0 { Ok(()) } else { Err(self.error(stringify!($symbol), code)) }
            }
        )*}
    };
}

calls! {
    init_thread = MPI_Init_thread(argc: *mut c_int, argv: *mut c_void, level: c_int, provided: *mut c_int);
    initialized = MPI_Initialized(flag: *mut c_int);
    finalized = MPI_Finalized(flag: *mut c_int);
    query_thread = MPI_Query_thread(provided: *mut c_int);
    get_version = MPI_Get_version(major: *mut c_int, minor: *mut c_int);
    finalize = MPI_Finalize();
    abort = MPI_Abort(comm: Handle, status: c_int);

    comm_dup = MPI_Comm_dup(comm: Handle, copy: *mut Handle);
    comm_split = MPI_Comm_split(comm: Handle, colour: c_int, key: c_int, part: *mut Handle);
    comm_group = MPI_Comm_group(comm: Handle, group: *mut Handle);
    group_incl = MPI_Group_incl(group: Handle, count: c_int, ranks: *const c_int, part: *mut Handle);
    group_free = MPI_Group_free(group: *mut Handle);
    comm_create_group = MPI_Comm_create_group(comm: Handle, group: Handle, tag: c_int, part: *mut Handle);
    comm_free = MPI_Comm_free(comm: *mut Handle);
    comm_rank = MPI_Comm_rank(comm: Handle, rank: *mut c_int);
    comm_size = MPI_Comm_size(comm: Handle, size: *mut c_int);
    comm_test_inter = MPI_Comm_test_inter(comm: Handle, flag: *mut c_int);
    comm_set_errhandler = MPI_Comm_set_errhandler(comm: Handle, handler: Handle);

    allgather = MPI_Allgather(from: *const u8, sent: c_int, sent_type: Handle, to: *mut u8, count: c_int, datatype: Handle, comm: Handle);
    iallreduce = MPI_Iallreduce(from: *const c_int, to: *mut c_int, count: c_int, datatype: Handle, op: Handle, comm: Handle, request: *mut Handle);
    bcast = MPI_Bcast(buffer: *mut u8, count: c_int, datatype: Handle, root: c_int, comm: Handle);
    ibarrier = MPI_Ibarrier(comm: Handle, request: *mut Handle);

    send = MPI_Send(from: *const u8, count: c_int, datatype: Handle, peer: c_int, tag: c_int, comm: Handle);
    recv = MPI_Recv(to: *mut u8, count: c_int, datatype: Handle, peer: c_int, tag: c_int, comm: Handle, status: *mut Status);
    wait = MPI_Wait(request: *mut Handle, status: *mut Status);
    isend = MPI_Isend(from: *const u8, count: c_int, datatype: Handle, peer: c_int, tag: c_int, comm: Handle, request: *mut Handle);
    issend = MPI_Issend(from: *const u8, count: c_int, datatype: Handle, peer: c_int, tag: c_int, comm: Handle, request: *mut Handle);
    irecv = MPI_Irecv(to: *mut u8, count: c_int, datatype: Handle, peer: c_int, tag: c_int, comm: Handle, request: *mut Handle);
    iprobe = MPI_Iprobe(peer: c_int, tag: c_int, comm: Handle, flag: *mut c_int, status: *mut Status);
    test = MPI_Test(request: *mut Handle, flag: *mut c_int, status: *mut Status);
    request_get_status = MPI_Request_get_status(request: Handle, flag: *mut c_int, status: *mut Status);
    testsome = MPI_Testsome(count: c_int, requests: *mut c_void, done: *mut c_int, indices: *mut c_int, statuses: *mut Status);
    cancel = MPI_Cancel(request: *mut Handle);
    get_count = MPI_Get_count(status: *const c_int, datatype: Handle, count: *mut c_int);

    type_create_hindexed = MPI_Type_create_hindexed(count: c_int, lengths: *const c_int, offsets: *const isize, old: Handle, new: *mut Handle);
    type_create_resized = MPI_Type_create_resized(old: Handle, lower: isize, extent: isize, new: *mut Handle);
    type_contiguous = MPI_Type_contiguous(count: c_int, old: Handle, new: *mut Handle);
    type_commit = MPI_Type_commit(datatype: *mut Handle);
    type_free = MPI_Type_free(datatype: *mut Handle);
    type_size = MPI_Type_size(datatype: Handle, size: *mut c_int);
    type_get_extent = MPI_Type_get_extent(datatype: Handle, lower: *mut isize, extent: *mut isize);
    type_get_name = MPI_Type_get_name(datatype: Handle, name: *mut c_char, len: *mut c_int);
    op_create = MPI_Op_create(function: UserFunction, commutes: c_int, op: *mut Handle);
    op_free = MPI_Op_free(op: *mut Handle);
}
