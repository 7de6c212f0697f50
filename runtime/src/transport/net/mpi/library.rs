//! Loading an MPI library, telling its ABI, and its life.

use std::ffi::{OsStr, c_int, c_void};
use std::sync::OnceLock;

use libloading::os::unix::{self, RTLD_GLOBAL, RTLD_LAZY};

use super::calls::{Functions, Handle};
use crate::error::error;
use crate::{Error, Result};

/// The largest `MPI_MAX_ERROR_STRING` of the three ABIs.
const MAX_ERROR_BYTES: usize = 512;
/// Eight times the largest `MPI_MAX_LIBRARY_VERSION_STRING` of the three, since the ABI may be another.
const MAX_DESCRIPTION_BYTES: usize = 64 << 10;

/// A process has one MPI, which is never unloaded.
static LOADED: OnceLock<Library> = OnceLock::new();

/// A binary interface to MPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    Mpich,
    OpenMpi,
    /// That of the MPI 5 standard.
    Standard,
}

impl Abi {
    /// The file names of its libraries.
    pub fn sonames(self) -> &'static [&'static str] {
        match (self, cfg!(target_os = "macos")) {
            (Self::Mpich, false) => &["libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"],
            (Self::OpenMpi, false) => &["libmpi.so.40", "libmpi_ibm.so.3"],
            (Self::Standard, false) => &["libmpi_abi.so.1"],
            (Self::Mpich, true) => &["libmpi.12.dylib"],
            (Self::OpenMpi, true) => &["libmpi.40.dylib"],
            (Self::Standard, true) => &["libmpi_abi.1.dylib"],
        }
    }
}

impl std::fmt::Display for Abi {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Mpich => "the MPICH family",
            Self::OpenMpi => "Open MPI",
            Self::Standard => "the standard ABI",
        })
    }
}

/// Which threads may call MPI.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadLevel {
    OneThread,
    /// Any, one at a time.
    Serialized,
    Multiple,
}

/// The values in which the ABIs differ.
pub(super) struct Constants {
    pub world: Handle,
    pub null_comm: Handle,
    pub byte: Handle,
    pub int: Handle,
    pub min: Handle,
    pub errors_return: Handle,
    pub errors_are_fatal: Handle,
    pub any_source: c_int,
    /// `MPI_THREAD_SERIALIZED` and `MPI_THREAD_MULTIPLE`.
    pub thread_levels: [c_int; 2],
    /// The size of a status, and the place of its source, in `int`s.
    pub status_ints: usize,
    pub source_at: usize,
}

impl Constants {
    fn of(abi: Abi, library: &unix::Library) -> Result<Self, libloading::Error> {
        let object = |name: &str| {
            // SAFETY: only the symbol's address is used.
            let symbol = unsafe { library.get::<*mut c_void>(name.as_bytes()) }?;
            Ok(Handle::from_wide(symbol.into_raw().expose_provenance()))
        };
        Ok(match abi {
            Abi::Mpich => Self {
                world: Handle::from_narrow(0x4400_0000),
                null_comm: Handle::from_narrow(0x0400_0000),
                byte: Handle::from_narrow(0x4c00_010d),
                int: Handle::from_narrow(0x4c00_0405),
                min: Handle::from_narrow(0x5800_0002),
                errors_return: Handle::from_narrow(0x5400_0001),
                errors_are_fatal: Handle::from_narrow(0x5400_0000),
                any_source: -2,
                thread_levels: [2, 3],
                status_ints: 5,
                source_at: 2,
            },
            Abi::OpenMpi => Self {
                world: object("ompi_mpi_comm_world")?,
                null_comm: object("ompi_mpi_comm_null")?,
                byte: object("ompi_mpi_byte")?,
                int: object("ompi_mpi_int")?,
                min: object("ompi_mpi_op_min")?,
                errors_return: object("ompi_mpi_errors_return")?,
                errors_are_fatal: object("ompi_mpi_errors_are_fatal")?,
                any_source: -1,
                thread_levels: [2, 3],
                status_ints: 4 + size_of::<usize>() / size_of::<c_int>(),
                source_at: 0,
            },
            Abi::Standard => Self {
                world: Handle::from_wide(0x101),
                null_comm: Handle::from_wide(0x100),
                byte: Handle::from_wide(0x247),
                int: Handle::from_wide(0x209),
                min: Handle::from_wide(0x22),
                errors_return: Handle::from_wide(0x143),
                errors_are_fatal: Handle::from_wide(0x141),
                any_source: -1,
                thread_levels: [2048, 4096],
                status_ints: 8,
                source_at: 0,
            },
        })
    }
}

/// The process's MPI.
pub struct Library {
    pub abi: Abi,
    /// How it was found, for messages.
    pub name: String,
    pub(super) functions: Functions,
    pub(super) constants: Constants,
}

fn has(library: &unix::Library, symbol: &str) -> bool {
    // SAFETY: the symbol is not used.
    unsafe { library.get::<*mut c_void>(symbol.as_bytes()) }.is_ok()
}

fn abi_of(library: &unix::Library) -> Result<Abi, String> {
    type GetVersion = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
    let (mut major, mut minor) = (-1, -1);
    // SAFETY: this is the function's signature, and it may be called at any time.
    unsafe {
        if let Ok(get_version) = library.get::<GetVersion>(b"MPI_Abi_get_version\0") {
            get_version(&mut major, &mut minor);
        } else if is_named_like_the_standard_abi(library) {
            return Err("it has a draft of the standard ABI, whose constants differ".into());
        }
    }
    match major {
        1 => Ok(Abi::Standard),
        2.. => Err(format!("it has version {major} of the standard ABI, and only 1 is known")),
        _ if has(library, "ompi_mpi_comm_self") => Ok(Abi::OpenMpi),
        _ => {
            // MPICH's header defines `MPI_DUP_FN` as this symbol, so its ABI has it. A wrapper such as
            // MPItrampoline may quote MPICH's name, but lacks the symbol.
            let about = self_description(library);
            let is_kin =
                ["MPICH", "MVAPICH", "Intel(R) MPI"].iter().any(|name| about.contains(name));
            if is_kin && has(library, "MPIR_Dup_fn") {
                return Ok(Abi::Mpich);
            }
            let name = about.lines().next().unwrap_or_default().trim();
            Err(format!(
                "it calls itself {name:?}, and has neither Open MPI's ABI, MPICH's nor the standard one"
            ))
        }
    }
}

fn self_description(library: &unix::Library) -> String {
    type Describe = unsafe extern "C" fn(*mut u8, *mut c_int) -> c_int;
    let mut text = vec![0; MAX_DESCRIPTION_BYTES];
    // SAFETY: this is the function's signature in any ABI, and it may be called at any time.
    unsafe {
        if let Ok(describe) = library.get::<Describe>(b"MPI_Get_library_version\0") {
            describe(text.as_mut_ptr(), &mut 0);
        }
    }
    std::ffi::CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into()
}

fn is_named_like_the_standard_abi(library: &unix::Library) -> bool {
    // SAFETY: the symbol's address is only looked up. On success `dladdr` fills in the record, whose
    // file name is a C string.
    unsafe {
        let Ok(symbol) = library.get::<*mut c_void>(b"MPI_Init_thread\0") else { return false };
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(symbol.into_raw(), &mut found) != 0
            && std::ffi::CStr::from_ptr(found.dli_fname).to_string_lossy().contains("libmpi_abi.")
    }
}

impl Library {
    /// The MPI that this process has loaded or was linked with, if there is one.
    pub fn in_process() -> Result<Option<&'static Self>> {
        if let Some(loaded) = LOADED.get() {
            return Ok(Some(loaded));
        }
        // An interpreter's extension module may have loaded one without making its symbols global.
        let sonames = [Abi::OpenMpi, Abi::Mpich, Abi::Standard].into_iter().flat_map(Abi::sonames);
        // SAFETY: nothing is loaded, so no initialiser runs.
        let private = sonames.flat_map(|name| unsafe {
            unix::Library::open(Some(name), RTLD_LAZY | libc::RTLD_NOLOAD)
        });
        let mut libraries = std::iter::once(unix::Library::this()).chain(private);
        let Some(library) = libraries.find(|library| has(library, "MPI_Init_thread")) else {
            return Ok(None);
        };
        Self::keep(library, "the MPI that the program is linked with".into()).map(Some).map_err(
            |cause| error!(Transport, "can't use the MPI that the program is linked with: {cause}"),
        )
    }

    /// Loads the library with this path or soname.
    pub fn open(name: &OsStr) -> Result<&'static Self, String> {
        // SAFETY: an MPI library's initialisers have no preconditions. Open MPI's plugins need its
        // symbols to be global.
        let library = unsafe { unix::Library::open(Some(name), RTLD_LAZY | RTLD_GLOBAL) };
        let name = name.to_string_lossy();
        Self::keep(library.map_err(|cause| cause.to_string())?, name.to_string())
            .map_err(|cause| format!("{name}: {cause}"))
    }

    fn keep(library: unix::Library, name: String) -> Result<&'static Self, String> {
        let incomplete = |cause| format!("it is no MPI library, or is older than MPI 3 ({cause})");
        let functions = Functions::find(&library).map_err(incomplete)?;
        let abi = abi_of(&library)?;
        // A program that is linked with Open MPI holds its own copies of the predefined objects.
        let program = unix::Library::this();
        let objects = if has(&program, "ompi_mpi_comm_world") { &program } else { &library };
        let constants = Constants::of(abi, objects).map_err(incomplete)?;
        library.into_raw();
        Ok(LOADED.get_or_init(|| Self { abi, name, functions, constants }))
    }

    #[inline(always)]
    pub(super) fn has_narrow_handles(&self) -> bool {
        self.abi == Abi::Mpich
    }

    /// A handle that C has cast to `uintptr_t`.
    pub fn handle(&self, raw: usize) -> Handle {
        if self.has_narrow_handles() {
            Handle::from_narrow(raw as c_int)
        } else {
            Handle::from_wide(raw)
        }
    }

    /// The inverse of [`handle`](Self::handle).
    pub fn raw(&self, handle: Handle) -> usize {
        if self.has_narrow_handles() { handle.narrow() as usize } else { handle.wide() }
    }

    pub fn world(&self) -> Handle {
        self.constants.world
    }

    #[cold]
    pub(super) fn error(&self, call: &str, code: c_int) -> Error {
        let (mut text, mut len) = ([0u8; MAX_ERROR_BYTES + 1], 0);
        // SAFETY: the buffer holds the longest message.
        unsafe { (self.functions.error_string)(code, text.as_mut_ptr().cast(), &mut len) };
        let text = String::from_utf8_lossy(text.get(..len as usize).unwrap_or_default());
        error!(Transport, "{call} failed with code {code}: {text}")
    }

    /// In MPICH 5.0.2 over UCX, a receive from any source never finishes if its message came first from
    /// another host. 4.0.2, which implements MPI 4.0, is sound; the versions between are not known.
    pub(super) fn may_lose_wildcard_receives(&self) -> bool {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: it may be called at any time, and writes two numbers.
        let is_known = unsafe { self.get_version(&mut major, &mut minor) }.is_ok();
        self.abi != Abi::OpenMpi && (!is_known || (major, minor) > (4, 0))
    }

    /// Whether MPI has been initialised. It is an error if it has been finalised too.
    pub fn is_started(&self) -> Result<bool> {
        let (mut started, mut ended) = (0, 0);
        // SAFETY: any thread may make these calls at any time.
        unsafe {
            self.initialized(&mut started)?;
            self.finalized(&mut ended)?;
        }
        if ended != 0 {
            return Err(error!(Transport, "MPI has been finalised, and can't be used again"));
        }
        Ok(started != 0)
    }

    /// Whether MPI has been initialised, even if it has been finalised since.
    pub fn has_been_started(&self) -> bool {
        self.is_started().unwrap_or(true)
    }

    /// Initialises MPI for calls by one thread at a time. `MPI_THREAD_MULTIPLE` would add locks to
    /// every call, and some libraries then give up their fastest networks.
    ///
    /// # Safety
    ///
    /// It has not been initialised, and no other thread is doing so.
    pub unsafe fn start(&self) -> Result<()> {
        let (none, [serialized, _]) = (std::ptr::null_mut(), self.constants.thread_levels);
        // SAFETY: the caller's promise. MPI accepts null for the arguments of `main`.
        unsafe { self.init_thread(none, none.cast(), serialized, &mut 0) }
    }

    /// # Safety
    ///
    /// MPI is started, and this thread may call it.
    pub unsafe fn thread_level(&self) -> Result<ThreadLevel> {
        let (mut level, [serialized, multiple]) = (0, self.constants.thread_levels);
        // SAFETY: the caller's promise.
        unsafe { self.query_thread(&mut level) }?;
        Ok(match level {
            _ if level >= multiple => ThreadLevel::Multiple,
            _ if level >= serialized => ThreadLevel::Serialized,
            _ => ThreadLevel::OneThread,
        })
    }

    /// # Safety
    ///
    /// MPI is started, and nothing uses it any more.
    pub unsafe fn end(&self) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.finalize() }
    }
}
